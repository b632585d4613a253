package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/agentfix/agentfix/internal/queue"
)

//go:embed migrations/*.sql
var migrations embed.FS

// migrationLock is the PostgreSQL advisory lock that lets one process migrate at a time.
const migrationLock = 0x6166_6978

// database is the connections and the queue, which all parts of a Store share.
type database struct {
	// SQLite takes one writer at a time, so reads get connections of their own.
	reads, writes *sql.DB
	// file is the SQLite file, or else listener hears PostgreSQL's notices of new jobs.
	file     string
	listener *pgxpool.Pool
	queue    *queue.Queue
	// unwritable is set while the last commit has failed.
	unwritable atomic.Bool
}

func open(ctx context.Context, file, databaseURL string) (d *database, err error) {
	d = &database{}
	if databaseURL == "" {
		err = d.openSQLite(ctx, file)
	} else {
		err = d.openPostgres(ctx, databaseURL)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening the database: %w", err), d.Close())
	}
	return d, nil
}

func (d *database) openSQLite(ctx context.Context, path string) (err error) {
	if d.file, err = filepath.Abs(path); err != nil {
		return err
	}
	// SQLite would create the file readable by all, and its log files take the same mode.
	file, err := os.OpenFile(d.file, os.O_CREATE|os.O_RDWR|os.O_EXCL, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	source := url.URL{Scheme: "file", Path: d.file, RawQuery: "_txlock=immediate" +
		"&_pragma=busy_timeout(5000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=foreign_keys(ON)"}
	if d.writes, err = openCachingStatements(source.String()); err != nil {
		return err
	}
	d.writes.SetMaxOpenConns(1)
	if d.reads, err = openCachingStatements(source.String()); err != nil {
		return err
	}
	d.reads.SetMaxOpenConns(4)
	d.reads.SetMaxIdleConns(4)
	return d.migrate(ctx, goose.DialectSQLite3)
}

func (d *database) openPostgres(ctx context.Context, databaseURL string) (err error) {
	if d.listener, err = pgxpool.New(context.WithoutCancel(ctx), databaseURL); err != nil {
		return err
	}
	d.writes = stdlib.OpenDB(*d.listener.Config().ConnConfig, stdlib.OptionAfterConnect(limitIdleLocks))
	d.writes.SetMaxOpenConns(16)
	d.writes.SetMaxIdleConns(16)
	d.reads = d.writes
	return d.write(ctx, func(lock *txn) {
		lock.exec(allowIdleLocks)
		lock.exec(`SELECT pg_advisory_xact_lock($1)`, migrationLock)
		lock.try(func() error { return d.migrate(ctx, goose.DialectPostgres) })
	})
}

// limitIdleLocks keeps a process that is paused or cut off within a transaction from holding its rows beyond its lease.
func limitIdleLocks(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.Exec(ctx, fmt.Sprintf("SET idle_in_transaction_session_timeout = %d", LeaseTime.Milliseconds()))
	return err
}

// allowIdleLocks exempts one transaction, which waits for work done elsewhere.
const allowIdleLocks = `SET LOCAL idle_in_transaction_session_timeout = 0`

func (d *database) migrate(ctx context.Context, dialect goose.Dialect) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	ours, err := goose.NewProvider(dialect, d.writes, files)
	if err != nil {
		return err
	}
	stored, known, err := ours.GetVersions(ctx)
	if err != nil {
		return err
	}
	if stored > known {
		return fmt.Errorf("it has format %d, from a newer release, and this agentfix knows formats up to %d: upgrade agentfix", stored, known)
	}
	if d.queue, err = queue.New(d.reads, d.writes, d.listener); err != nil {
		return err
	}
	if err := d.queue.Migrate(ctx); err != nil {
		return err
	}
	_, err = ours.Up(ctx)
	return err
}

// Close closes the database.
func (d *database) Close() (err error) {
	for _, db := range []*sql.DB{d.reads, d.writes} {
		if db != nil {
			err = errors.Join(err, db.Close())
		}
	}
	if d.listener != nil {
		d.listener.Close()
	}
	return err
}
