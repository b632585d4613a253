package store

import (
	"context"
)

// BeginWrite records that the write to GitHub with this name is about to be made.
// It reports whether it was tried before and, if that is known to have worked, with what result.
func (l *Lease) BeginWrite(ctx context.Context, name string) (tried, done bool, result string, err error) {
	err = l.write(ctx, func(tx *txn) {
		if tried = tx.find([]any{&done, &result}, `SELECT done, result FROM github_writes WHERE name = $1`, name); !tried {
			tx.exec(`INSERT INTO github_writes (name, created_at) VALUES ($1, $2)`, name, now())
		}
	})
	return tried, done, result, err
}

// EndWrite records that the write worked.
func (l *Lease) EndWrite(ctx context.Context, name, result string) error {
	return l.exec(ctx, `UPDATE github_writes SET done = TRUE, result = $2 WHERE name = $1`, name, result)
}

// WriteResult returns the result of a write that worked, or ErrNotFound.
func (l *Lease) WriteResult(ctx context.Context, name string) (string, error) {
	return one[string](ctx, l.db.reads, `SELECT result FROM github_writes WHERE name = $1 AND done`, name)
}
