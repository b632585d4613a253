package store

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/internal/queue"
	"github.com/agentfix/agentfix/internal/run"
)

// longestQuiet bounds, in quiet periods, how long steady chatter can put off a turn.
const longestQuiet = 12

// Join admits the leased request to each run, and returns the turn that it joined in each.
// A run has one active turn. The request joins that one, or starts it.
// A run with no ID is created, unless its issue has one of that generation already.
// A turn that was only woken waits for a quiet period.
func (l *Lease) Join(ctx context.Context, r run.Request, runs []run.Run, quiet time.Duration) (turnIDs []string, err error) {
	err = l.write(ctx, func(tx *txn) {
		l.saveRequest(tx, r)
		for _, target := range runs {
			turnIDs = append(turnIDs, tx.join(r, target, quiet))
		}
		l.finish(tx)
	})
	return turnIDs, l.noteFinished(err)
}

func (tx *txn) join(r run.Request, target run.Run, quiet time.Duration) (turnID string) {
	runID := tx.ensureRun(r, target)
	// Updating the run also locks it, which puts joining and finishing in one order.
	var seq, dueAt, createdAt int64
	tx.get([]any{&seq}, `UPDATE runs SET last_seq = last_seq + 1, repo_owner = $2, repo_name = $3, installation_id = $4
		WHERE id = $1 RETURNING last_seq`, runID, r.Repo.Owner, r.Repo.Name, r.Repo.InstallationID)
	tx.markQueued(r, runID)

	active := tx.find([]any{&turnID, &dueAt, &createdAt}, `SELECT id, due_at, created_at FROM turns WHERE run_id = $1 AND finished_at = 0`, runID)
	switch {
	case !active:
		turnID = tx.startTurn(runID, seq, due(r, quiet))
	case dueAt == 0:
	case r.Intent == run.Wake:
		tx.exec(`UPDATE turns SET due_at = $2 WHERE id = $1`, turnID, min(due(r, quiet), createdAt+longestQuiet*quiet.Milliseconds()))
	default:
		// A turn that a worker has needs no new job, which could only wait for it to end.
		var free bool
		tx.get([]any{&free}, `UPDATE turns SET due_at = 0 WHERE id = $1 RETURNING lease_until = 0`, turnID)
		if free {
			tx.enqueue(Turns, turnID, ahead)
		}
	}
	tx.exec(`INSERT INTO turn_requests (run_id, seq, turn_id, request_id) VALUES ($1, $2, $3, $4)`, runID, seq, turnID, r.ID)
	return turnID
}

// due is when the request wants its turn. Zero means at once, whatever else joins.
func due(r run.Request, quiet time.Duration) int64 {
	if r.Intent != run.Wake {
		return 0
	}
	return millis(r.Received.Add(quiet))
}

func (tx *txn) ensureRun(r run.Request, target run.Run) (id string) {
	if target.ID != "" {
		return target.ID
	}
	tx.get([]any{&id}, `INSERT INTO runs (id, repo_id, repo_owner, repo_name, installation_id, issue_number, generation, created_at, updated_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $8)
		ON CONFLICT (repo_id, issue_number, generation) DO UPDATE SET repo_name = excluded.repo_name RETURNING id`,
		newID(), r.Repo.ID, r.Repo.Owner, r.Repo.Name, r.Repo.InstallationID,
		sql.Null[int64]{V: int64(target.Issue), Valid: target.Issue != 0}, target.Generation, now())
	return id
}

// markQueued has a run that is asked for work show as queued, unless it is at work.
func (tx *txn) markQueued(r run.Request, runID string) {
	if r.Intent == run.Ask {
		tx.exec(`UPDATE runs SET updated_at = $2,
			title = CASE WHEN title = '' THEN $3 ELSE title END,
			state = CASE WHEN state = 'working' THEN state ELSE 'queued' END WHERE id = $1`, runID, now(), r.Title())
	}
}

