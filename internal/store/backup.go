package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Backups copies the whole database to a file and back.
type Backups struct{ db *database }

// Backup writes all that the database holds at one instant to a new SQLite file,
// whichever kind the database is. The server can keep running meanwhile.
func (s Backups) Backup(ctx context.Context, path string) (err error) {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists already; name a new file", path)
	}
	partial := path + ".partial"
	_ = os.Remove(partial) // left by a backup that was cut short
	backup, err := open(ctx, partial, "")
	if err != nil {
		return err
	}
	err = copyAll(ctx, backup, s.db, backup)
	if err == nil {
		// Without a write-ahead log, it can be read from a place that cannot be written to.
		_ = backup.reads.Close()
		_, err = backup.writes.ExecContext(ctx, `PRAGMA journal_mode = DELETE`)
	}
	if err := errors.Join(err, backup.Close()); err != nil {
		return errors.Join(fmt.Errorf("copying the database: %w", err), os.Remove(partial))
	}
	return os.Rename(partial, path)
}

// Restore fills this database, which must be unused, from a backup, or from the SQLite
// file of a server that has stopped. The file may be from an older release, and is not changed.
func (s Backups) Restore(ctx context.Context, path string) (err error) {
	if info, err := os.Stat(path); err != nil {
		return err
	} else if info.Size() == 0 {
		return fmt.Errorf("%s is empty", path)
	}
	used, err := one[bool](ctx, s.db.reads, `SELECT EXISTS (SELECT 1 FROM runs) OR EXISTS (SELECT 1 FROM requests)`)
	if err != nil {
		return err
	}
	if used {
		return errors.New("the database is in use already, and a restore never overwrites: give it a new data directory or an empty database")
	}
	dir, err := os.MkdirTemp("", "agentfix-restore-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	backup, err := openCopy(ctx, path, filepath.Join(dir, "copy.db"))
	if err != nil {
		return fmt.Errorf("%s is not a backup that can be read: %w", path, err)
	}
	defer func() { err = errors.Join(err, backup.Close()) }()
	return copyAll(ctx, backup, backup, s.db)
}

// openCopy leaves the file as it is, since opening a database migrates it.
func openCopy(ctx context.Context, path, to string) (*database, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	original, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path, RawQuery: "mode=ro"}).String())
	if err != nil {
		return nil, err
	}
	defer original.Close()
	if _, err := one[int](ctx, original, `SELECT count(*) FROM turn_requests`); err != nil {
		return nil, err
	}
	if _, err := original.ExecContext(ctx, `VACUUM INTO $1`, to); err != nil {
		return nil, err
	}
	return open(ctx, to, "")
}

// copyAll copies our tables, all or none. The queue's jobs stay behind, since Work
// gives one to each unfinished row. The catalogue is whichever of the two is SQLite.
func copyAll(ctx context.Context, catalogue, from, to *database) error {
	// In the order of their creation, no table refers to a later one.
	tables, err := all(ctx, catalogue.reads, column[string], `SELECT name FROM sqlite_schema WHERE type = 'table'
		AND name NOT LIKE 'river%' AND name NOT LIKE 'goose%' AND name NOT LIKE 'sqlite%' ORDER BY rowid`)
	if err != nil {
		return err
	}
	snapshot, err := from.reads.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return err
	}
	defer func() { _ = snapshot.Rollback() }() // it wrote nothing
	if from.file == "" {
		if _, err := snapshot.ExecContext(ctx, allowIdleLocks); err != nil {
			return err
		}
	}
	return to.write(ctx, func(tx *txn) {
		for _, table := range tables {
			if err := copyTable(ctx, snapshot, tx.sql, Table(table)); err != nil {
				tx.fail(fmt.Errorf("%s: %w", table, err))
				return
			}
		}
		for _, table := range []Table{Requests, Turns} {
			tx.exec(table.sql(`UPDATE %s SET job_id = 0, lease_until = 0 WHERE finished_at = 0`))
		}
	})
}

func copyTable(ctx context.Context, from, to *sql.Tx, table Table) error {
	// A server that has only started has written a few rows of its own.
	if _, err := to.ExecContext(ctx, table.sql(`DELETE FROM %s`)); err != nil {
		return err
	}
	rows, err := from.QueryContext(ctx, table.sql(`SELECT * FROM %s`))
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	if err != nil {
		return err
	}
	names, places := make([]string, len(columns)), make([]string, len(columns))
	values, targets := make([]any, len(columns)), make([]any, len(columns))
	for i, c := range columns {
		names[i], places[i], targets[i] = c.Name(), "$"+strconv.Itoa(i+1), &values[i]
		if strings.HasPrefix(c.DatabaseTypeName(), "BOOL") {
			// SQLite gives a number, which PostgreSQL would refuse.
			targets[i] = new(sql.NullBool)
			values[i] = targets[i]
		}
	}
	insert, err := to.PrepareContext(ctx, table.sql(`INSERT INTO %s (`)+strings.Join(names, ", ")+`) VALUES (`+strings.Join(places, ", ")+`)`)
	if err != nil {
		return err
	}
	defer insert.Close()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		if _, err := insert.ExecContext(ctx, values...); err != nil {
			return err
		}
	}
	return rows.Err()
}
