package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/google/uuid"
)

func (d *database) write(ctx context.Context, change func(*sql.Tx) error) error {
	tx, err := d.writes.BeginTx(ctx, nil)
	if err != nil {
		return Error{err}
	}
	if err := change(tx); err != nil {
		_ = tx.Rollback() // the first error is the one that explains
		return Error{err}
	}
	err = tx.Commit()
	d.unwritable.Store(err != nil)
	return fault(err)
}

// exec writes with one statement.
func (d *database) exec(ctx context.Context, statement string, args ...any) error {
	return d.write(ctx, func(tx *sql.Tx) error { return exec(ctx, tx, statement, args...) })
}

func exec(ctx context.Context, tx *sql.Tx, statement string, args ...any) error {
	_, err := tx.ExecContext(ctx, statement, args...)
	return err
}

func fault(err error) error {
	if err == nil {
		return nil
	}
	return Error{err}
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func all[T any](ctx context.Context, db querier, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, Error{err}
	}
	defer rows.Close()
	var found []T
	for rows.Next() {
		row, err := scan(rows)
		if err != nil {
			return nil, err
		}
		found = append(found, row)
	}
	return found, fault(rows.Err())
}

func first[T any](found []T, err error) (T, error) {
	var none T
	if err != nil {
		return none, err
	}
	if len(found) == 0 {
		return none, ErrNotFound
	}
	return found[0], nil
}

// one returns the single value that a query selects.
func one[T any](ctx context.Context, db querier, query string, args ...any) (T, error) {
	return first(all(ctx, db, column[T], query, args...))
}

func column[T any](rows *sql.Rows) (value T, err error) {
	err = rows.Scan(&value)
	return value, err
}

// into returns a scanner for all that fills the given fields of a T.
func into[T any](fields func(*T) []any) func(*sql.Rows) (T, error) {
	return func(rows *sql.Rows) (value T, err error) {
		err = rows.Scan(fields(&value)...)
		return value, err
	}
}

// timeColumn scans Unix milliseconds into a time.
type timeColumn struct{ to *time.Time }

func (c timeColumn) Scan(value any) error {
	var ms sql.NullInt64
	err := ms.Scan(value)
	*c.to = moment(ms.Int64)
	return err
}

// newID returns an id that sorts after those made before it.
func newID() string { return uuid.Must(uuid.NewV7()).String() }

func now() int64 { return time.Now().UnixMilli() }

func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

func moment(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms)
}
