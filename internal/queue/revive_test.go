package queue

import (
	"database/sql"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/agentfix/agentfix/internal/store/storetest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newQueue(t *testing.T, kind string) *Queue {
	t.Helper()
	var db *sql.DB
	var listener *pgxpool.Pool
	if kind == "postgres" {
		listener = must(pgxpool.New(t.Context(), storetest.PostgresURL(t)))
		t.Cleanup(listener.Close)
		db = stdlib.OpenDBFromPool(listener)
	} else {
		db = must(sql.Open("sqlite", filepath.Join(t.TempDir(), "queue.db")))
	}
	t.Cleanup(func() { _ = db.Close() })
	q := must(New(db, db, listener))
	if err := q.Migrate(t.Context()); err != nil {
		t.Fatal(err)
	}
	must(db.ExecContext(t.Context(), `CREATE TABLE tasks (id TEXT, job_id BIGINT, lease_until BIGINT, finished_at BIGINT)`))
	return q
}

func TestOnlyAnAbandonedRowGetsANewJob(t *testing.T) {
	const never, farFuture = 0, 1 << 60
	cases := []struct {
		name, jobState         string
		leaseUntil, finishedAt int64
		replacedAtLook         int
	}{
		{"waiting", "available", 0, 0, never},
		{"held", "running", farFuture, 0, never},
		{"finished", "pending", 0, 1, never},
		{"its job will not run", "pending", 0, 0, 1},
		{"its lease has run out", "running", 1, 0, 1},
		{"its job may be about to take it", "running", 0, 0, 2},
	}
	for _, kind := range []string{"sqlite", "postgres"} {
		t.Run(kind, func(t *testing.T) {
			q, ctx := newQueue(t, kind), t.Context()
			for _, c := range cases {
				job := func() (id int64) {
					must(0, q.reads.QueryRowContext(ctx, `SELECT job_id FROM tasks WHERE id = $1`, c.name).Scan(&id))
					return id
				}
				tx := must(q.writes.BeginTx(ctx, nil))
				must(tx.ExecContext(ctx, `INSERT INTO tasks VALUES ($1, 0, $2, $3)`, c.name, c.leaseUntil, c.finishedAt))
				must(0, q.Enqueue(ctx, tx, "tasks", c.name, High))
				must(0, tx.Commit())
				first := job()
				must(q.writes.ExecContext(ctx, `UPDATE river_job SET state = $2 WHERE id = $1`, first, c.jobState))

				tasks := reviver{queue: q, table: "tasks"}
				for look := 1; look <= 2; look++ {
					must(0, tasks.revive(ctx))
					if got, want := job() != first, c.replacedAtLook != never && look >= c.replacedAtLook; got != want {
						t.Errorf("%s: replaced after look %d: got %v, want %v", c.name, look, got, want)
					}
				}
			}
		})
	}
}
