package queue

import (
	"context"
	"errors"
	"time"
)

const reviveEvery = time.Second

// reviver gives a new job to each unfinished row that nobody holds and no job waits for.
// Reusing the old job would let a paused worker, on waking, end its successor's.
type reviver struct {
	queue *Queue
	table string
	// suspects are the jobs that were running without a lease at the last look.
	suspects map[int64]bool
}

type unheldRow struct {
	id  string
	job int64
	// jobRunning is set while the job may be about to take the row, or has just handed it back.
	jobRunning bool
}

func (v *reviver) revive(ctx context.Context) error {
	rows, err := v.unheldRows(ctx)
	suspects := map[int64]bool{}
	for _, r := range rows {
		if r.jobRunning && !v.suspects[r.job] {
			suspects[r.job] = true
		} else {
			err = errors.Join(err, v.replaceJob(ctx, r))
		}
	}
	v.suspects = suspects
	return err
}

func (v *reviver) unheldRows(ctx context.Context) (unheld []unheldRow, err error) {
	rows, err := v.queue.reads.QueryContext(ctx, `SELECT ours.id, ours.job_id, COALESCE(river_job.state = 'running', FALSE) AND ours.lease_until = 0
		FROM `+v.table+` ours LEFT JOIN river_job ON river_job.id = ours.job_id
		WHERE ours.finished_at = 0 AND ours.lease_until < $1
		  AND (river_job.id IS NULL OR river_job.state NOT IN ('available', 'scheduled'))`, time.Now().UnixMilli())
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var r unheldRow
		if err := rows.Scan(&r.id, &r.job, &r.jobRunning); err != nil {
			return nil, err
		}
		unheld = append(unheld, r)
	}
	return unheld, rows.Err()
}

func (v *reviver) replaceJob(ctx context.Context, r unheldRow) error {
	tx, err := v.queue.writes.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // it does nothing after a commit
	// Its job may have taken the row since, or another process may have revived it.
	result, err := tx.ExecContext(ctx, `UPDATE `+v.table+` SET job_id = 0
		WHERE id = $1 AND job_id = $2 AND lease_until < $3 AND finished_at = 0`, r.id, r.job, time.Now().UnixMilli())
	if err != nil {
		return err
	}
	if n, err := result.RowsAffected(); err != nil || n == 0 {
		return err
	}
	if err := v.queue.Enqueue(ctx, tx, v.table, r.id, High); err != nil {
		return err
	}
	return tx.Commit()
}
