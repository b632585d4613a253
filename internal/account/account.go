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
	"strconv"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/sync/singleflight"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/store"
)

// Freshness is how long GitHub's word on a person's access is relied on.
const Freshness = 5 * time.Minute

// Keeper reads and writes accounts. It is safe for concurrent use.
// Where a person has to sign in again, its errors are [github.ErrSignedOut].
type Keeper struct {
	settings config.GitHub
	db       *store.Store
	seal     cipher.AEAD
	checking singleflight.Group
}

// New returns the Keeper of the accounts in db.
func New(settings config.GitHub, db *store.Store) *Keeper {
	// GitHub makes the secret at random, so it needs no stretching.
	key := sha256.Sum256([]byte("agentfix account tokens\x00" + settings.ClientSecret))
	block, _ := aes.NewCipher(key[:]) // both fail only for a key of another size or kind
	seal, _ := cipher.NewGCMWithRandomNonce(block)
	return &Keeper{settings: settings, db: db, seal: seal}
}

// Admit stores the account behind a token that a sign-in has just produced.
func (k *Keeper) Admit(ctx context.Context, token *oauth2.Token) (userID int64, err error) {
	user, err := github.NewPerson(k.settings, token.AccessToken).User(ctx)
	if err != nil {
		return 0, err
	}
	if err := k.save(ctx, store.User{ID: user.ID, Login: user.Login}, token); err != nil {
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
		token, err := k.Token(ctx, userID)
		if err != nil {
			return nil, err
		}
		shared, err := github.NewPerson(k.settings, token).Repositories(ctx)
		if err != nil {
			return nil, err
		}
		grants := make([]store.Grant, len(shared))
		for i, r := range shared {
			repo := store.Repo{ID: r.ID, Owner: r.Owner.Login, Name: r.Name, InstallationID: r.InstallationID}
			grants[i] = store.Grant{Repo: repo, CanWrite: r.Permissions.Push}
		}
		return nil, k.db.SetGrants(ctx, userID, grants)
	})
	return err
}

// Token returns a person's token, renewed if it has expired.
func (k *Keeper) Token(ctx context.Context, userID int64) (string, error) {
	account, token, err := k.load(ctx, userID)
	if err != nil {
		return "", err
	}
	if token.Valid() {
		return token.AccessToken, nil
	}
	// Once GitHub has spent the old token, the new one must be stored.
	ctx = context.WithoutCancel(ctx)
	renewed, err := github.NewSignIn(k.settings, "").Renew(ctx, token)
	if err == nil {
		return renewed.AccessToken, k.save(ctx, account.User, renewed)
	}
	// Another process may have renewed it first.
	if _, theirs, loadErr := k.load(ctx, userID); loadErr == nil && theirs.Valid() {
		return theirs.AccessToken, nil
	}
	return "", err
}

func (k *Keeper) save(ctx context.Context, user store.User, token *oauth2.Token) error {
	plain, err := json.Marshal(token)
	if err != nil {
		return err
	}
	return k.db.SaveAccount(ctx, user, k.seal.Seal(nil, nil, plain, owner(user.ID)))
}

func (k *Keeper) load(ctx context.Context, userID int64) (account store.Account, token *oauth2.Token, err error) {
	if account, err = k.db.Account(ctx, userID); errors.Is(err, store.ErrNotFound) {
		return account, nil, github.ErrSignedOut
	} else if err != nil {
		return account, nil, err
	}
	plain, err := k.seal.Open(nil, nil, account.SealedToken, owner(userID))
	if err != nil {
		return account, nil, fmt.Errorf("%w: the client secret has changed", github.ErrSignedOut)
	}
	err = json.Unmarshal(plain, &token)
	return account, token, err
}

// owner binds a sealed token to its row.
func owner(userID int64) []byte { return strconv.AppendInt(nil, userID, 10) }
