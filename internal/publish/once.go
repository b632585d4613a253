package publish

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/agentfix/agentfix/internal/github"
)

const (
	writeTries = 3
	firstPause = 200 * time.Millisecond
)

// WriteLog is a record of writes to GitHub, each under a name made from its cause.
type WriteLog interface {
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
	if p.Writes != nil {
		if tried, done, result, err = p.Writes.BeginWrite(ctx, w.name); err != nil || done {
			return result, err
		}
	}
	err = retryBriefly(ctx, func() (err error) {
		if tried && w.find != nil {
			if result, done, err = w.find(); err != nil || done {
				return err
			}
		}
		tried = true
		result, err = w.make()
		return err
	})
	if err != nil || p.Writes == nil {
		return result, err
	}
	return result, p.Writes.EndWrite(context.WithoutCancel(ctx), w.name, result)
}

// ensure is once for a write that has no result and is harmless to repeat.
func (p *Publisher) ensure(ctx context.Context, name string, change func() error) error {
	_, err := p.once(ctx, write{name: name, make: func() (string, error) { return "", change() }})
	return err
}

// retryBriefly outlasts a brief fault. A longer wait is the caller's to arrange.
func retryBriefly(ctx context.Context, try func() error) (err error) {
	waits := &backoff.ExponentialBackOff{InitialInterval: firstPause, Multiplier: 2, MaxInterval: time.Second}
	_, _ = backoff.Retry(ctx, func() (struct{}, error) { // the caller needs GitHub's error, even once ctx has ended
		if err = try(); !github.IsTransient(err) || github.RetryAfter(err) > 0 {
			return struct{}{}, nil
		}
		return struct{}{}, err
	}, backoff.WithBackOff(waits), backoff.WithMaxTries(writeTries), backoff.WithMaxElapsedTime(0))
	return err
}
