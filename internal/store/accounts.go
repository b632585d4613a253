package store

import (
	"context"
	"database/sql"
	"slices"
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

// SaveAccount adds an account, or gives it a new login and token, which ends any claim to renew the old one.
func (s *Store) SaveAccount(ctx context.Context, user User, sealedToken []byte) error {
	_, err := s.writes.ExecContext(ctx, `INSERT INTO accounts (user_id, login, sealed_token) VALUES ($1, $2, $3)
		ON CONFLICT (user_id) DO UPDATE SET login = excluded.login, sealed_token = excluded.sealed_token, renewing_until = 0`,
		user.ID, user.Login, sealedToken)
	return err
}

// ClaimRenewal makes the caller the only one to renew the account's token, until a time.
// It reports false while someone else is, or once that token has been replaced.
func (s *Store) ClaimRenewal(ctx context.Context, a Account, until time.Time) (bool, error) {
	claimed, err := all(ctx, s.writes, column[int64], `UPDATE accounts SET renewing_until = $3
		WHERE user_id = $1 AND sealed_token = $2 AND renewing_until <= $4 RETURNING user_id`, a.ID, a.SealedToken, millis(until), now())
	return len(claimed) > 0, err
}

// AbandonRenewal gives up a claim that brought no new token.
func (s *Store) AbandonRenewal(ctx context.Context, a Account) error {
	_, err := s.writes.ExecContext(ctx, `UPDATE accounts SET renewing_until = 0 WHERE user_id = $1 AND sealed_token = $2`, a.ID, a.SealedToken)
	return err
}

// SetOpensPulls stores [Account.OpensPulls].
func (s *Store) SetOpensPulls(ctx context.Context, userID int64, opens bool) error {
	_, err := s.writes.ExecContext(ctx, `UPDATE accounts SET opens_pulls = $2 WHERE user_id = $1`, userID, opens)
	return err
}

// SetGrants replaces a person's grants. It writes only those that differ, since thousands may be read again every few minutes.
func (s *Store) SetGrants(ctx context.Context, userID int64, grants []Grant) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		// This also locks the account, so that two checks cannot mix their grants.
		if _, err := tx.ExecContext(ctx, `UPDATE accounts SET checked_at = $2 WHERE user_id = $1`, userID, now()); err != nil {
			return err
		}
		stored, err := all(ctx, tx, scanGrant, selectGrants, userID)
		if err != nil {
			return err
		}
		for _, g := range without(stored, grants) {
			if _, err := tx.ExecContext(ctx, `DELETE FROM grants WHERE user_id = $1 AND repo_id = $2`, userID, g.Repo.ID); err != nil {
				return err
			}
		}
		for _, g := range without(grants, stored) {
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

func without(grants, unwanted []Grant) []Grant {
	drop := make(map[Grant]bool, len(unwanted))
	for _, g := range unwanted {
		drop[g] = true
	}
	return slices.DeleteFunc(slices.Clone(grants), func(g Grant) bool { return drop[g] })
}

const selectGrants = `SELECT repo_id, repo_owner, repo_name, installation_id, can_write FROM grants WHERE user_id = $1 `

func scanGrant(rows *sql.Rows) (g Grant, err error) {
	err = rows.Scan(&g.Repo.ID, &g.Repo.Owner, &g.Repo.Name, &g.Repo.InstallationID, &g.CanWrite)
	return g, err
}

// Grants returns a person's grants, by repository name.
func (s *Store) Grants(ctx context.Context, userID int64) ([]Grant, error) {
	return all(ctx, s.reads, scanGrant, selectGrants+`ORDER BY repo_owner, repo_name`, userID)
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
	return one[int64](ctx, s.reads, `SELECT COALESCE(user_id, 0) FROM sessions WHERE digest = $1 AND expires_at > $2`, digest, now())
}

// DropSession ends a session.
func (s *Store) DropSession(ctx context.Context, digest string) error {
	_, err := s.writes.ExecContext(ctx, `DELETE FROM sessions WHERE digest = $1`, digest)
	return err
}

// DropSessionsOf ends all of a person's sessions.
func (s *Store) DropSessionsOf(ctx context.Context, userID int64) error {
	_, err := s.writes.ExecContext(ctx, `DELETE FROM sessions WHERE user_id = $1`, userID)
	return err
}
