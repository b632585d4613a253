// Package store keeps requests, runs and turns, and the queue that works on them.
//
// Its own rows are the truth, and a queue job only asks a worker to look at one.
// A row and its job commit together. A row is worked on under a Lease, and a
// worker that has lost its lease can change nothing. The same SQL serves
// SQLite and PostgreSQL.
package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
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
