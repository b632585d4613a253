package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/agentfix/agentfix/internal/run"
)

// longestQuiet bounds, in quiet periods, how long steady chatter can put off a turn.
const longestQuiet = 12

// Join admits the leased request to each run, and returns the turn that it joined in each.
// A run has one active turn. The request joins that one, or starts it.
// A run with no ID is created, unless its issue has one of that generation already.
// A turn that was only woken waits for a quiet period.
func (l *Lease) Join(ctx context.Context, r run.Request, runs []run.Run, quiet time.Duration) (turnIDs []string, err error) {
	err = l.write(ctx, func(tx *sql.Tx) error {
		if err := l.saveRequest(ctx, tx, r); err != nil {
			return err
		}
		for _, target := range runs {
			turnID, err := l.db.join(ctx, tx, r, target, quiet)
			if err != nil {
				return err
			}
			turnIDs = append(turnIDs, turnID)
		}
		return l.finish(ctx, tx)
	})
	return turnIDs, l.noteFinished(err)
}

func (d *database) join(ctx context.Context, tx *sql.Tx, r run.Request, target run.Run, quiet time.Duration) (turnID string, err error) {
	if target.ID, err = ensureRun(ctx, tx, r, target); err != nil {
		return "", err
	}
	// Updating the run also locks it, which puts joining and finishing in one order.
	var seq int64
	err = tx.QueryRowContext(ctx,
		`UPDATE runs SET last_seq = last_seq + 1, repo_owner = $2, repo_name = $3, installation_id = $4
		 WHERE id = $1 RETURNING last_seq`,
		target.ID, r.Repo.Owner, r.Repo.Name, r.Repo.InstallationID).Scan(&seq)
	if err != nil {
		return "", err
	}

	if err := markQueued(ctx, tx, r, target.ID); err != nil {
		return "", err
	}

	var dueAt, createdAt int64
	err = tx.QueryRowContext(ctx, `SELECT id, due_at, created_at FROM turns WHERE run_id = $1 AND finished_at = 0`, target.ID).
		Scan(&turnID, &dueAt, &createdAt)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		turnID, err = d.startTurn(ctx, tx, target.ID, seq, due(r, quiet))
	case err != nil, dueAt == 0:
	case r.Intent == run.Wake:
		dueAt = min(due(r, quiet), createdAt+longestQuiet*quiet.Milliseconds())
		_, err = tx.ExecContext(ctx, `UPDATE turns SET due_at = $2 WHERE id = $1`, turnID, dueAt)
	default:
		// A turn that a worker has needs no new job, which could only wait for it to end.
		var free bool
		err = tx.QueryRowContext(ctx, `UPDATE turns SET due_at = 0 WHERE id = $1 RETURNING lease_until = 0`, turnID).Scan(&free)
		if free {
			err = d.enqueue(ctx, tx, Turns, turnID, ahead)
		}
	}
	if err != nil {
		return "", err
	}
	_, err = tx.ExecContext(ctx, `INSERT INTO turn_requests (run_id, seq, turn_id, request_id) VALUES ($1, $2, $3, $4)`,
		target.ID, seq, turnID, r.ID)
	return turnID, err
}

// due is when the request wants its turn. Zero means at once, whatever else joins.
func due(r run.Request, quiet time.Duration) int64 {
	if r.Intent != run.Wake {
		return 0
	}
	return millis(r.Received.Add(quiet))
}

func ensureRun(ctx context.Context, tx *sql.Tx, r run.Request, target run.Run) (id string, err error) {
	if target.ID != "" {
		return target.ID, nil
	}
	err = tx.QueryRowContext(ctx,
		`INSERT INTO runs (id, repo_id, repo_owner, repo_name, installation_id, issue_number, generation, created_at, updated_at)
		 VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $8)
		 ON CONFLICT (repo_id, issue_number, generation) DO UPDATE SET repo_name = excluded.repo_name RETURNING id`,
		newID(), r.Repo.ID, r.Repo.Owner, r.Repo.Name, r.Repo.InstallationID,
		sql.Null[int64]{V: int64(target.Issue), Valid: target.Issue != 0}, target.Generation, now()).Scan(&id)
	return id, err
}

