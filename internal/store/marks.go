package store

import (
	"context"
	"database/sql"
	"time"
)

// Mark returns how far a recurring task has come, or the zero time.
func (s *Store) Mark(ctx context.Context, name string) (time.Time, error) {
	at, err := one[int64](ctx, s.reads, `SELECT COALESCE(MAX(at), 0) FROM marks WHERE name = $1`, name)
	return moment(at), err
}

// SetMark stores it.
func (s *Store) SetMark(ctx context.Context, name string, at time.Time) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO marks (name, at) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET at = excluded.at`,
			name, millis(at))
		return err
	})
}
