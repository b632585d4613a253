package store

import (
	"context"
	"database/sql"
	"fmt"
	"time"
)

func mirroredPrefix(installationID int64) string { return fmt.Sprintf("mirrored/%d/", installationID) }

// NoteMirrored remembers that a repository is fetched though it may have no run,
// since the event that takes an installation away need not list its repositories.
func (s *Store) NoteMirrored(ctx context.Context, repo Repo) error {
	return s.SetMark(ctx, fmt.Sprint(mirroredPrefix(repo.InstallationID), repo.ID), time.Now())
}

// MirroredOnly returns, without their names, the repositories that were noted under an installation
// and have no run. One with runs belongs to the installation that those name.
func (s *Store) MirroredOnly(ctx context.Context, installationID int64) ([]Repo, error) {
	scan := func(rows *sql.Rows) (Repo, error) {
		repo := Repo{InstallationID: installationID}
		err := rows.Scan(&repo.ID)
		return repo, err
	}
	prefix := mirroredPrefix(installationID)
	return all(ctx, s.reads, scan, `SELECT CAST(REPLACE(name, $1, '') AS BIGINT) FROM marks WHERE name LIKE $2
		EXCEPT SELECT repo_id FROM runs`, prefix, prefix+"%")
}
