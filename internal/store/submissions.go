package store

import (
	"context"
	"database/sql"
	"time"
)

// Source is an issue in another repository, as it stood when a linked run was asked for.
type Source struct {
	Repo   Repo `json:"repo"`
	Number int  `json:"number"`
	Subject
	At time.Time `json:"at"`
}

// Key is what is known of an idempotency key.
type Key struct {
	// Fingerprint stands for the request that came with it first.
	Fingerprint string
	// Answer is empty until that request has been stored in full.
	Answer string
}

func scanKey(rows *sql.Rows) (k Key, err error) {
	err = rows.Scan(&k.Fingerprint, &k.Answer)
	return k, err
}

// Key returns an idempotency key that has been claimed.
func (s *Store) Key(ctx context.Context, name string) (Key, error) {
	return first(all(ctx, s.reads, scanKey, `SELECT fingerprint, answer FROM idempotency_keys WHERE name = $1`, name))
}

// ClaimKey gives a key its fingerprint and its answer, each unless it has one, and returns it as it then is.
func (s *Store) ClaimKey(ctx context.Context, name string, k Key) (Key, error) {
	return first(all(ctx, s.writes, scanKey, `INSERT INTO idempotency_keys (name, fingerprint, answer) VALUES ($1, $2, $3)
		ON CONFLICT (name) DO UPDATE SET
			answer = CASE WHEN idempotency_keys.answer = '' THEN excluded.answer ELSE idempotency_keys.answer END
		RETURNING fingerprint, answer`, name, k.Fingerprint, k.Answer))
}

// Link ties a run to the one that it was started with, and gives it the title unless that is empty.
func (s *Store) Link(ctx context.Context, runID, linkID, title string) error {
	_, err := s.writes.ExecContext(ctx,
		`UPDATE runs SET link_id = $2, title = CASE WHEN $3 = '' THEN title ELSE $3 END WHERE id = $1`, runID, linkID, title)
	return err
}
