package store

import (
	"context"
)

// Key is what is known of an idempotency key.
type Key struct {
	// Fingerprint stands for the request that came with it first.
	Fingerprint string
	// Answer is empty until that request has been stored in full.
	Answer string
}

// Keys are the idempotency keys that requests to the API and the dashboard came with.
type Keys struct{ db *database }

var scanKey = into(func(k *Key) []any { return []any{&k.Fingerprint, &k.Answer} })

// Get returns an idempotency key that has been claimed.
func (s Keys) Get(ctx context.Context, name string) (Key, error) {
	return first(all(ctx, s.db.reads, scanKey, `SELECT fingerprint, answer FROM idempotency_keys WHERE name = $1`, name))
}

// Claim gives a key its fingerprint and its answer, each unless it has one, and returns it as it then is.
func (s Keys) Claim(ctx context.Context, name string, k Key) (Key, error) {
	return first(all(ctx, s.db.writes, scanKey, `INSERT INTO idempotency_keys (name, fingerprint, answer) VALUES ($1, $2, $3)
		ON CONFLICT (name) DO UPDATE SET
			answer = CASE WHEN idempotency_keys.answer = '' THEN excluded.answer ELSE idempotency_keys.answer END
		RETURNING fingerprint, answer`, name, k.Fingerprint, k.Answer))
}
