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

func (t *token) mayBeUnknown(spread time.Duration) bool {
	return !t.accepted.Load() && time.Since(t.minted) < spread
}

// fixedToken is a personal token, or none.
type fixedToken string

func (f fixedToken) get(context.Context, bool) (*token, error) { return &token{value: string(f)}, nil }

// grant names what a token opens: one repository, by id or else by name.
type grant struct {
	installationID int64
	repoID         int64
	repoName       string
}

// installationTokens keeps the current token of one grant. It does the work of ghinstallation.Transport,
// which cannot renew on demand and fails to read the reply for a repository with custom properties.
type installationTokens struct {
	app   *App
	grant grant
	// turn is a lock whose waiters can give up.
	turn    chan struct{}
	current *token
	// outOfReach is when the latest token was asked for, if GitHub said that the installation lacks the repository.
	outOfReach atomic.Pointer[time.Time]
}

func (s *installationTokens) get(ctx context.Context, renew bool) (*token, error) {
	asked := time.Now()
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if t := s.current; t != nil && (t.minted.After(asked) || !renew && time.Until(t.expires) > renewEarly) {
		return t, nil
	}
	var err error
	if s.current, err = s.mint(ctx); Status(err) == http.StatusUnprocessableEntity {
		s.outOfReach.Store(&asked)
	} else {
		s.outOfReach.Store(nil)
	}
	return s.current, err
}

// mint asks for no particular permissions, since naming one that the installation lacks fails the request.
func (s *installationTokens) mint(ctx context.Context) (*token, error) {
	var scope struct {
		IDs   []int64  `json:"repository_ids,omitempty"`
		Names []string `json:"repositories,omitempty"`
	}
	if s.grant.repoID != 0 {
		scope.IDs = []int64{s.grant.repoID}
	} else {
		scope.Names = []string{s.grant.repoName}
	}
	req := post(fmt.Sprintf("app/installations/%d/access_tokens", s.grant.installationID), scope)
	req.repeatable = true

	minted, err := callAsApp[struct {
		Token       string            `json:"token"`
		ExpiresAt   time.Time         `json:"expires_at"`
		Permissions map[string]string `json:"permissions"`
	}](ctx, s.app, req)
	if e, ok := errors.AsType[*Error](err); ok && !IsTransient(e) && e.Status != http.StatusUnauthorized {
		e.kind = ErrNoAccess
	}
	if err != nil {
		return nil, fmt.Errorf("getting a token: %w", err)
	}
	return &token{value: minted.Token, minted: time.Now(), expires: minted.ExpiresAt, permissions: minted.Permissions}, nil
}