// markQueued has a run that is asked for work show as queued, unless it is at work.
func markQueued(ctx context.Context, tx *sql.Tx, r run.Request, runID string) error {
	if r.Intent != run.Ask {
		return nil
	}
	return exec(ctx, tx, `UPDATE runs SET updated_at = $2,
		title = CASE WHEN title = '' THEN $3 ELSE title END,
		state = CASE WHEN state = 'working' THEN state ELSE 'queued' END WHERE id = $1`, runID, now(), r.Title())
}

func (d *database) startTurn(ctx context.Context, tx *sql.Tx, runID string, seq, dueAt int64) (string, error) {
	id := newID()
	var in place
	err := tx.QueryRowContext(ctx, `INSERT INTO turns (id, run_id, seq, due_at, created_at, stage, installation_id, place)
		SELECT $1, id, $3, $4, $5, 'brief', installation_id, CASE WHEN `+hasNext+` THEN 'behind' ELSE 'next' END
		FROM runs ours WHERE id = $2 RETURNING place`,
		id, runID, seq, dueAt, now()).Scan(&in)
	if err != nil {
		return "", err
	}
	return id, d.enqueue(ctx, tx, Turns, id, in)
}

// Ending is what a finished turn leaves to its run.
type Ending struct {
	// Consumed lists the Seq of each request that the turn dealt with. The others start the next turn.
	Consumed []int64
	// Handled names the feedback and failures that need no further turn.
	Handled []string
	// More starts a next turn even if no request is left.
	More bool
	// State is what the run shows from now on, unless a person has asked for more.
	State string
	Quiet time.Duration
}

// FinishTurn ends the leased turn, and starts the next one if anything is left to do.
func (l *Lease) FinishTurn(ctx context.Context, runID string, end Ending) error {
	return l.noteFinished(l.writeRun(ctx, runID, func(tx *sql.Tx) error {
		var seq int64
		err := tx.QueryRowContext(ctx, `UPDATE runs SET last_seq = last_seq + 1 WHERE id = $1 RETURNING last_seq`, runID).Scan(&seq)
		if err != nil {
			return err
		}
		if err := l.finish(ctx, tx); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `UPDATE turns SET stage = 'done' WHERE id = $1`, l.ID); err != nil {
			return err
		}
		for _, item := range end.Handled {
			_, err := tx.ExecContext(ctx, `INSERT INTO handled (run_id, item) VALUES ($1, $2) ON CONFLICT DO NOTHING`, runID, item)
			if err != nil {
				return err
			}
		}
		if err := l.db.moveUp(ctx, tx, l.ID); err != nil {
			return err
		}
		return l.startNextTurn(ctx, tx, runID, seq, end)
	}))
}

// startNextTurn sets the run's state, and starts a turn for the requests that the leased one has not dealt with.
func (l *Lease) startNextTurn(ctx context.Context, tx *sql.Tx, runID string, seq int64, end Ending) error {
	left, err := all(ctx, tx, scanRequest, joinedRequests+`WHERE turn_id = $1`, l.ID)
	if err != nil {
		return err
	}
	left = slices.DeleteFunc(left, func(r run.Request) bool { return slices.Contains(end.Consumed, r.Seq) })
	if slices.ContainsFunc(left, func(r run.Request) bool { return r.Intent == run.Ask }) {
		end.State = "queued"
	}
	if err := setState(ctx, tx, runID, end.State); err != nil {
		return err
	}
	if len(left) == 0 && !end.More {
		return nil
	}
	var dueAt int64
	for _, r := range left {
		if r.Intent != run.Wake {
			dueAt = 0
			break
		}
		dueAt = max(dueAt, due(r, end.Quiet))
	}
	next, err := l.db.startTurn(ctx, tx, runID, seq, dueAt)
	if err != nil {
		return err
	}
	for _, r := range left {
		_, err := tx.ExecContext(ctx, `UPDATE turn_requests SET turn_id = $3 WHERE run_id = $1 AND seq = $2`, runID, r.Seq, next)
		if err != nil {
			return err
		}
	}
	return nil
}
