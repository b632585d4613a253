package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"modernc.org/sqlite"
)

const cachedStatements = 96

// openCachingStatements opens SQLite with connections that parse each statement once, as pgx does
// for PostgreSQL. Parsing is most of the cost of a small query, ours and the queue's alike.
// A statement must not be run again on a connection while its rows are still open.
func openCachingStatements(source string) (*sql.DB, error) {
	connector, err := sqlite.NewConnector(source)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(cachingConnector{connector}), nil
}

type cachingConnector struct{ driver.Connector }

type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.SessionResetter
	driver.Validator
}

type sqliteStatement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

type cachingConn struct {
	sqliteConn
	cache *simplelru.LRU[string, sqliteStatement]
}

func (c cachingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	full, ok := conn.(sqliteConn)
	if !ok {
		return nil, errors.Join(fmt.Errorf("%T is not the connection expected of SQLite", conn), conn.Close())
	}
	cache, err := simplelru.NewLRU(cachedStatements, func(_ string, s sqliteStatement) { _ = s.Close() })
	return cachingConn{full, cache}, err
}

func (c cachingConn) statement(ctx context.Context, query string) (sqliteStatement, error) {
	if cached, ok := c.cache.Get(query); ok {
		return cached, nil
	}
	prepared, err := c.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	full, ok := prepared.(sqliteStatement)
	if !ok {
		return nil, errors.Join(fmt.Errorf("%T is not the statement expected of SQLite", prepared), prepared.Close())
	}
	c.cache.Add(query, full)
	return full, nil
}

func (c cachingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	s, err := c.statement(ctx, query)
	if err != nil {
		return nil, err
	}
	return s.ExecContext(ctx, args)
}

func (c cachingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	s, err := c.statement(ctx, query)
	if err != nil {
		return nil, err
	}
	return s.QueryContext(ctx, args)
}

func (c cachingConn) Close() error {
	c.cache.Purge()
	return c.sqliteConn.Close()
}
