package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"time"

	"github.com/agentfix/agentfix/internal/run"
)

// RequestReader finds stored requests.
type RequestReader struct{ db *sql.DB }

const selectRequests = `SELECT id, data, created_at, 0 FROM requests `

// Request returns one stored request.
func (s RequestReader) Request(ctx context.Context, id string) (run.Request, error) {
	return first(all(ctx, s.db, scanRequest, selectRequests+`WHERE id = $1`, id))
}

// HasEarlier reports whether a request on the same issue or pull request
// arrived before this one and is still to be admitted.
func (s RequestReader) HasEarlier(ctx context.Context, r run.Request) (bool, error) {
	return one[bool](ctx, s.db,
		`SELECT EXISTS (SELECT 1 FROM requests WHERE repo_id = $1 AND number = $2 AND id < $3 AND finished_at = 0)`,
		r.Repo.ID, r.Number, r.ID)
}

// Submitted returns the requests from the API for a run that are still to be admitted, in order.
func (s RequestReader) Submitted(ctx context.Context, target run.Run) ([]run.Request, error) {
	waiting, err := all(ctx, s.db, scanRequest,
		selectRequests+`WHERE repo_id = $1 AND number = $2 AND finished_at = 0 ORDER BY id`, target.Repo.ID, target.Issue)
	return slices.DeleteFunc(waiting, func(r run.Request) bool { return r.RunID != target.ID }), err
}

const joinedRequests = `SELECT requests.id, data, created_at, seq
	FROM turn_requests JOIN requests ON requests.id = request_id `

// TurnRequests returns those of a turn's requests that joined after seq, in order.
func (s RequestReader) TurnRequests(ctx context.Context, turnID string, seq int64) ([]run.Request, error) {
	return all(ctx, s.db, scanRequest, joinedRequests+`WHERE turn_id = $1 AND seq > $2 ORDER BY seq`, turnID, seq)
}

// RunRequests returns every request that joined a run, in order.
func (s RequestReader) RunRequests(ctx context.Context, runID string) ([]run.Request, error) {
	return all(ctx, s.db, scanRequest, joinedRequests+`WHERE run_id = $1 ORDER BY seq`, runID)
}

func scanRequest(rows *sql.Rows) (r run.Request, err error) {
	var data []byte
	if err = rows.Scan(&r.ID, &data, timeColumn{&r.Received}, &r.Seq); err == nil {
		err = json.Unmarshal(data, &r)
	}
	return r, err
}

// Backlog is the work that is stored and not finished.
type Backlog struct {
	Requests, Turns int
	// Age is how long the oldest of them that is due has waited for a worker.
	Age time.Duration
}

// Backlog reads it at one instant.
func (s RequestReader) Backlog(ctx context.Context) (Backlog, error) {
	scan := func(rows *sql.Rows) (b Backlog, err error) {
		var since int64
		if err = rows.Scan(&b.Requests, &b.Turns, &since); since != 0 {
			b.Age = time.Since(fromMillis(since))
		}
		return b, err
	}
	return first(all(ctx, s.db, scan, `SELECT
		(SELECT count(*) FROM requests WHERE finished_at = 0), (SELECT count(*) FROM turns WHERE finished_at = 0),
		(SELECT COALESCE(MIN(created_at), 0) FROM (
			SELECT created_at FROM requests WHERE finished_at = 0 AND lease_until < $1 UNION ALL
			SELECT created_at FROM turns WHERE finished_at = 0 AND lease_until < $1 AND due_at <= $1) waiting)`, now()))
}
