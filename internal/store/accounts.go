package store

import (
	"context"
	"database/sql"
	"time"
)

// Account is a person who has signed in with GitHub.
type Account struct {
	User
	// SealedToken is opaque here.
	SealedToken []byte
	// OpensPulls is their wish to be the author of the pull requests that they ask for.
	OpensPulls bool
	// Checked is when their grants were read from GitHub.
	Checked time.Time
}

// Grant is a person's access to a repository.
type Grant struct {
	Repo     Repo
	CanWrite bool
}

// Account returns one account.
func (s *Store) Account(ctx context.Context, userID int64) (Account, error) {
	scan := func(rows *sql.Rows) (a Account, err error) {
		var checked int64
		err = rows.Scan(&a.ID, &a.Login, &a.SealedToken, &a.OpensPulls, &checked)
		a.Checked = moment(checked)
		return a, err
	}
	return first(all(ctx, s.reads, scan,
		`SELECT user_id, login, sealed_token, opens_pulls, checked_at FROM accounts WHERE user_id = $1`, userID))
}

// SaveAccount adds an account, or gives it a new login and token.
func (s *Store) SaveAccount(ctx context.Context, user User, sealedToken []byte) error {
	_, err := s.writes.ExecContext(ctx, `INSERT INTO accounts (user_id, login, sealed_token) VALUES ($1, $2, $3)
		ON CONFLICT (user_id) DO UPDATE SET login = excluded.login, sealed_token = excluded.sealed_token`,
		user.ID, user.Login, sealedToken)
	return err
}

// SetOpensPulls stores [Account.OpensPulls].
func (s *Store) SetOpensPulls(ctx context.Context, userID int64, opens bool) error {
	_, err := s.writes.ExecContext(ctx, `UPDATE accounts SET opens_pulls = $2 WHERE user_id = $1`, userID, opens)
	return err
}

// SetGrants replaces a person's grants.
func (s *Store) SetGrants(ctx context.Context, userID int64, grants []Grant) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `UPDATE accounts SET checked_at = $2 WHERE user_id = $1`, userID, now()); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `DELETE FROM grants WHERE user_id = $1`, userID); err != nil {
			return err
		}
		for _, g := range grants {
			_, err := tx.ExecContext(ctx, `INSERT INTO grants (user_id, repo_id, repo_owner, repo_name, installation_id, can_write)
				VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`,
				userID, g.Repo.ID, g.Repo.Owner, g.Repo.Name, g.Repo.InstallationID, g.CanWrite)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Grants returns a person's grants, by repository name.
func (s *Store) Grants(ctx context.Context, userID int64) ([]Grant, error) {
	scan := func(rows *sql.Rows) (g Grant, err error) {
		err = rows.Scan(&g.Repo.ID, &g.Repo.Owner, &g.Repo.Name, &g.Repo.InstallationID, &g.CanWrite)
		return g, err
	}
	return all(ctx, s.reads, scan, `SELECT repo_id, repo_owner, repo_name, installation_id, can_write FROM grants
		WHERE user_id = $1 ORDER BY repo_owner, repo_name`, userID)
}

// AddSession stores a session under the digest of its cookie, and drops those that have expired.
// A userID of zero is the operator.
func (s *Store) AddSession(ctx context.Context, digest string, userID int64, expires time.Time) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `DELETE FROM sessions WHERE expires_at < $1`, now()); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `INSERT INTO sessions (digest, user_id, expires_at) VALUES ($1, $2, $3)`,
			digest, sql.Null[int64]{V: userID, Valid: userID != 0}, millis(expires))
		return err
	})
}

// Session returns the user of a session that has not expired.
func (s *Store) Session(ctx context.Context, digest string) (userID int64, err error) {
	return first(all(ctx, s.reads, column[int64],
		`SELECT COALESCE(user_id, 0) FROM sessions WHERE digest = $1 AND expires_at > $2`, digest, now()))
}

// DropSession ends a session.
func (s *Store) DropSession(ctx context.Context, digest string) error {
	_, err := s.writes.ExecContext(ctx, `DELETE FROM sessions WHERE digest = $1`, digest)
	return err
}
