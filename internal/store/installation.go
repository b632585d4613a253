package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"
)

// The triggers that concern whole repositories, which are listed in Request.Repos.
const (
	Installed Trigger = "installed"
	Moved     Trigger = "moved"
	Removed   Trigger = "removed"
	// Uninstalled removes every repository of the installation, listed or not.
	Uninstalled Trigger = "uninstalled"
)

// SaveRequest stores how far the leased request has come.
func (l *Lease) SaveRequest(ctx context.Context, r Request) error {
	return l.write(ctx, func(tx *sql.Tx) error { return l.saveRequest(ctx, tx, r) })
}

func (l *Lease) saveRequest(ctx context.Context, tx *sql.Tx, r Request) error {
	data, err := json.Marshal(r)
	if err == nil {
		_, err = tx.ExecContext(ctx, `UPDATE requests SET data = $2 WHERE id = $1`, l.ID, string(data))
	}
	return err
}

// ReposOf returns the repositories that have runs under an installation. One may come under several names.
func (s *Store) ReposOf(ctx context.Context, installationID int64) ([]Repo, error) {
	scan := func(rows *sql.Rows) (r Repo, err error) {
		err = rows.Scan(&r.ID, &r.Owner, &r.Name, &r.InstallationID)
		return r, err
	}
	return all(ctx, s.reads, scan, `SELECT DISTINCT repo_id, repo_owner, repo_name, installation_id FROM runs WHERE installation_id = $1`, installationID)
}

// HasRuns reports whether agentfix has ever been asked for work in a repository.
func (s *Store) HasRuns(ctx context.Context, repoID int64) (bool, error) {
	return one[bool](ctx, s.reads, `SELECT EXISTS (SELECT 1 FROM runs WHERE repo_id = $1)`, repoID)
}

// MoveRepo gives a repository's runs its present name and installation.
func (l *Lease) MoveRepo(ctx context.Context, repo Repo) error {
	return l.exec(ctx, `UPDATE runs SET repo_owner = $2, repo_name = $3, installation_id = $4 WHERE repo_id = $1`,
		repo.ID, repo.Owner, repo.Name, repo.InstallationID)
}

// Remove records that the App has lost the request's repositories, and has the request
// stop the turns that they had when it arrived. It leaves the request open, with Stop as its intent.
func (l *Lease) Remove(ctx context.Context, r Request) error {
	r.Intent = Stop
	return l.write(ctx, func(tx *sql.Tx) error {
		for _, repo := range r.Repos {
			_, err := tx.ExecContext(ctx, `INSERT INTO removals (repo_id, removed_at) VALUES ($1, $2)
				ON CONFLICT (repo_id) DO UPDATE SET removed_at = excluded.removed_at`, repo.ID, millis(r.Received))
			if err != nil {
				return err
			}
			if err := l.stopRuns(ctx, tx, r, repo.ID); err != nil {
				return err
			}
		}
		return l.saveRequest(ctx, tx, r)
	})
}

func (l *Lease) stopRuns(ctx context.Context, tx *sql.Tx, r Request, repoID int64) error {
	runs, err := all(ctx, tx, scanRun, selectRuns+`WHERE repo_id = $1
		AND EXISTS (SELECT 1 FROM turns WHERE run_id = runs.id AND finished_at = 0 AND created_at <= $2)`, repoID, millis(r.Received))
	if err != nil {
		return err
	}
	for _, run := range runs {
		r.Repo = run.Repo
		if _, err := l.store.join(ctx, tx, r, run, 0); err != nil {
			return err
		}
	}
	return nil
}

// OpenTurnsOf returns the turns that a request has joined and that have not ended.
func (s *Store) OpenTurnsOf(ctx context.Context, requestID string) ([]string, error) {
	return all(ctx, s.reads, column[string],
		`SELECT id FROM turns JOIN turn_requests ON turn_id = turns.id WHERE finished_at = 0 AND request_id = $1`, requestID)
}

// removedSince selects the repositories lost since $1, except those that are at work or have been asked for work again.
const removedSince = `SELECT repo_id FROM removals WHERE removed_at >= $1 AND NOT EXISTS (
	SELECT 1 FROM runs JOIN turns ON run_id = runs.id
	WHERE runs.repo_id = removals.repo_id AND (finished_at = 0 OR turns.created_at > removed_at AND (brief <> '' OR patch IS NOT NULL)))`

// Purge deletes the patches and transcripts of the repositories lost since a time.
// It returns those repositories and all their turns, whose files are the caller's to delete.
func (s *Store) Purge(ctx context.Context, since time.Time) (repoIDs []int64, turnIDs []string, err error) {
	const theirTurns = `SELECT turns.id FROM turns JOIN runs ON runs.id = run_id WHERE repo_id IN (` + removedSince + `)`
	whole, err := all(ctx, s.reads, column[string], theirTurns+` AND (brief <> '' OR patch IS NOT NULL)`, millis(since))
	if err != nil {
		return nil, nil, err
	}
	for _, id := range whole {
		err := s.write(ctx, func(tx *sql.Tx) error {
			if _, err := tx.ExecContext(ctx, `UPDATE turns SET patch = NULL WHERE id = $1`, id); err != nil {
				return err
			}
			return pruneTurn(ctx, tx, id)
		})
		if err != nil {
			return nil, nil, err
		}
	}
	if repoIDs, err = all(ctx, s.reads, column[int64], removedSince, millis(since)); err == nil {
		turnIDs, err = all(ctx, s.reads, column[string], theirTurns, millis(since))
	}
	return repoIDs, turnIDs, err
}
