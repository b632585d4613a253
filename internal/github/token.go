package github

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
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
	// readOnly lets it read the repository's contents, and no more.
	readOnly bool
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

// mint usually asks for no particular permissions, since naming one that the installation lacks fails the request.
func (s *installationTokens) mint(ctx context.Context) (*token, error) {
	var scope struct {
		IDs         []int64           `json:"repository_ids,omitempty"`
		Names       []string          `json:"repositories,omitempty"`
		Permissions map[string]string `json:"permissions,omitempty"`
	}
	if s.scope.readOnly {
		scope.Permissions = map[string]string{"contents": "read"}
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

// LackingPermissions lists the wanted permissions that are granted at a lower level or not at all, as "name (level)".
func LackingPermissions(wanted, granted map[string]string) (missing []string) {
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if !allows(granted[name], wanted[name]) {
			missing = append(missing, fmt.Sprintf("%s (%s)", name, wanted[name]))
		}
	}
	return missing
}

// lackingToPublish names the write permissions that publishing a change takes, and that are not granted.
func lackingToPublish(granted map[string]string) []string {
	needed := []string{"contents", "issues", "pull_requests", "checks"}
	return slices.DeleteFunc(needed, func(name string) bool { return allows(granted[name], "write") })
}

// allows reports whether one level of a permission includes another.
func allows(granted, wanted string) bool {
	levels := []string{"read", "write", "admin"}
	return slices.Index(levels, granted) >= slices.Index(levels, wanted)
}

// CheckInstallation has an installation issue a token, which it discards,
// and names the write permissions that agentfix needs and the token lacked.
func (a *App) CheckInstallation(ctx context.Context, id int64) (missing []string, err error) {
	minted, err := callAsApp[mintedToken](ctx, a, post(accessTokensPath(id), struct{}{}))
	if err != nil {
		return nil, err
	}
	return lackingToPublish(minted.Permissions), nil
}

// MissingPermissions names, as app.yml spells them, the write permissions that the installation lacks.
// A personal token does not tell, so it lacks none.
func (r *Repo) MissingPermissions(ctx context.Context) (missing []string, err error) {
	// A token keeps the permissions that it was made with, and more may have been granted since.
	for _, renew := range []bool{false, true} {
		token, err := r.client.tokens.get(ctx, renew)
		if err != nil || len(token.permissions) == 0 {
			return nil, err
		}
		if missing = lackingToPublish(token.permissions); len(missing) == 0 {
			return nil, nil
		}
	}
	return missing, nil
}
