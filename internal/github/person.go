package github

import (
	"context"
	"fmt"
	"net/http"

	"github.com/agentfix/agentfix/config"
)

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
