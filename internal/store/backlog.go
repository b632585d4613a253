package store

import (
	"context"
	"database/sql"
	"time"
)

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
