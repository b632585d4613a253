package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"time"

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
		if j.Args.Table == Turns {
			return s.run(ctx, j, workers.TakeTurn)
		}
		if j.Args.ID == "" {
			return s.split(ctx, j.ID) // if that fails, the reviver does it
		}
		return s.run(ctx, j, func(ctx context.Context, lease *Lease) (time.Duration, error) {
			// Waiting without the lease would look like a crash to the reviver.
			if err := s.intake.giveWay(ctx); err != nil {
				return 0, err
			}
			return workers.Admit(ctx, lease)
		})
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
	requests, turns := reviver{store: s, table: Requests}, reviver{store: s, table: Turns}
	for {
		if err := errors.Join(requests.revive(ctx), turns.revive(ctx)); err != nil && ctx.Err() == nil {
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
