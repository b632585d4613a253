package store

import (
	"context"
	"database/sql"
	"time"
)

const (
	pruneBatch = 20
	// A request is what stops its redelivery from counting twice, so it outlives any redelivery.
	redeliveryWindow = 8 * 24 * time.Hour
)

// Prune deletes the transcripts of the turns that ended before a time: their task, conversation, timeline and screenshots.
// Outcomes, proofs, costs and patches stay.
func (s *Store) Prune(ctx context.Context, before time.Time) error {
	for {
		old, err := all(ctx, s.reads, column[string],
			`SELECT id FROM turns WHERE brief <> '' AND finished_at > 0 AND finished_at < $1 LIMIT $2`, millis(before), pruneBatch)
		if err != nil {
			return err
		}
		if len(old) == 0 {
			break
		}
		for _, id := range old {
			if err := s.write(ctx, func(tx *sql.Tx) error { return pruneTurn(ctx, tx, id) }); err != nil {
				return err
			}
		}
	}
	return s.write(ctx, func(tx *sql.Tx) error {
		past := min(millis(before), millis(time.Now().Add(-redeliveryWindow)))
		if _, err := tx.ExecContext(ctx, `DELETE FROM marks WHERE name LIKE $1 AND at < $2`, unlabeledPrefix+"%", past); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `DELETE FROM requests WHERE finished_at > 0 AND finished_at < $1
			AND NOT EXISTS (SELECT 1 FROM turn_requests WHERE request_id = requests.id)`, past)
		return err
	})
}

func pruneTurn(ctx context.Context, tx *sql.Tx, id string) error {
	for _, statement := range []string{
		`DELETE FROM journal WHERE turn_id = $1`,
		`DELETE FROM events WHERE run_id = (SELECT run_id FROM turns WHERE id = $1) AND turn_id = $1`,
		`DELETE FROM screenshots WHERE turn_id = $1`,
		`UPDATE turns SET brief = '' WHERE id = $1`,
	} {
		if _, err := tx.ExecContext(ctx, statement, id); err != nil {
			return err
		}
	}
	return nil
}
