package store

import (
	"context"
	"database/sql"

	"github.com/agentfix/agentfix/internal/run"
)

// SaveRequest stores how far the leased request has come.
func (l *Lease) SaveRequest(ctx context.Context, r run.Request) error {
	return l.write(ctx, func(tx *txn) { l.saveRequest(tx, r) })
}

func (l *Lease) saveRequest(tx *txn, r run.Request) {
	tx.exec(`UPDATE requests SET data = $2 WHERE id = $1`, l.ID, tx.json(r))
}

// Installations says which repositories and turns a change to an installation concerns.
type Installations struct{ db *sql.DB }

var scanRepo = into(func(r *run.Repo) []any { return []any{&r.ID, &r.Owner, &r.Name, &r.InstallationID} })

// ReposOf returns the repositories that have runs under an installation. One may come under several names.
func (s Installations) ReposOf(ctx context.Context, installationID int64) ([]run.Repo, error) {
	return all(ctx, s.db, scanRepo, `SELECT DISTINCT repo_id, repo_owner, repo_name, installation_id FROM runs WHERE installation_id = $1`, installationID)
}

// HasRuns reports whether agentfix has ever been asked for work in a repository.
func (s Installations) HasRuns(ctx context.Context, repoID int64) (bool, error) {
	return one[bool](ctx, s.db, `SELECT EXISTS (SELECT 1 FROM runs WHERE repo_id = $1)`, repoID)
}

// MoveRepo gives a repository's runs its present name and installation.
func (l *Lease) MoveRepo(ctx context.Context, repo run.Repo) error {
	return l.exec(ctx, `UPDATE runs SET repo_owner = $2, repo_name = $3, installation_id = $4 WHERE repo_id = $1`,
		repo.ID, repo.Owner, repo.Name, repo.InstallationID)
}

// Remove records that the App has lost the request's repositories, and has the request
// stop the turns that they had when it arrived. It leaves the request open, with Stop as its intent.
func (l *Lease) Remove(ctx context.Context, r run.Request) error {
	r.Intent = run.Stop
	return l.write(ctx, func(tx *txn) {
		for _, repo := range r.Repos {
			tx.exec(`INSERT INTO removals (repo_id, removed_at) VALUES ($1, $2)
				ON CONFLICT (repo_id) DO UPDATE SET removed_at = excluded.removed_at`, repo.ID, millis(r.Received))
			runs := allIn(tx, scanRun, selectRuns+`WHERE repo_id = $1
				AND EXISTS (SELECT 1 FROM turns WHERE run_id = runs.id AND finished_at = 0 AND created_at <= $2)`, repo.ID, millis(r.Received))
			for _, active := range runs {
				stop := r
				stop.Repo = active.Repo
				tx.join(stop, active, 0)
			}
		}
		l.saveRequest(tx, r)
	})
}

// OpenTurnsOf returns the turns that a request has joined and that have not ended.
func (s Installations) OpenTurnsOf(ctx context.Context, requestID string) ([]string, error) {
	return all(ctx, s.db, column[string],
		`SELECT id FROM turns JOIN turn_requests ON turn_id = turns.id WHERE finished_at = 0 AND request_id = $1`, requestID)
}
