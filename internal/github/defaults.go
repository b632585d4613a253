package github

import (
	"context"
	"io/fs"
	"net/http"
	"strings"

	"github.com/agentfix/agentfix/config"
)

// defaultsRepo is where an account keeps what all its repositories share.
const defaultsRepo = ".github"

// OrganisationDefaults reads the configuration that a repository inherits from its owner's .github repository,
// with a token for that one alone. It is empty where there is none, or the App is not installed there.
func (a *App) OrganisationDefaults(ctx context.Context, installationID int64, owner, name string) (config.Inherited, error) {
	if strings.EqualFold(name, defaultsRepo) {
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
