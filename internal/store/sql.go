package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/agentfix/agentfix/internal/queue"
)

// txn is a write transaction. It keeps its first error, does nothing after that, and is then rolled back.
type txn struct {
	ctx   context.Context
	sql   *sql.Tx
	queue *queue.Queue
	err   error
}

func (d *database) write(ctx context.Context, change func(*txn)) error {
	begun, err := d.writes.BeginTx(ctx, nil)
	if err != nil {
		return Error{err}
	}
	tx := &txn{ctx: ctx, sql: begun, queue: d.queue}
	if change(tx); tx.err != nil {
		_ = begun.Rollback() // the first error is the one that explains
		return Error{tx.err}
	}
	err = begun.Commit()
	d.unwritable.Store(err != nil)
	return fault(err)
}

// exec writes with one statement.
func (d *database) exec(ctx context.Context, statement string, args ...any) error {
	return d.write(ctx, func(tx *txn) { tx.exec(statement, args...) })
}

// try takes a step, unless an earlier one has failed.
func (tx *txn) try(step func() error) {
	if tx.err == nil {
		tx.err = step()
	}
}

func (tx *txn) fail(err error) { tx.err = cmp.Or(tx.err, err) }

func (tx *txn) exec(statement string, args ...any) {
	if tx.err == nil {
		_, tx.err = tx.sql.ExecContext(tx.ctx, statement, args...)
	}
}

// find reads the row that a statement returns, and reports whether there is one.
func (tx *txn) find(to []any, query string, args ...any) bool {
	if tx.err != nil {
		return false
	}
	err := tx.sql.QueryRowContext(tx.ctx, query, args...).Scan(to...)
	if !errors.Is(err, sql.ErrNoRows) {
		tx.err = err
	}
	return err == nil
}

// get is find for a row that must exist.
func (tx *txn) get(to []any, query string, args ...any) {
	if !tx.find(to, query, args...) {
		tx.fail(sql.ErrNoRows)
	}
}

// json returns a value as the text to store.
func (tx *txn) json(value any) string {
	data, err := json.Marshal(value)
	tx.fail(err)
	return string(data)
}

// allIn is all within a transaction.
func allIn[T any](tx *txn, scan func(*sql.Rows) (T, error), query string, args ...any) (found []T) {
	if tx.err == nil {
		found, tx.err = all(tx.ctx, tx.sql, scan, query, args...)
	}
	return found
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
	*c.to = fromMillis(ms.Int64)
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

func fromMillis(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms)
}
