package publish

import (
	"context"
	"time"

	"github.com/agentfix/agentfix/internal/github"
)

const (
	writeTries = 3
	firstPause = 200 * time.Millisecond
)

// Ledger is a record of writes to GitHub, each under a name made from its cause.
type Ledger interface {
	// BeginWrite reports whether the write was tried before and, if it is known to have worked, its result.
	BeginWrite(ctx context.Context, name string) (tried, done bool, result string, err error)
	EndWrite(ctx context.Context, name, result string) error
	// WriteResult returns an error for a write that is not known to have worked.
	WriteResult(ctx context.Context, name string) (string, error)
}

// write is one change on GitHub.
type write struct {
	name string
	make func() (result string, err error)
	// find looks for a write that may have landed although no answer said so.
	// It is nil where doing it twice is the same as doing it once.
	find func() (result string, found bool, err error)
}

// once makes the write unless it has been made.
func (p *Publisher) once(ctx context.Context, w write) (result string, err error) {
	var tried, done bool
	if p.Ledger != nil {
		if tried, done, result, err = p.Ledger.BeginWrite(ctx, w.name); err != nil || done {
			return result, err
		}
	}
	err = persist(ctx, func() (err error) {
		if tried && w.find != nil {
			if result, done, err = w.find(); err != nil || done {
				return err
			}
		}
		tried = true
		result, err = w.make()
		return err
	})
	if err != nil || p.Ledger == nil {
		return result, err
	}
	return result, p.Ledger.EndWrite(context.WithoutCancel(ctx), w.name, result)
}

// ensure is once for a write that has no result and is harmless to repeat.
func (p *Publisher) ensure(ctx context.Context, name string, change func() error) error {
	_, err := p.once(ctx, write{name: name, make: func() (string, error) { return "", change() }})
	return err
}

// persist rides out a brief fault. A longer wait is the caller's to arrange.
func persist(ctx context.Context, try func() error) error {
	for tries, pause := 1, firstPause; ; tries, pause = tries+1, 2*pause {
		err := try()
		if !github.IsTransient(err) || github.RetryAfter(err) > 0 || tries == writeTries {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}
