package git

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
)

// MaxFileSize is the size of the largest file that is read into memory. GitHub takes none larger.
const MaxFileSize = 100 << 20

const modeDir Mode = "40000"

var errNoObject = errors.New("no object")

// objectReader reads any number of objects through one git process.
type objectReader struct{ *batchProcess }

// lookUp sends one command and reads the first line of its answer.
func (o objectReader) lookUp(command, rev string) (id string, size int64, err error) {
	if strings.ContainsAny(rev, "\n\x00") {
		return "", 0, fmt.Errorf("%w %q", errNoObject, rev)
	}
	answer, err := o.ask(command + " " + rev + "\n")
	if err != nil {
		return "", 0, err
	}
	var kind string
	if _, err := fmt.Sscanln(answer, &id, &kind, &size); err != nil {
		return "", 0, fmt.Errorf("%w %q", errNoObject, rev)
	}
	return id, size, nil
}

func (o objectReader) content(id string) ([]byte, error) {
	_, size, err := o.lookUp("info", id)
	if err != nil {
		return nil, err
	}
	if size > MaxFileSize {
		return nil, fmt.Errorf("it is larger than %d MiB", MaxFileSize>>20)
	}
	if _, _, err := o.lookUp("contents", id); err != nil {
		return nil, err
	}
	data := make([]byte, size+1) // A newline follows the content.
	if _, err := io.ReadFull(o.answers, data); err != nil {
		return nil, fmt.Errorf("git cat-file: %w", err)
	}
	return data[:size:size], nil
}

// children reads one tree. Each entry's Path is its name.
func (o objectReader) children(id string) (map[string]Entry, error) {
	data, err := o.content(id)
	if err != nil {
		return nil, err
	}
	const idSize = len(EmptyTree) / 2
	children := map[string]Entry{}
	for len(data) > 0 {
		head, rest, _ := bytes.Cut(data, []byte{0})
		if len(rest) < idSize {
			return nil, fmt.Errorf("tree %s is damaged", id)
		}
		mode, name, _ := strings.Cut(string(head), " ")
		children[name] = Entry{Path: name, Mode: Mode(strings.TrimPrefix(mode, "0")), ID: hex.EncodeToString(rest[:idSize])}
		data = rest[idSize:]
	}
	return children, nil
}

// readerLinger is how long a reader outlasts its last use. Reads come in bursts,
// and starting git costs as much as a hundred of them.
const readerLinger = time.Second

// objectCache reads a repository's objects through one shared git process, which lives while there is a use for it.
type objectCache struct {
	git runner
	// lists holds what was asked about trees, which never change, since the process began.
	lists sync.Map

	mu      sync.Mutex
	process *batchProcess
	holders int
	idle    *time.Timer
}

// hold keeps the process from ending until release is called.
func (s *objectCache) hold() (release func()) {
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

func (s *objectCache) endIfIdle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.holders > 0 {
		return
	}
	if s.process != nil {
		_ = s.process.close() // every answer has been read
	}
	s.process = nil
	s.lists.Clear()
}

// read calls use with sole use of the process. A process that fails is replaced at the next read.
func read[T any](ctx context.Context, s *objectCache, use func(objectReader) (T, error)) (result T, err error) {
	defer s.hold()()
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return result, err
	}
	if s.process == nil {
		if s.process, err = s.git.startBatch(context.WithoutCancel(ctx), "cat-file", "--batch-command"); err != nil {
			return result, err
		}
	}
	if result, err = use(objectReader{s.process}); err != nil && !errors.Is(err, errNoObject) {
		err, s.process = errors.Join(s.process.close(), err), nil
	}
	return result, err
}

// resolve returns the id of the object that rev names.
func (s *objectCache) resolve(ctx context.Context, rev string) (string, error) {
	return read(ctx, s, func(o objectReader) (string, error) {
		id, _, err := o.lookUp("info", rev)
		return id, err
	})
}

func (s *objectCache) children(ctx context.Context, tree string) (map[string]Entry, error) {
	return read(ctx, s, func(o objectReader) (map[string]Entry, error) { return o.children(tree) })
}

// memoize returns a copy of the list under key, which it makes first if the cache lacks it.
func memoize[T any](s *objectCache, key string, list func() ([]T, error)) ([]T, error) {
	defer s.hold()()
	cached, _ := s.lists.Load(key)
	if found, known := cached.([]T); known {
		return slices.Clone(found), nil
	}
	found, err := list()
	if err == nil {
		s.lists.Store(key, slices.Clone(found))
	}
	return found, err
}
