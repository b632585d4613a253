package repository

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/agentfix/agentfix/internal/github"
)

// DependencyToken returns a token that reads the repository "owner/name".
type DependencyToken = func(ctx context.Context, repository string, renew bool) (string, error)

// DependencyTokens returns the source of tokens for the repository's private dependencies. It is nil if the
// operator lists none, or the repository is public now: what a sandbox reads can end up in a pull request.
func (c *Client) DependencyTokens(ctx context.Context) (DependencyToken, error) {
	if len(c.connector.Settings.Sandbox.PrivateDependencies) == 0 {
		return nil, nil
	}
	live, err := c.GitHub.Get(ctx)
	if err != nil {
		return nil, fmt.Errorf("asking whether the repository is private: %w", err)
	}
	if !live.Private {
		return nil, nil
	}
	var mu sync.Mutex
	readers := map[string]*github.Repo{}
	reader := func(ctx context.Context, repository string) (*github.Repo, error) {
		mu.Lock()
		defer mu.Unlock()
		if readers[repository] == nil {
			owner, name, _ := strings.Cut(repository, "/")
			installation, err := c.connector.App.InstallationID(ctx, owner, name)
			if err != nil {
				return nil, err
			}
			readers[repository] = c.connector.App.ReadOnlyRepo(installation, owner, name)
		}
		return readers[repository], nil
	}
	return func(ctx context.Context, repository string, renew bool) (string, error) {
		api, err := reader(ctx, repository)
		if err != nil {
			return "", err
		}
		return api.Token(ctx, renew)
	}, nil
}
