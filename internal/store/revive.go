package store

import (
	"context"
	"database/sql"
	"errors"

	"github.com/gofrs/flock"
)

// reviver gives a new job to each unfinished row that nobody holds and no job waits for.
// Reusing the old job would let a paused worker, on waking, end its successor's.
type reviver struct {
	store *Store
	table Table
	// doubted holds the jobs that were running without a lease at the last look.
	doubted map[int64]bool
}

type unheldRow struct {
	id  string
	job int64
	// between is set while the job may be about to take the row, or has just handed it back.
	between bool
}

func (v *reviver) revive(ctx context.Context) error {
	scan := func(rows *sql.Rows) (r unheldRow, err error) {
		err = rows.Scan(&r.id, &r.job, &r.between)
		return r, err
	}
	rows, err := all(ctx, v.store.reads, scan, v.table.sql(
		`SELECT ours.id, ours.job_id, COALESCE(river_job.state = 'running', FALSE) AND ours.lease_until = 0
		 FROM %s ours LEFT JOIN river_job ON river_job.id = ours.job_id
		 WHERE ours.finished_at = 0 AND ours.lease_until < $1
		   AND (river_job.id IS NULL OR river_job.state NOT IN ('available', 'scheduled'))`), now())
	doubted := map[int64]bool{}
	for _, r := range rows {
		if r.between && !v.doubted[r.job] {
			doubted[r.job] = true
		} else {
			err = errors.Join(err, v.replaceJob(ctx, r))
		}
	}
	v.doubted = doubted
	return err
}

func (v *reviver) replaceJob(ctx context.Context, r unheldRow) error {
	return v.store.write(ctx, func(tx *sql.Tx) error {
		// Its job may have taken it since, or another process may have revived it.
		still, err := all(ctx, tx, column[string], v.table.sql(
			`UPDATE %s SET job_id = 0 WHERE id = $1 AND job_id = $2 AND lease_until < $3 AND finished_at = 0 RETURNING id`),
			r.id, r.job, now())
		if err != nil || len(still) == 0 {
			return err
		}
		return v.store.enqueue(ctx, tx, v.table, r.id, ahead)
	})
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
