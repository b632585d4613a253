package store

import (
	"context"
	"database/sql"
	"time"
)

// Sessions are the browsers that have signed in to the dashboard.
type Sessions struct{ db *database }

// Add stores a session under the digest of its cookie, and drops those that have expired.
// A userID of zero is the operator.
func (s Sessions) Add(ctx context.Context, digest string, userID int64, expires time.Time) error {
	return s.db.write(ctx, func(tx *txn) {
		tx.exec(`DELETE FROM sessions WHERE expires_at < $1`, now())
		tx.exec(`INSERT INTO sessions (digest, user_id, expires_at) VALUES ($1, $2, $3)`,
			digest, sql.Null[int64]{V: userID, Valid: userID != 0}, millis(expires))
	})
}

// User returns the user of a session that has not expired.
func (s Sessions) User(ctx context.Context, digest string) (userID int64, err error) {
	return one[int64](ctx, s.db.reads, `SELECT COALESCE(user_id, 0) FROM sessions WHERE digest = $1 AND expires_at > $2`, digest, now())
}

// Drop ends a session.
func (s Sessions) Drop(ctx context.Context, digest string) error {
	return s.db.exec(ctx, `DELETE FROM sessions WHERE digest = $1`, digest)
}

// DropAllOf ends all of a person's sessions.
func (s Sessions) DropAllOf(ctx context.Context, userID int64) error {
	return s.db.exec(ctx, `DELETE FROM sessions WHERE user_id = $1`, userID)
}
