package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
)

// LeaseTime is how long a lease outlasts its last renewal.
const LeaseTime = 10 * time.Second

// heldRetry is how soon a job looks again at a row that someone else holds.
const heldRetry = 100 * time.Millisecond

// releaseRetry is how often a lease is offered back to a database that is away.
const releaseRetry = 500 * time.Millisecond

// ErrLeaseLost means that the row is finished, or that another worker has it.
var ErrLeaseLost = errors.New("the lease is lost")

// Table is a kind of row that workers take on.
type Table string

// Requests are admitted, and turns are taken. Each has a queue of its own.
const (
	Requests Table = "requests"
	Turns    Table = "turns"
)

// sql puts the table's name, which is never input, where the statement has %s.
func (t Table) sql(statement string) string { return fmt.Sprintf(statement, string(t)) }

func (t Table) logKey() string { return strings.TrimSuffix(string(t), "s") }

// Lease is the sole right to work on one request or turn.
type Lease struct {
	ID string
	// Crashes counts the leases before this one whose holders were never heard from again.
	Crashes int

	db    *database
	table Table
	fence int64
	// until is a time before which nobody else can take the row.
	until    atomic.Int64
	finished atomic.Bool
}

// waitError tells a job to come back later.
type waitError struct{ wait time.Duration }

func (e waitError) Error() string { return "not due for " + e.wait.String() }

// claim takes the row for its current job. Job zero takes it whatever its job and due time.
func (d *database) claim(ctx context.Context, table Table, id string, job int64) (*Lease, error) {
	lease := &Lease{ID: id, db: d, table: table}
	err := d.write(ctx, func(tx *txn) {
		var currentJob, leaseUntil, dueAt int64
		open := tx.find([]any{&lease.fence, &lease.Crashes, &currentJob, &leaseUntil, &dueAt}, table.sql(
			`UPDATE %s SET fence = fence + 1 WHERE id = $1 AND finished_at = 0
			 RETURNING fence, crashes, job_id, lease_until, due_at`), id)
		switch {
		case !open, job != 0 && job != currentJob:
			tx.fail(ErrLeaseLost)
		case leaseUntil > now():
			tx.fail(waitError{heldRetry})
		case job != 0 && dueAt > now():
			tx.fail(waitError{time.Until(fromMillis(dueAt))})
		case leaseUntil != 0:
			lease.Crashes++
		}
		lease.until.Store(millis(time.Now().Add(LeaseTime)))
		tx.exec(table.sql(`UPDATE %s SET lease_until = $2, crashes = $3 WHERE id = $1`), id, lease.until.Load(), lease.Crashes)
		if table == Turns && job != 0 {
			tx.moveUp(id)
		}
	})
	return lease, err
}

// write renews the lease and makes the change, or does neither.
func (l *Lease) write(ctx context.Context, change func(*txn)) error {
	return l.db.write(ctx, func(tx *txn) {
		l.renew(tx)
		change(tx)
	})
}

// writeRun is write for a change to the run. Whoever locks both a run and its turn takes the run first.
func (l *Lease) writeRun(ctx context.Context, runID string, change func(*txn)) error {
	return l.db.write(ctx, func(tx *txn) {
		tx.exec(`UPDATE runs SET last_seq = last_seq WHERE id = $1`, runID)
		l.renew(tx)
		change(tx)
	})
}

// updateRun sets columns of a run. The arguments count from $2.
func (l *Lease) updateRun(ctx context.Context, runID, set string, args ...any) error {
	return l.writeRun(ctx, runID, func(tx *txn) { tx.exec(`UPDATE runs SET `+set+` WHERE id = $1`, append([]any{runID}, args...)...) })
}

func (l *Lease) renew(tx *txn) {
	const renew = `UPDATE %s SET lease_until = $3 WHERE id = $1 AND fence = $2 AND lease_until <> 0 AND finished_at = 0 RETURNING id`
	if !tx.find([]any{new(string)}, l.table.sql(renew), l.ID, l.fence, millis(time.Now().Add(LeaseTime))) {
		tx.fail(ErrLeaseLost)
	}
}

func (l *Lease) exec(ctx context.Context, statement string, args ...any) error {
	return l.write(ctx, func(tx *txn) { tx.exec(statement, args...) })
}

// Renew extends the lease. It returns ErrLeaseLost when it is too late.
func (l *Lease) Renew(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, LeaseTime)
	defer cancel()
	until := millis(time.Now().Add(LeaseTime))
	err := l.db.write(ctx, l.renew)
	if err == nil {
		l.until.Store(until)
	}
	return err
}

// Check returns nil if the lease holds for some seconds yet. It asks the database
// only when renewals have been missed, as they are while a process is paused.
func (l *Lease) Check(ctx context.Context) error {
	if time.Until(fromMillis(l.until.Load())) > LeaseTime/2 {
		return nil
	}
	return l.Renew(ctx)
}

// Finish ends a request that joins no run.
func (l *Lease) Finish(ctx context.Context) error {
	return l.noteFinished(l.write(ctx, l.finish))
}

// noteFinished takes the result of a write that finishes the row, and passes it on.
func (l *Lease) noteFinished(err error) error {
	if err == nil {
		l.finished.Store(true)
	}
	return err
}

func (l *Lease) finish(tx *txn) {
	tx.exec(l.table.sql(`UPDATE %s SET finished_at = $2, lease_until = 0 WHERE id = $1`), l.ID, now())
}

// release hands the row back. If another has taken it meanwhile, that one counted
// a crash, which is taken back: this holder was only paused, or cut off from the database.
func (l *Lease) release(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), LeaseTime)
	defer cancel()
	return l.db.exec(ctx, l.table.sql(`UPDATE %s SET
		lease_until = CASE WHEN fence = $2 THEN 0 ELSE lease_until END,
		crashes = CASE WHEN fence = $2 OR crashes = 0 THEN crashes ELSE crashes - 1 END
		WHERE id = $1 AND finished_at = 0`), l.ID, l.fence)
}

// hold runs work while it renews the lease, then releases whatever is left of it.
// The context of work ends, with ErrLeaseLost as its cause, if the lease does.
func (l *Lease) hold(ctx context.Context, work func(context.Context) error) error {
	working, cancel := context.WithCancelCause(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for {
			select {
			case <-working.Done():
				return
			case <-time.After(LeaseTime / 5):
				// Any other fault may pass before the lease runs out.
				if errors.Is(l.Renew(context.WithoutCancel(working)), ErrLeaseLost) && !l.finished.Load() {
					cancel(ErrLeaseLost)
				}
			}
		}
	})
	defer cancel(nil)
	err := work(working)
	if errors.Is(err, ErrLeaseLost) || err != nil && errors.Is(context.Cause(working), ErrLeaseLost) {
		zerolog.Ctx(ctx).Warn().Str(l.table.logKey(), l.ID).Msg("lost the lease, so another worker goes on")
		err = ErrLeaseLost
	}
	cancel(nil)
	renewing.Wait()
	for first := true; !l.finished.Load(); first = false {
		failure := l.release(ctx)
		if failure == nil {
			break
		}
		if first {
			zerolog.Ctx(ctx).Warn().Err(failure).Str(l.table.logKey(), l.ID).Msg("handing back has to wait for the database")
		}
		select {
		case <-ctx.Done():
			return err // the lease runs out by itself
		case <-time.After(releaseRetry):
		}
	}
	return err
}
