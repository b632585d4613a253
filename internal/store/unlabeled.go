package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"
)

const unlabeledPrefix = "unlabeled/"

func unlabeledMark(r Request) string { return fmt.Sprint(unlabeledPrefix, r.Repo.ID, "/", r.Number) }

// NoteUnlabeled remembers when the request's issue lost the label, unless a later time is known.
func (s *Store) NoteUnlabeled(ctx context.Context, r Request) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO marks (name, at) VALUES ($1, $2)
			ON CONFLICT (name) DO UPDATE SET at = excluded.at WHERE marks.at < excluded.at`, unlabeledMark(r), millis(r.At))
		return err
	})
}

// LastUnlabeled returns that time, which is by GitHub's clock, or the zero time.
func (s *Store) LastUnlabeled(ctx context.Context, r Request) (time.Time, error) {
	return s.Mark(ctx, unlabeledMark(r))
}
