package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"
)

// renewEarly leaves a token enough life for a slow push.
const renewEarly = 5 * time.Minute

type tokenSource interface {
	get(ctx context.Context, renew bool) (*token, error)
}

type token struct {
	value           string
	minted, expires time.Time
	// permissions is nil when they are unknown, as for a personal token.
	permissions map[string]string
	accepted    atomic.Bool
}

func (t *token) renewable() bool { return !t.minted.IsZero() }

func (t *token) mayBeUnknown(tokenPropagation time.Duration) bool {
	return !t.accepted.Load() && time.Since(t.minted) < tokenPropagation
}

// fixedToken is a personal token, or none.
type fixedToken string

func (f fixedToken) get(context.Context, bool) (*token, error) { return &token{value: string(f)}, nil }

// tokenScope names what a token opens: one repository, by id or else by name.
type tokenScope struct {
	installationID int64
	repoID         int64
	repoName       string
}

// installationTokens keeps the current token for one scope. It does the work of ghinstallation.Transport,
// which cannot renew on demand and fails to read the reply for a repository with custom properties.
type installationTokens struct {
	app   *App
	scope tokenScope
	// lock is a mutex whose waiters can give up.
	lock    chan struct{}
	current *token
	// notCoveredAt is when the latest token was asked for, if GitHub said that the installation lacks the repository.
	notCoveredAt atomic.Pointer[time.Time]
}

func (s *installationTokens) get(ctx context.Context, renew bool) (*token, error) {
	asked := time.Now()
	select {
	case s.lock <- struct{}{}:
		defer func() { <-s.lock }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if t := s.current; t != nil && (t.minted.After(asked) || !renew && time.Until(t.expires) > renewEarly) {
		return t, nil
	}
	var err error
	if s.current, err = s.mint(ctx); Status(err) == http.StatusUnprocessableEntity {
		s.notCoveredAt.Store(&asked)
	} else {
		s.notCoveredAt.Store(nil)
	}
	return s.current, err
}

// mint asks for no particular permissions, since naming one that the installation lacks fails the request.
func (s *installationTokens) mint(ctx context.Context) (*token, error) {
	var scope struct {
		IDs   []int64  `json:"repository_ids,omitempty"`
		Names []string `json:"repositories,omitempty"`
	}
	if s.scope.repoID != 0 {
		scope.IDs = []int64{s.scope.repoID}
	} else {
		scope.Names = []string{s.scope.repoName}
	}
	req := post(accessTokensPath(s.scope.installationID), scope)
	req.repeatable = true

	minted, err := callAsApp[mintedToken](ctx, s.app, req)
	if e, ok := errors.AsType[*Error](err); ok && !IsTransient(e) && e.Status != http.StatusUnauthorized {
		e.kind = ErrNoAccess
	}
	if err != nil {
		return nil, fmt.Errorf("getting a token: %w", err)
	}
	return &token{value: minted.Token, minted: time.Now(), expires: minted.ExpiresAt, permissions: minted.Permissions}, nil
}

type mintedToken struct {
	Token       string            `json:"token"`
	ExpiresAt   time.Time         `json:"expires_at"`
	Permissions map[string]string `json:"permissions"`
}

func accessTokensPath(id int64) string { return fmt.Sprintf("app/installations/%d/access_tokens", id) }

type guardKey struct{}

// Guarded has check asked at the last moment before each request, and before git is given a token.
// An error from it is returned in place of the request.
func Guarded(ctx context.Context, check func(context.Context) error) context.Context {
	return context.WithValue(ctx, guardKey{}, check)
}

func (c *client) guardedToken(ctx context.Context, renew bool) (*token, error) {
	token, err := c.tokens.get(ctx, renew)
	if check, ok := ctx.Value(guardKey{}).(func(context.Context) error); ok && err == nil {
		err = check(ctx)
	}
	return token, err
}
