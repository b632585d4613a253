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
	"encoding/json"
	"errors"
	"fmt"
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

const (
	// renewalTime outlasts the call to GitHub. After it, a process that died while renewing holds nobody up.
	renewalTime = 45 * time.Second
	renewalPoll = 50 * time.Millisecond
)

// Token returns a person's token, renewed if it has expired.
// GitHub renews each token once, so one caller among all processes asks, and the others wait for its answer.
func (k *Keeper) Token(ctx context.Context, userID int64) (string, error) {
	for {
		account, token, err := k.load(ctx, userID)
		if err != nil {
			return "", err
		}
		if token.Valid() {
			return token.AccessToken, nil
		}
		if renewed, err := k.renew(context.WithoutCancel(ctx), account, token); renewed != "" || err != nil {
			return renewed, err
		}
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-time.After(renewalPoll):
		}
	}
}

// renew returns nothing if the renewal is someone else's. It must not be interrupted, or the new token would be lost.
func (k *Keeper) renew(ctx context.Context, account store.Account, old *oauth2.Token) (string, error) {
	if claimed, err := k.db.ClaimRenewal(ctx, account, time.Now().Add(renewalTime)); !claimed || err != nil {
		return "", err
	}
	renewed, err := github.NewSignIn(k.settings, "").Renew(ctx, old)
	if err != nil {
		return "", errors.Join(err, k.db.AbandonRenewal(ctx, account))
	}
	return renewed.AccessToken, k.save(ctx, account.User, renewed)
}

func (k *Keeper) save(ctx context.Context, user run.User, token *oauth2.Token) error {
	plain, err := json.Marshal(token)
	if err != nil {
		return err
	}
	return k.db.SaveAccount(ctx, user, k.aead.Seal(nil, nil, plain, associatedData(user.ID)))
}

func (k *Keeper) load(ctx context.Context, userID int64) (account store.Account, token *oauth2.Token, err error) {
	if account, err = k.db.Account(ctx, userID); errors.Is(err, store.ErrNotFound) {
		return account, nil, github.ErrSignedOut
	} else if err != nil {
		return account, nil, err
	}
	plain, err := k.aead.Open(nil, nil, account.SealedToken, associatedData(userID))
	if err != nil {
		return account, nil, fmt.Errorf("%w: the client secret has changed", github.ErrSignedOut)
	}
	err = json.Unmarshal(plain, &token)
	return account, token, err
}

// associatedData binds a sealed token to its row.
func associatedData(userID int64) []byte { return strconv.AppendInt(nil, userID, 10) }
