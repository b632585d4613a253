package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gofrs/flock"
	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/internal/queue"
)

const (
	admitWorkers = 16
	faultRetry   = 2 * time.Second
)

// Leases hands out requests and turns, each to one worker at a time.
type Leases struct{ db *database }

// Work handles one row under its lease. Unless it finishes the row,
// the row comes back after the wait that it returns.
type Work func(ctx context.Context, lease *Lease) (wait time.Duration, err error)

// Workers says who handles the queue.
type Workers struct {
	Admit    Work
	TakeTurn Work
	// Turns is how many turns this process takes at once.
	Turns int
}

// Work runs the queue until ctx ends, and returns once every lease is handed back.
// It logs to the context's logger.
func (s Leases) Work(ctx context.Context, workers Workers) error {
	release, err := s.db.takeOver(context.WithoutCancel(ctx))
	defer release()
	if err != nil {
		return fmt.Errorf("taking over the queue: %w", err)
	}
	return s.db.queue.Work(ctx, map[string]queue.Consumer{
		string(Requests): {Workers: admitWorkers, Handle: s.underLease(Requests, workers.Admit)},
		string(Turns):    {Workers: workers.Turns, Handle: s.underLease(Turns, workers.TakeTurn), Prompt: true},
	})
}

func (s Leases) underLease(table Table, work Work) func(context.Context, string, int64) (time.Duration, bool) {
	return func(ctx context.Context, id string, jobID int64) (wait time.Duration, done bool) {
		var early waitError
		lease, err := s.db.claim(ctx, table, id, jobID)
		if err == nil {
			err = lease.hold(ctx, func(ctx context.Context) (err error) {
				wait, err = work(ctx, lease)
				return err
			})
		}
		switch {
		case errors.Is(err, ErrLeaseLost):
			return 0, true
		case errors.As(err, &early):
			return max(early.wait, 0), false
		case ctx.Err() != nil:
			return 0, false
		case err != nil:
			zerolog.Ctx(ctx).Error().Err(err).Str(table.logKey(), id).Msg("will try again")
			return max(wait, faultRetry), false
		default:
			return wait, wait <= 0
		}
	}
}

// Borrow runs work on a turn that is waiting in the queue, and leaves its place there.
// It does nothing when a worker has the turn, or when the turn has ended.
func (s Leases) Borrow(ctx context.Context, turnID string, work func(context.Context, *Lease) error) error {
	lease, err := s.db.claim(ctx, Turns, turnID, 0)
	if errors.Is(err, ErrLeaseLost) || errors.As(err, &waitError{}) {
		return nil
	}
	if err != nil {
		return err
	}
	return lease.hold(ctx, func(ctx context.Context) error { return work(ctx, lease) })
}

// takeOver ends the leases of a process that died, without waiting for them to run out. That is
// safe with SQLite, where every process that works holds a shared lock on a file beside the database.
func (d *database) takeOver(ctx context.Context) (release func(), err error) {
	if d.file == "" {
		return func() {}, nil
	}
	lock := flock.New(d.file + ".lock")
	release = func() { _ = lock.Close() } // the lock goes with the process in any case
	alone, err := lock.TryLock()
	if alone {
		err = errors.Join(d.write(ctx, func(tx *txn) {
			const expire = `UPDATE %s SET lease_until = 1 WHERE finished_at = 0 AND lease_until <> 0`
			tx.exec(Requests.sql(expire))
			tx.exec(Turns.sql(expire))
		}), lock.Unlock())
	}
	if err == nil {
		err = lock.RLock()
	}
	return release, err
}
