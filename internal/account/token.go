package account

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/oauth2"

	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/run"
	"github.com/agentfix/agentfix/internal/store"
)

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
