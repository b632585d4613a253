// Package queue hands the rows of a table to workers, through River, on SQLite or PostgreSQL.
//
// The rows are the truth, and a job only asks a worker to look at one. A table needs the columns
// id, job_id, lease_until and finished_at. A row and its job commit together. A row's newest job
// supersedes the others, and an unfinished row that has lost both its job and its lease gets a new job.
package queue

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/rs/zerolog"
)

const (
	// fetchCooldown is the least time between two fetches, and between two notices of new jobs.
	fetchCooldown = 5 * time.Millisecond
	// pollEvery finds the jobs that come with no notice, such as those whose wait has ended.
	pollEvery = 100 * time.Millisecond
	// sqlitePollEvery is for a Prompt consumer on SQLite, where River reads its notices only every 50 ms.
	sqlitePollEvery = 25 * time.Millisecond
	// longestJob only has to outlast a turn: leases notice a crash, not River.
	longestJob = 7 * 24 * time.Hour
)

// Priority orders the jobs of one table. Those of the same priority are taken oldest first.
type Priority int

// The priorities.
const (
	High Priority = 1
	Low  Priority = 2
)

// Queue is safe for concurrent use.
type Queue struct {
	reads, writes *sql.DB
	driver        riverdriver.Driver[*sql.Tx]
	inserter      *river.Client[*sql.Tx]
	promptPoll    time.Duration
}

// New returns the queue in a database. The listener is for PostgreSQL's notices, and nil means SQLite.
func New(reads, writes *sql.DB, listener *pgxpool.Pool) (q *Queue, err error) {
	q = &Queue{reads: reads, writes: writes, driver: riversqlite.New(writes), promptPoll: sqlitePollEvery}
	if listener != nil {
		q.driver, q.promptPoll = riverdatabasesql.NewWithPgxListener(writes, listener), pollEvery
	}
	q.inserter, err = river.NewClient(q.driver, &river.Config{FetchCooldown: fetchCooldown, Logger: slog.New(slog.DiscardHandler)})
	return q, err
}

// Migrate brings River's tables up to date.
func (q *Queue) Migrate(ctx context.Context) error {
	migrator, err := rivermigrate.New(q.driver, &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err == nil {
		_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	}
	return err
}

type job struct {
	Table string `json:"table"`
	ID    string `json:"id"`
}

func (job) Kind() string { return "look_at_row" }

// Enqueue gives a row a new job. The table's name goes into SQL, so it must never be input.
func (q *Queue) Enqueue(ctx context.Context, tx *sql.Tx, table, id string, priority Priority) error {
	inserted, err := q.inserter.InsertTx(ctx, tx, job{table, id}, &river.InsertOpts{Queue: table, MaxAttempts: 1, Priority: int(priority)})
	if err != nil {
		return fmt.Errorf("queueing: %w", err)
	}
	_, err = tx.ExecContext(ctx, `UPDATE `+table+` SET job_id = $2 WHERE id = $1`, id, inserted.Job.ID)
	return err
}

// Consumer handles the jobs of one table.
type Consumer struct {
	// Workers is how many jobs this process takes at once.
	Workers int
	// Prompt spends some idle processor time to start jobs sooner.
	Prompt bool
	// Handle looks at a row. Unless it is done, the same job comes back after the wait.
	// A job cannot fail, since the row decides whether there is more to do.
	Handle func(ctx context.Context, id string, jobID int64) (wait time.Duration, done bool)
}

// Work runs a consumer for each table until ctx ends, and returns once all their jobs have.
// It logs to the context's logger.
func (q *Queue) Work(ctx context.Context, consumers map[string]Consumer) error {
	config := &river.Config{
		Workers: river.NewWorkers(), Queues: map[string]river.QueueConfig{},
		FetchCooldown: fetchCooldown, FetchPollInterval: pollEvery, JobTimeout: longestJob,
		Logger: slog.New(zerolog.NewSlogHandler(zerolog.Ctx(ctx).Level(zerolog.ErrorLevel))),
	}
	river.AddWorker(config.Workers, river.WorkFunc(func(ctx context.Context, j *river.Job[job]) error {
		if wait, done := consumers[j.Args.Table].Handle(ctx, j.Args.ID, j.ID); !done {
			return river.JobSnooze(wait)
		}
		return nil
	}))
	var revivers []*reviver
	for table, consumer := range consumers {
		settings := river.QueueConfig{MaxWorkers: consumer.Workers}
		if consumer.Prompt {
			settings.FetchPollInterval = q.promptPoll
		}
		config.Queues[table], revivers = settings, append(revivers, &reviver{queue: q, table: table})
	}
	client, err := river.NewClient(q.driver, config)
	if err != nil {
		return fmt.Errorf("setting up the queue: %w", err)
	}
	// River gives up on a database that is busy for a few seconds.
	for err := client.Start(ctx); err != nil; err = client.Start(ctx) {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(reviveEvery):
			zerolog.Ctx(ctx).Error().Err(err).Msg("starting the queue")
		}
	}
	for {
		for _, v := range revivers {
			if err := v.revive(ctx); err != nil && ctx.Err() == nil {
				zerolog.Ctx(ctx).Error().Err(err).Msg("looking for abandoned work")
			}
		}
		select {
		case <-client.Stopped():
			return nil
		case <-time.After(reviveEvery):
		}
	}
}
