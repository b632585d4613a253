package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/oauth2"

	"github.com/agentfix/agentfix/config"
)

// ErrSignedOut means that GitHub no longer accepts a person's code or token, and they have to sign in again.
var ErrSignedOut = errors.New("GitHub no longer accepts this sign-in")

// SignIn is GitHub's web flow, which gets the App a token that acts as a person.
type SignIn struct{ config oauth2.Config }

// NewSignIn returns the flow that sends people back to callbackURL.
func NewSignIn(settings config.GitHub, callbackURL string) SignIn {
	root := strings.TrimRight(settings.ServerURL, "/") + "/login/oauth/"
	return SignIn{oauth2.Config{
		ClientID: settings.ClientID, ClientSecret: settings.ClientSecret, RedirectURL: callbackURL,
		Endpoint: oauth2.Endpoint{AuthURL: root + "authorize", TokenURL: root + "access_token", AuthStyle: oauth2.AuthStyleInParams},
	}}
}

// URL is where a person goes to agree. The code that they bring back is of no use without the verifier.
func (s SignIn) URL(state, verifier string) string {
	return s.config.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier))
}

// Exchange spends a code.
func (s SignIn) Exchange(ctx context.Context, code, verifier string) (*oauth2.Token, error) {
	ctx, cancel := context.WithTimeout(ctx, defaultTiming.timeout)
	defer cancel()
	return classifyOAuthError(s.config.Exchange(ctx, code, oauth2.VerifierOption(verifier)))
}

// Renew spends a token's refresh token. GitHub then refuses both of the old ones.
func (s SignIn) Renew(ctx context.Context, old *oauth2.Token) (*oauth2.Token, error) {
	ctx, cancel := context.WithTimeout(ctx, defaultTiming.timeout)
	defer cancel()
	return classifyOAuthError(s.config.TokenSource(ctx, &oauth2.Token{RefreshToken: old.RefreshToken}).Token())
}

// classifyOAuthError tells GitHub's refusals, which come with status 200, from its outages.
func classifyOAuthError(token *oauth2.Token, err error) (*oauth2.Token, error) {
	const request = "POST login/oauth/access_token"
	refusal, answered := errors.AsType[*oauth2.RetrieveError](err)
	switch {
	case err == nil:
		return token, nil
	case !answered:
		return nil, networkError(request, err)
	case refusal.ErrorCode != "":
		return nil, fmt.Errorf("%w: %s", ErrSignedOut, refusal.ErrorCode)
	default:
		status := refusal.Response.StatusCode
		return nil, &Error{Request: request, Status: status, Message: http.StatusText(status)}
	}
}

// Person is a client that acts with the token of someone who has signed in.
type Person struct{ client *client }

// NewPerson returns the client for a token from [SignIn].
func NewPerson(settings config.GitHub, token string) Person {
	return Person{newClient(settings, transportFunc(sendWithToken), fixedToken(token), defaultTiming)}
}

// SharedRepository is one that both a person and the App have been given access to.
type SharedRepository struct {
	Repository
	InstallationID int64
}

// User says whose token it is.
func (p Person) User(ctx context.Context) (User, error) {
	return call[User](ctx, p.client, read("user"))
}

// Repositories lists what the person shares with the App. For a revoked token the error is [ErrSignedOut].
func (p Person) Repositories(ctx context.Context) ([]SharedRepository, error) {
	type installations struct {
		Installations []Installation `json:"installations"`
	}
	type repositories struct {
		Repositories []SharedRepository `json:"repositories"`
	}
	installed, err := listPages(ctx, p.client, "user/installations", nil,
		func(page installations) ([]Installation, bool) { return page.Installations, true })
	if Status(err) == http.StatusUnauthorized {
		return nil, ErrSignedOut
	}
	if err != nil {
		return nil, err
	}
	var shared []SharedRepository
	for _, installation := range installed {
		repos, err := listPages(ctx, p.client, fmt.Sprintf("user/installations/%d/repositories", installation.ID), nil,
			func(page repositories) ([]SharedRepository, bool) { return page.Repositories, true })
		// One that is suspended, or wants a single sign-on first, does not hide the others.
		closed := IsNotFound(err) || Status(err) == http.StatusForbidden && !IsTransient(err)
		if err != nil && !closed {
			return nil, err
		}
		for _, repo := range repos {
			repo.InstallationID = installation.ID
			shared = append(shared, repo)
		}
	}
	return shared, nil
}
