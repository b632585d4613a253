package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/internal/run"
)

// Accounts are the people who have signed in with GitHub, and their access to repositories.
type Accounts struct{ db *database }

// Account is a person who has signed in with GitHub.
type Account struct {
	run.User
	// SealedToken is opaque here.
	SealedToken []byte
	// OpensPulls is set when they have chosen to be the author of the pull requests that they ask for.
	OpensPulls bool
	// Checked is when their grants were read from GitHub.
	Checked time.Time
}

// Grant is a person's access to a repository.
type Grant struct {
	Repo     run.Repo
	CanWrite bool
}

// Account returns one account.
func (s Accounts) Account(ctx context.Context, userID int64) (Account, error) {
	scan := into(func(a *Account) []any {
		return []any{&a.ID, &a.Login, &a.SealedToken, &a.OpensPulls, timeColumn{&a.Checked}}
	})
	return first(all(ctx, s.db.reads, scan,
		`SELECT user_id, login, sealed_token, opens_pulls, checked_at FROM accounts WHERE user_id = $1`, userID))
}

// SaveAccount adds an account, or gives it a new login and token, which ends any claim to renew the old one.
func (s Accounts) SaveAccount(ctx context.Context, user run.User, sealedToken []byte) error {
	return s.db.exec(ctx, `INSERT INTO accounts (user_id, login, sealed_token) VALUES ($1, $2, $3)
		ON CONFLICT (user_id) DO UPDATE SET login = excluded.login, sealed_token = excluded.sealed_token, renewing_until = 0`,
		user.ID, user.Login, sealedToken)
}

// ClaimRenewal makes the caller the only one to renew the account's token, until a time.
// It reports false while someone else is, or once that token has been replaced.
func (s Accounts) ClaimRenewal(ctx context.Context, a Account, until time.Time) (bool, error) {
	claimed, err := all(ctx, s.db.writes, column[int64], `UPDATE accounts SET renewing_until = $3
		WHERE user_id = $1 AND sealed_token = $2 AND renewing_until <= $4 RETURNING user_id`, a.ID, a.SealedToken, millis(until), now())
	return len(claimed) > 0, err
}

// AbandonRenewal gives up a claim that brought no new token.
func (s Accounts) AbandonRenewal(ctx context.Context, a Account) error {
	return s.db.exec(ctx, `UPDATE accounts SET renewing_until = 0 WHERE user_id = $1 AND sealed_token = $2`, a.ID, a.SealedToken)
}

// SetOpensPulls stores [Account.OpensPulls].
func (s Accounts) SetOpensPulls(ctx context.Context, userID int64, opens bool) error {
	return s.db.exec(ctx, `UPDATE accounts SET opens_pulls = $2 WHERE user_id = $1`, userID, opens)
}

// SetGrants replaces a person's grants. It writes only those that differ, since thousands may be read again every few minutes.
func (s Accounts) SetGrants(ctx context.Context, userID int64, grants []Grant) error {
	return s.db.write(ctx, func(tx *txn) {
		// This also locks the account, so that two checks cannot mix their grants.
		tx.exec(`UPDATE accounts SET checked_at = $2 WHERE user_id = $1`, userID, now())
		lost, gained := lo.Difference(allIn(tx, scanGrant, selectGrants, userID), grants)
		for _, g := range lost {
			tx.exec(`DELETE FROM grants WHERE user_id = $1 AND repo_id = $2`, userID, g.Repo.ID)
		}
		for _, g := range gained {
			tx.exec(`INSERT INTO grants (user_id, repo_id, repo_owner, repo_name, installation_id, can_write)
				VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`,
				userID, g.Repo.ID, g.Repo.Owner, g.Repo.Name, g.Repo.InstallationID, g.CanWrite)
		}
	})
}

const selectGrants = `SELECT repo_id, repo_owner, repo_name, installation_id, can_write FROM grants WHERE user_id = $1 `

var scanGrant = into(func(g *Grant) []any {
	return []any{&g.Repo.ID, &g.Repo.Owner, &g.Repo.Name, &g.Repo.InstallationID, &g.CanWrite}
})

// Grants returns a person's grants, by repository name.
func (s Accounts) Grants(ctx context.Context, userID int64) ([]Grant, error) {
	return all(ctx, s.db.reads, scanGrant, selectGrants+`ORDER BY repo_owner, repo_name`, userID)
}

// Sessions are the browsers that have signed in to the dashboard.
type Sessions struct{ db *database }

// Add stores a session under the digest of its cookie, and drops those that have expired.
// A userID of zero is the operator.
func (s Sessions) Add(ctx context.Context, digest string, userID int64, expires time.Time) error {
	return s.db.write(ctx, func(tx *txn) {
		tx.exec(`DELETE FROM sessions WHERE expires_at < $1`, now())
		tx.exec(`INSERT INTO sessions (digest, user_id, expires_at) VALUES ($1, $2, $3)`,
			digest, sql.Null[int64]{V: userID, Valid: userID != 0}, millis(expires))
	})
}

// User returns the user of a session that has not expired.
func (s Sessions) User(ctx context.Context, digest string) (userID int64, err error) {
	return one[int64](ctx, s.db.reads, `SELECT COALESCE(user_id, 0) FROM sessions WHERE digest = $1 AND expires_at > $2`, digest, now())
}

// Drop ends a session.
func (s Sessions) Drop(ctx context.Context, digest string) error {
	return s.db.exec(ctx, `DELETE FROM sessions WHERE digest = $1`, digest)
}

// DropAllOf ends all of a person's sessions.
func (s Sessions) DropAllOf(ctx context.Context, userID int64) error {
	return s.db.exec(ctx, `DELETE FROM sessions WHERE user_id = $1`, userID)
}
