package store

import (
	"context"
	"fmt"
	"time"

	"github.com/agentfix/agentfix/internal/run"
)

// Marks are named times, such as how far a recurring task has come.
type Marks struct{ db *database }

// Mark returns the time under a name, or the zero time.
func (s Marks) Mark(ctx context.Context, name string) (time.Time, error) {
	at, err := one[int64](ctx, s.db.reads, `SELECT COALESCE(MAX(at), 0) FROM marks WHERE name = $1`, name)
	return fromMillis(at), err
}

// SetMark stores a time under a name.
func (s Marks) SetMark(ctx context.Context, name string, at time.Time) error {
	return s.db.exec(ctx, `INSERT INTO marks (name, at) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET at = excluded.at`, name, millis(at))
}

const unlabeledPrefix = "unlabeled/"

func unlabeledMark(r run.Request) string {
	return fmt.Sprint(unlabeledPrefix, r.Repo.ID, "/", r.Number)
}

// NoteUnlabeled remembers when the request's issue lost the label, unless a later time is known.
func (s Marks) NoteUnlabeled(ctx context.Context, r run.Request) error {
	return s.db.exec(ctx, `INSERT INTO marks (name, at) VALUES ($1, $2)
		ON CONFLICT (name) DO UPDATE SET at = excluded.at WHERE marks.at < excluded.at`, unlabeledMark(r), millis(r.At))
}

// LastUnlabeled returns that time, which is by GitHub's clock, or the zero time.
func (s Marks) LastUnlabeled(ctx context.Context, r run.Request) (time.Time, error) {
	return s.Mark(ctx, unlabeledMark(r))
}

func mirroredPrefix(installationID int64) string { return fmt.Sprintf("mirrored/%d/", installationID) }

// NoteMirrored remembers that a repository is fetched though it may have no run,
// since the event that takes an installation away need not list its repositories.
func (s Marks) NoteMirrored(ctx context.Context, repo run.Repo) error {
	return s.SetMark(ctx, fmt.Sprint(mirroredPrefix(repo.InstallationID), repo.ID), time.Now())
}

// MirroredOnly returns, without their names, the repositories that were noted under an installation
// and have no run. One with runs belongs to the installation that those name.
func (s Marks) MirroredOnly(ctx context.Context, installationID int64) ([]run.Repo, error) {
	scan := into(func(r *run.Repo) []any {
		r.InstallationID = installationID
		return []any{&r.ID}
	})
	prefix := mirroredPrefix(installationID)
	return all(ctx, s.db.reads, scan, `SELECT CAST(REPLACE(name, $1, '') AS BIGINT) FROM marks WHERE name LIKE $2
		EXCEPT SELECT repo_id FROM runs`, prefix, prefix+"%")
}
