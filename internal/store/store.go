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
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
)

//go:embed migrations/*.sql
var migrations embed.FS

// ErrNotFound means that no row matched.
var ErrNotFound = errors.New("not found")

// Error is a fault of the database, after which the same call may work.
type Error struct{ error }

func (e Error) Unwrap() error { return e.error }

// migrationLock is the PostgreSQL advisory lock that lets one process migrate at a time.
const migrationLock = 0x6166_6978

// Store is a database. It is safe for concurrent use.
type Store struct {
	// SQLite takes one writer at a time, so reads get connections of their own.
	reads, writes *sql.DB
	// file is the SQLite file, or else listener hears PostgreSQL's notices of new jobs.
	file     string
	listener *pgxpool.Pool
	driver   riverdriver.Driver[*sql.Tx]
	woken    wakeUps
	jobs     *river.Client[*sql.Tx]
	// unwritable is set while the last commit has failed.
	unwritable atomic.Bool
	intake     intake
}

// Open opens and migrates the database at databaseURL or, when that is empty,
// the SQLite file in dataDir.
func Open(ctx context.Context, dataDir, databaseURL string) (*Store, error) {
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return nil, fmt.Errorf("making the data directory: %w", err)
	}
	return open(ctx, File(dataDir), databaseURL)
}

// File is where a data directory holds its SQLite database.
func File(dataDir string) string { return filepath.Join(dataDir, "agentfix.db") }

func open(ctx context.Context, file, databaseURL string) (s *Store, err error) {
	s = &Store{}
	if databaseURL == "" {
		err = s.openSQLite(ctx, file)
	} else {
		err = s.openPostgres(ctx, databaseURL)
	}
	if err == nil {
		s.jobs, err = river.NewClient(s.driver, &river.Config{Logger: slog.New(slog.DiscardHandler)})
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening the database: %w", err), s.Close())
	}
	return s, nil
}

func (s *Store) openSQLite(ctx context.Context, path string) (err error) {
	if s.file, err = filepath.Abs(path); err != nil {
		return err
	}
	// SQLite would create the file readable by all, and its log files take the same mode.
	file, err := os.OpenFile(s.file, os.O_CREATE|os.O_RDWR|os.O_EXCL, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	source := url.URL{Scheme: "file", Path: s.file, RawQuery: "_txlock=immediate" +
		"&_pragma=busy_timeout(5000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=foreign_keys(ON)"}
	if s.writes, err = openKeepingStatements(source.String()); err != nil {
		return err
	}
	s.writes.SetMaxOpenConns(1)
	if s.reads, err = openKeepingStatements(source.String()); err != nil {
		return err
	}
	s.reads.SetMaxOpenConns(4)
	s.reads.SetMaxIdleConns(4)
	s.woken = make(wakeUps, 64)
	s.driver = wakingDriver{riversqlite.New(s.writes), s.woken}
	return s.migrate(ctx, goose.DialectSQLite3)
}

func (s *Store) openPostgres(ctx context.Context, databaseURL string) (err error) {
	if s.listener, err = pgxpool.New(context.WithoutCancel(ctx), databaseURL); err != nil {
		return err
	}
	s.writes = stdlib.OpenDB(*s.listener.Config().ConnConfig, stdlib.OptionAfterConnect(limitIdleLocks))
	s.writes.SetMaxOpenConns(16)
	s.writes.SetMaxIdleConns(16)
	s.reads, s.driver = s.writes, riverdatabasesql.NewWithPgxListener(s.writes, s.listener)
	return s.write(ctx, func(lock *sql.Tx) error {
		if _, err := lock.ExecContext(ctx, allowIdleLocks); err != nil {
			return err
		}
		if _, err := lock.ExecContext(ctx, `SELECT pg_advisory_xact_lock($1)`, migrationLock); err != nil {
			return err
		}
		return s.migrate(ctx, goose.DialectPostgres)
	})
}

// limitIdleLocks keeps a process that is paused or cut off within a transaction from holding its rows beyond its lease.
func limitIdleLocks(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.Exec(ctx, fmt.Sprintf("SET idle_in_transaction_session_timeout = %d", LeaseTime.Milliseconds()))
	return err
}

// allowIdleLocks exempts one transaction, which waits for work done elsewhere.
const allowIdleLocks = `SET LOCAL idle_in_transaction_session_timeout = 0`

func (s *Store) migrate(ctx context.Context, dialect goose.Dialect) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	ours, err := goose.NewProvider(dialect, s.writes, files)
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
	queue, err := rivermigrate.New(s.driver, &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	if _, err := queue.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}
	_, err = ours.Up(ctx)
	return err
}

// Ping reports whether the database can store. It only reads, until a commit has failed.
func (s *Store) Ping(ctx context.Context) error {
	if s.unwritable.Load() {
		return s.SetMark(ctx, "ping", time.Now())
	}
	_, err := one[bool](ctx, s.reads, `SELECT EXISTS (SELECT 1 FROM marks)`)
	return err
}

// Close closes the database.
func (s *Store) Close() (err error) {
	for _, db := range []*sql.DB{s.reads, s.writes} {
		if db != nil {
			err = errors.Join(err, db.Close())
		}
	}
	if s.listener != nil {
		s.listener.Close()
	}
	return err
}
