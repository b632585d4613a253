package github

import (
	"context"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/agentfix/agentfix/config"
)

// defaultsRepo is where an account keeps what all its repositories share.
const defaultsRepo = ".github"

// HoldsDefaults reports whether a repository of this name is that one.
func HoldsDefaults(name string) bool { return strings.EqualFold(name, defaultsRepo) }

// DefaultsOutOfReach returns when the installation was last found not to cover a .github repository.
// It is zero if the last look found otherwise, or there has been none.
func (a *App) DefaultsOutOfReach(installationID int64) time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	if tokens, ok := a.tokens.Get(tokenScope{installationID: installationID, repoName: defaultsRepo}); ok {
		if since := tokens.notCoveredAt.Load(); since != nil {
			return *since
		}
	}
	return time.Time{}
}

// OrganisationDefaults reads the configuration that a repository inherits from its owner's .github repository,
// with a token for that one alone. It is empty where there is none, or the App is not installed there.
func (a *App) OrganisationDefaults(ctx context.Context, installationID int64, owner, name string) (config.Inherited, error) {
	if HoldsDefaults(name) {
		return config.Inherited{}, nil
	}
	repo := a.Repo(installationID, 0, owner, defaultsRepo)
	return config.ReadInherited(owner+"/"+defaultsRepo, func(path string) ([]byte, int, error) {
		req := read(repo.path("/contents/%s", path))
		req.oftenAbsent = true
		file, err := call[struct {
			Content []byte `json:"content"` // left out above 1 MB
			Size    int    `json:"size"`
		}](ctx, repo.client, req)
		switch {
		case IsNotFound(err):
			err = fs.ErrNotExist
		case Status(err)/100 == 4 && Status(err) != http.StatusUnauthorized && !IsTransient(err):
			err = fs.ErrPermission
		}
		return file.Content, file.Size, err
	})
}
