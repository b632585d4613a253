// Package account keeps the people who have signed in with GitHub: their tokens, and what they may see.
//
// A token is stored only in encrypted form, under a key derived from the App's client secret,
// which the database does not hold. What a person may see is never older than [Freshness].
package account

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"errors"
	"net/http"
	"strconv"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/sync/singleflight"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/run"
	"github.com/agentfix/agentfix/internal/store"
)

// Freshness is how long GitHub's answer about a person's access is relied on.
const Freshness = 5 * time.Minute

// Keeper reads and writes accounts. It is safe for concurrent use.
// Where a person has to sign in again, its errors are [github.ErrSignedOut].
type Keeper struct {
	settings config.GitHub
	db       store.Accounts
	aead     cipher.AEAD
	checking singleflight.Group
}

// New returns the Keeper of the accounts in db.
func New(settings config.GitHub, db *store.Store) *Keeper {
	// GitHub makes the secret at random, so it needs no stretching.
	key := sha256.Sum256([]byte("agentfix account tokens\x00" + settings.ClientSecret))
	block, _ := aes.NewCipher(key[:]) // both fail only for a key of another size or kind
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return &Keeper{settings: settings, db: db.Accounts, aead: aead}
}

// Admit stores the account behind a token that a sign-in has just produced.
func (k *Keeper) Admit(ctx context.Context, token *oauth2.Token) (userID int64, err error) {
	user, err := github.NewPerson(k.settings, token.AccessToken).User(ctx)
	if err != nil {
		return 0, err
	}
	if err := k.save(ctx, run.User{ID: user.ID, Login: user.Login}, token); err != nil {
		return 0, err
	}
	return user.ID, k.Check(ctx, user.ID)
}

// Current returns an account whose grants are fresh.
func (k *Keeper) Current(ctx context.Context, userID int64) (store.Account, error) {
	account, _, err := k.load(ctx, userID)
	if err == nil && time.Since(account.Checked) > Freshness {
		err = k.Check(ctx, userID)
	}
	return account, err
}

// Check reads a person's grants from GitHub now.
func (k *Keeper) Check(ctx context.Context, userID int64) error {
	ctx = context.WithoutCancel(ctx) // other requests may be waiting for this answer
	_, err, _ := k.checking.Do(strconv.FormatInt(userID, 10), func() (any, error) {
		shared, err := k.sharedRepositories(ctx, userID)
		if err != nil {
			return nil, err
		}
		grants := make([]store.Grant, len(shared))
		for i, r := range shared {
			repo := run.Repo{ID: r.ID, Owner: r.Owner.Login, Name: r.Name, InstallationID: r.InstallationID}
			grants[i] = store.Grant{Repo: repo, CanWrite: r.Permissions.Push}
		}
		return nil, k.db.SetGrants(ctx, userID, grants)
	})
	return err
}

// sharedRepositories treats a refusal as the end of a sign-in only if the token was not renewed, or did not expire, while in use.
func (k *Keeper) sharedRepositories(ctx context.Context, userID int64) ([]github.SharedRepository, error) {
	for refused := ""; ; {
		token, err := k.Token(ctx, userID)
		if err != nil {
			return nil, err
		}
		if token == refused {
			return nil, github.ErrSignedOut
		}
		shared, err := github.NewPerson(k.settings, token).Repositories(ctx)
		if !errors.Is(err, github.ErrSignedOut) && github.Status(err) != http.StatusUnauthorized {
			return shared, err
		}
		refused = token
	}
}
