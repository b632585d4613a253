// Package store keeps requests, runs and turns, and the queue that works on them.
//
// Its own rows are the truth, and a queue job only asks a worker to look at one.
// A row and its job commit together. A row is worked on under a Lease, and a
// worker that has lost its lease can change nothing. The same SQL serves
// SQLite and PostgreSQL.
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
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/agentfix/agentfix/internal/queue"
)

// ErrNotFound means that no row matched.
var ErrNotFound = errors.New("not found")

// Error is a fault of the database, after which the same call may work.
type Error struct{ error }

func (e Error) Unwrap() error { return e.error }

// Store is an open database, in parts that each have one job. All are safe for concurrent use.
type Store struct {
	*database

	// The parts that webhooks and workers use.
	*Intake
	Leases
	RequestReader
	RunReader
	TurnReader
	Installations
	Marks
	Spending
	Cleaner
	Accounts

	// The parts that only the dashboard, the API and the operator's commands use.
	Sessions Sessions
	Listings Listings
	History  History
	Keys     Keys
	Backups  Backups
}

// Open opens and migrates the database at databaseURL or, when that is empty,
// the SQLite file in dataDir.
func Open(ctx context.Context, dataDir, databaseURL string) (*Store, error) {
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return nil, fmt.Errorf("making the data directory: %w", err)
	}
	d, err := open(ctx, File(dataDir), databaseURL)
	if err != nil {
		return nil, err
	}
	return &Store{
		database: d, Intake: &Intake{db: d}, Leases: Leases{d}, RequestReader: RequestReader{d.reads}, RunReader: RunReader{d.reads},
		TurnReader: TurnReader{d.reads}, Installations: Installations{d.reads}, Marks: Marks{d}, Spending: Spending{d}, Cleaner: Cleaner{d}, Accounts: Accounts{d},
		Sessions: Sessions{d}, Listings: Listings{d.reads}, History: History{d.reads}, Keys: Keys{d}, Backups: Backups{d},
	}, nil
}

// File is where a data directory holds its SQLite database.
func File(dataDir string) string { return filepath.Join(dataDir, "agentfix.db") }

// Ping reports whether the database can store. It only reads, until a commit has failed.
func (s *Store) Ping(ctx context.Context) error {
	if s.unwritable.Load() {
		return s.SetMark(ctx, "ping", time.Now())
	}
	_, err := one[bool](ctx, s.reads, `SELECT EXISTS (SELECT 1 FROM marks)`)
	return err
}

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