func (tx *txn) startTurn(runID string, seq, dueAt int64) string {
	id := newID()
	var in place
	tx.get([]any{&in}, `INSERT INTO turns (id, run_id, seq, due_at, created_at, stage, installation_id, place)
		SELECT $1, id, $3, $4, $5, 'brief', installation_id, CASE WHEN `+hasNext+` THEN 'behind' ELSE 'next' END
		FROM runs ours WHERE id = $2 RETURNING place`,
		id, runID, seq, dueAt, now())
	tx.enqueue(Turns, id, in)
	return id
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
	return l.noteFinished(l.writeRun(ctx, runID, func(tx *txn) {
		var seq int64
		tx.get([]any{&seq}, `UPDATE runs SET last_seq = last_seq + 1 WHERE id = $1 RETURNING last_seq`, runID)
		l.finish(tx)
		tx.exec(`UPDATE turns SET stage = 'done' WHERE id = $1`, l.ID)
		for _, item := range end.Handled {
			tx.exec(`INSERT INTO handled (run_id, item) VALUES ($1, $2) ON CONFLICT DO NOTHING`, runID, item)
		}
		tx.moveUp(l.ID)
		l.startNextTurn(tx, runID, seq, end)
	}))
}

// startNextTurn sets the run's state, and starts a turn for the requests that the leased one has not dealt with.
func (l *Lease) startNextTurn(tx *txn, runID string, seq int64, end Ending) {
	left := allIn(tx, scanRequest, joinedRequests+`WHERE turn_id = $1`, l.ID)
	left = slices.DeleteFunc(left, func(r run.Request) bool { return slices.Contains(end.Consumed, r.Seq) })
	if slices.ContainsFunc(left, func(r run.Request) bool { return r.Intent == run.Ask }) {
		end.State = "queued"
	}
	tx.setState(runID, end.State)
	if len(left) == 0 && !end.More {
		return
	}
	var dueAt int64
	if lo.EveryBy(left, func(r run.Request) bool { return r.Intent == run.Wake }) {
		dueAt = lo.Max(lo.Map(left, func(r run.Request, _ int) int64 { return due(r, end.Quiet) }))
	}
	next := tx.startTurn(runID, seq, dueAt)
	for _, r := range left {
		tx.exec(`UPDATE turn_requests SET turn_id = $3 WHERE run_id = $1 AND seq = $2`, runID, r.Seq, next)
	}
}

// place is where a turn stands in the queue. Each installation has one turn that is next,
// and those are served first and in order, so installations take turns however many each has waiting.
type place string

const (
	ahead  place = "next"
	behind place = "behind"
)

// enqueue gives the row a new job, which supersedes any that it had.
func (tx *txn) enqueue(table Table, id string, in place) {
	priority := queue.High
	if in == behind {
		priority = queue.Low
	}
	tx.try(func() error { return tx.queue.Enqueue(tx.ctx, tx.sql, string(table), id, priority) })
}

// hasNext matches a row named "ours" whose installation has a turn that is next.
const hasNext = `EXISTS (SELECT 1 FROM turns other
	WHERE other.installation_id = ours.installation_id AND other.place = 'next' AND other.finished_at = 0)`

// moveUp takes a turn that starts or ends out of its place, and gives that to the oldest behind it.
func (tx *txn) moveUp(turnID string) {
	var installationID int64
	if !tx.find([]any{&installationID}, `UPDATE turns SET place = '' WHERE id = $1 AND place <> '' RETURNING installation_id`, turnID) {
		return
	}
	var oldest string
	if tx.find([]any{&oldest}, `UPDATE turns SET place = 'next' WHERE place = 'behind' AND id = (
		SELECT id FROM turns ours WHERE installation_id = $1 AND place = 'behind' AND finished_at = 0 AND NOT `+hasNext+`
		ORDER BY id LIMIT 1) RETURNING id`, installationID) {
		tx.enqueue(Turns, oldest, ahead)
	}
}
