package git

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

// readerLinger is how long a reader outlasts its last use. Reads come in bursts,
// and starting git costs as much as a hundred of them.
const readerLinger = 250 * time.Millisecond

// sharedReader is the one git process through which a Repo reads objects, while there is a use for it.
type sharedReader struct {
	mu      sync.Mutex
	process *conversation
	// What was asked about trees, which never change, since the process began.
	listings memo[string]
	changes  memo[Change]
	holders  int
	idle     *time.Timer
}

// holdReader keeps the reader's process from ending until release is called.
func (r *Repo) holdReader() (release func()) {
	s := &r.reader
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holders++
	return sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.holders--
		if s.idle == nil {
			s.idle = time.AfterFunc(readerLinger, s.endIfIdle)
		}
		s.idle.Reset(readerLinger)
	})
}

func (s *sharedReader) endIfIdle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.holders > 0 {
		return
	}
	if s.process != nil {
		_ = s.process.close() // every answer has been read
	}
	s.process, s.listings, s.changes = nil, nil, nil
}

// read gives use the process to itself. One that fails is replaced at the next read.
func read[T any](ctx context.Context, r *Repo, use func(objectReader) (T, error)) (result T, err error) {
	defer r.holdReader()()
	s := &r.reader
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return result, err
	}
	if s.process == nil {
		if s.process, err = r.converse(context.WithoutCancel(ctx), "cat-file", "--batch-command"); err != nil {
			return result, err
		}
	}
	if result, err = use(objectReader{s.process}); err != nil && !errors.Is(err, errNoObject) {
		err, s.process = errors.Join(s.process.close(), err), nil
	}
	return result, err
}

// resolve returns the id of the object that rev names.
func (r *Repo) resolve(ctx context.Context, rev string) (string, error) {
	return read(ctx, r, func(o objectReader) (string, error) {
		id, _, err := o.lookUp("info", rev)
		return id, err
	})
}

func (r *Repo) children(ctx context.Context, tree string) (map[string]Entry, error) {
	return read(ctx, r, func(o objectReader) (map[string]Entry, error) { return o.children(tree) })
}

type memo[T any] map[string][]T

// remember returns a copy of the list under key, which it makes first if m lacks it.
func remember[T any](r *Repo, m *memo[T], key string, list func() ([]T, error)) (found []T, err error) {
	defer r.holdReader()()
	r.reader.mu.Lock()
	found, known := (*m)[key]
	r.reader.mu.Unlock()
	if known {
		return slices.Clone(found), nil
	}
	if found, err = list(); err != nil {
		return nil, err
	}
	r.reader.mu.Lock()
	defer r.reader.mu.Unlock()
	if *m == nil {
		*m = memo[T]{}
	}
	(*m)[key] = slices.Clone(found)
	return found, nil
}
