package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/gofrs/flock"
	"github.com/riverqueue/river"
	"github.com/rs/zerolog"
)

const (
	admitWorkers = 16
	reviveEvery  = time.Second
	faultRetry   = 2 * time.Second
	// longestJob only has to outlast a turn: leases notice a crash, not the queue.
	longestJob = 7 * 24 * time.Hour
)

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

type job struct {
	Table Table `json:"table"`
	// ID is empty for the job that a flood of requests shares.
	ID string `json:"id"`
}

func (job) Kind() string { return "look_at_row" }

// enqueue gives the row a new job, which supersedes any that it had.
func (s *Store) enqueue(ctx context.Context, tx *sql.Tx, table Table, id string, in place) error {
	jobID, err := s.insertJob(ctx, tx, job{table, id}, in)
	if err == nil {
		_, err = tx.ExecContext(ctx, table.sql(`UPDATE %s SET job_id = $2 WHERE id = $1`), id, jobID)
	}
	return err
}

func (s *Store) insertJob(ctx context.Context, tx *sql.Tx, j job, in place) (int64, error) {
	inserted, err := s.jobs.InsertTx(ctx, tx, j, &river.InsertOpts{Queue: string(j.Table), MaxAttempts: 1, Priority: in.priority()})
	if err != nil {
		return 0, fmt.Errorf("queueing: %w", err)
	}
	s.woken.wake(j.Table)
	return inserted.Job.ID, nil
}

// Work runs the queue until ctx ends, and returns once every lease is handed back.
// It logs to the context's logger.
func (s *Store) Work(ctx context.Context, workers Workers) error {
	release, err := s.takeOver(context.WithoutCancel(ctx))
	defer release()
	if err != nil {
		return fmt.Errorf("taking over the queue: %w", err)
	}
	registry := river.NewWorkers()
	river.AddWorker(registry, river.WorkFunc(func(ctx context.Context, j *river.Job[job]) error {
		if j.Args.ID == "" {
			return s.split(ctx, j.ID) // if that fails, revive does it
		}
		work := workers.TakeTurn
		if j.Args.Table == Requests {
			work = workers.Admit
		}
		return s.run(ctx, j, work)
	}))
	client, err := river.NewClient(s.driver, &river.Config{
		Workers: registry,
		Queues: map[string]river.QueueConfig{
			string(Requests): {MaxWorkers: admitWorkers},
			string(Turns):    {MaxWorkers: workers.Turns},
		},
		FetchCooldown:     5 * time.Millisecond,
		FetchPollInterval: 100 * time.Millisecond,
		JobTimeout:        longestJob,
		Logger:            slog.New(zerolog.NewSlogHandler(zerolog.Ctx(ctx).Level(zerolog.ErrorLevel))),
	})
	if err != nil {
		return fmt.Errorf("setting up the queue: %w", err)
	}
	if err := client.Start(ctx); err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return fmt.Errorf("starting the queue: %w", err)
	}
	for {
		if err := errors.Join(s.revive(ctx, Requests), s.revive(ctx, Turns)); err != nil && ctx.Err() == nil {
			zerolog.Ctx(ctx).Error().Err(err).Msg("looking for abandoned work")
		}
		select {
		case <-client.Stopped():
			return nil
		case <-time.After(reviveEvery):
		}
	}
}

// run never fails a job, since the row decides whether there is more to do.
func (s *Store) run(ctx context.Context, j *river.Job[job], work Work) error {
	var wait time.Duration
	var early waitError
	lease, err := s.claim(ctx, j.Args.Table, j.Args.ID, j.ID)
	if err == nil {
		err = lease.hold(ctx, func(ctx context.Context) (err error) {
			wait, err = work(ctx, lease)
			return err
		})
	}
	switch {
	case errors.Is(err, ErrLeaseLost):
		return nil
	case errors.As(err, &early):
		return river.JobSnooze(max(early.wait, 0))
	case ctx.Err() != nil:
		return river.JobSnooze(0)
	case err != nil:
		zerolog.Ctx(ctx).Error().Err(err).Str(j.Args.Table.logKey(), j.Args.ID).Msg("will try again")
		return river.JobSnooze(max(wait, faultRetry))
	case wait > 0:
		return river.JobSnooze(wait)
	default:
		return nil
	}
}

// revive gives a new job to each unfinished row that nobody holds and no job waits for.
// Reusing the old job would let a paused worker, on waking, end its successor's.
func (s *Store) revive(ctx context.Context, table Table) error {
	type row struct {
		id  string
		job int64
	}
	scan := func(rows *sql.Rows) (r row, err error) {
		err = rows.Scan(&r.id, &r.job)
		return r, err
	}
	abandoned, err := all(ctx, s.reads, scan, table.sql(
		`SELECT ours.id, ours.job_id FROM %s ours LEFT JOIN river_job ON river_job.id = ours.job_id
		 WHERE ours.finished_at = 0 AND ours.lease_until < $1
		   AND (river_job.id IS NULL OR river_job.state NOT IN ('available', 'scheduled'))`), now())
	for _, r := range abandoned {
		err = errors.Join(err, s.write(ctx, func(tx *sql.Tx) error {
			// Its job may have taken it since, or another process may have revived it.
			still, err := all(ctx, tx, column[string], table.sql(
				`UPDATE %s SET job_id = 0 WHERE id = $1 AND job_id = $2 AND lease_until < $3 AND finished_at = 0 RETURNING id`),
				r.id, r.job, now())
			if err != nil || len(still) == 0 {
				return err
			}
			return s.enqueue(ctx, tx, table, r.id, ahead)
		}))
	}
	return err
}

// Backlog is the work that is stored and not finished.
type Backlog struct {
	Requests, Turns int
	// Age is how long the oldest of them that is due has waited for a worker.
	Age time.Duration
}

// Backlog reads it at one instant.
func (s *Store) Backlog(ctx context.Context) (Backlog, error) {
	scan := func(rows *sql.Rows) (b Backlog, err error) {
		var since int64
		if err = rows.Scan(&b.Requests, &b.Turns, &since); since != 0 {
			b.Age = time.Since(moment(since))
		}
		return b, err
	}
	return first(all(ctx, s.reads, scan, `SELECT
		(SELECT count(*) FROM requests WHERE finished_at = 0), (SELECT count(*) FROM turns WHERE finished_at = 0),
		(SELECT COALESCE(MIN(created_at), 0) FROM (
			SELECT created_at FROM requests WHERE finished_at = 0 AND lease_until < $1 UNION ALL
			SELECT created_at FROM turns WHERE finished_at = 0 AND lease_until < $1 AND due_at <= $1) waiting)`, now()))
}

// takeOver ends the leases of a process that died, without waiting for them to run out. That is
// safe with SQLite, where every process that works holds a shared lock on a file beside the database.
func (s *Store) takeOver(ctx context.Context) (release func(), err error) {
	if s.file == "" {
		return func() {}, nil
	}
	lock := flock.New(s.file + ".lock")
	release = func() { _ = lock.Close() } // the lock goes with the process in any case
	alone, err := lock.TryLock()
	if alone {
		err = errors.Join(s.write(ctx, func(tx *sql.Tx) error {
			const expire = `UPDATE %s SET lease_until = 1 WHERE finished_at = 0 AND lease_until <> 0`
			_, requests := tx.ExecContext(ctx, Requests.sql(expire))
			_, turns := tx.ExecContext(ctx, Turns.sql(expire))
			return errors.Join(requests, turns)
		}), lock.Unlock())
	}
	if err == nil {
		err = lock.RLock()
	}
	return release, err
}
