package github

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/config"
)

// Repo is a client for one repository. It is safe for concurrent use.
type Repo struct {
	Owner, Name string

	settings config.GitHub
	client   *client
}

// User is an account: a person's, a bot's or an organisation's. It is zero for a deleted one.
type User struct {
	ID    int64  `json:"id"`
	Login string `json:"login"`
	// Type is "User", "Bot" or "Organization".
	Type string `json:"type"`
}

// IsBot reports whether an App is behind the account.
func (u User) IsBot() bool { return u.Type == "Bot" }

// Repository is what GitHub says about a repository now, under its current name.
type Repository struct {
	ID            int64  `json:"id"`
	Owner         User   `json:"owner"`
	Name          string `json:"name"`
	FullName      string `json:"full_name"`
	DefaultBranch string `json:"default_branch"`
	Private       bool   `json:"private"`
	Archived      bool   `json:"archived"`
	URL           string `json:"html_url"`
	// Permissions are those of the person who asks.
	Permissions struct {
		Pull bool `json:"pull"`
		Push bool `json:"push"`
	} `json:"permissions"`
}

// ReadOnly reports whether a person asked who may not push. A token that is no person's shows no permission at all.
func (r Repository) ReadOnly() bool { return r.Permissions.Pull && !r.Permissions.Push }

// NewTokenRepo returns a client that acts with the personal token of the settings, or anonymously with none.
func NewTokenRepo(settings config.GitHub, owner, name string) *Repo {
	client := newClient(settings, newCachingTransport(newBoundedCache(maxCacheBytes)), fixedToken(settings.Token), defaultTiming)
	return &Repo{Owner: owner, Name: name, settings: settings, client: client}
}

// Token returns a token for git. Ask again at each use; renew discards one that GitHub has refused.
func (r *Repo) Token(ctx context.Context, renew bool) (string, error) {
	token, err := r.client.guardedToken(ctx, renew)
	if err != nil {
		return "", err
	}
	return token.value, nil
}

// GitURL is the repository's remote. It holds no credential.
func (r *Repo) GitURL() string {
	return strings.TrimRight(r.settings.ServerURL, "/") + "/" + url.PathEscape(r.Owner) + "/" + url.PathEscape(r.Name) + ".git"
}

// Get reads the repository, following a rename or a transfer.
func (r *Repo) Get(ctx context.Context) (Repository, error) {
	return call[Repository](ctx, r.client, read(r.path("")))
}

// CanWrite reports whether an account may push. It is false on any error, and for an unknown account.
func (r *Repo) CanWrite(ctx context.Context, login string) (bool, error) {
	if login == "" {
		return false, nil
	}
	access, err := call[struct {
		Permission string `json:"permission"`
	}](ctx, r.client, read(r.path("/collaborators/%s/permission", url.PathEscape(login))))
	if IsNotFound(err) {
		return false, nil
	}
	return err == nil && slices.Contains([]string{"admin", "maintain", "write"}, access.Permission), err
}

// User looks an account up by its login.
func (r *Repo) User(ctx context.Context, login string) (User, error) {
	return call[User](ctx, r.client, read("users/"+url.PathEscape(login)))
}

func (r *Repo) path(format string, args ...any) string {
	return repoPath(r.Owner, r.Name) + fmt.Sprintf(format, args...)
}

func repoPath(owner, name string) string {
	return "repos/" + url.PathEscape(owner) + "/" + url.PathEscape(name)
}
