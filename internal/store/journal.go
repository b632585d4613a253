package store

import (
	"context"

	"github.com/agentfix/agentfix/agent/task"
)

// Journal returns the journal of one round of the leased turn.
func (l *Lease) Journal(round int) task.Journal { return journal{l, round} }

type journal struct {
	lease *Lease
	round int
}

func (j journal) Load(ctx context.Context) ([]task.Entry, error) {
	scan := into(func(e *task.Entry) []any { return []any{&e.Kind, (*[]byte)(&e.Data)} })
	return all(ctx, j.lease.db.reads, scan,
		`SELECT kind, data FROM journal WHERE turn_id = $1 AND round = $2 ORDER BY seq`, j.lease.ID, j.round)
}

func (j journal) Append(ctx context.Context, entries ...task.Entry) error {
	return j.lease.write(ctx, func(tx *txn) {
		for _, e := range entries {
			tx.exec(`INSERT INTO journal (turn_id, round, seq, kind, data) VALUES
				($1, $2, (SELECT COALESCE(MAX(seq), 0) + 1 FROM journal WHERE turn_id = $1 AND round = $2), $3, $4)`,
				j.lease.ID, j.round, e.Kind, []byte(e.Data))
		}
	})
}
