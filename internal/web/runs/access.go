package runs

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/run"
	"github.com/agentfix/agentfix/internal/store"
)

// target is a repository in which the viewer may start work.
type target struct {
	run.Repo
	private bool
}

func (s *Service) resolve(ctx context.Context, v store.Viewer, w wanted) (target, error) {
	// A person learns nothing of a repository that is not theirs, not even that it exists.
	if !v.Operator {
		grants, err := s.db.Grants(ctx, v.ID)
		if err != nil {
			return target{}, err
		}
		if !slices.ContainsFunc(grants, func(g store.Grant) bool { return g.CanWrite && strings.EqualFold(g.Repo.FullName(), w.name) }) {
			return target{}, refuse(http.StatusForbidden, w.field, "You have no write access to a repository named %s that has the App.", w.name)
		}
	}
	owner, name, _ := strings.Cut(w.name, "/")
	var repo github.Repository
	installation, err := s.app.InstallationID(ctx, owner, name)
	if err == nil {
		repo, err = s.app.Repo(installation, 0, owner, name).Get(ctx)
	}
	if github.IsNotFound(err) || errors.Is(err, github.ErrNoAccess) {
		return target{}, refuse(http.StatusUnprocessableEntity, w.field, "The App is not installed on a repository named %s, or is suspended there.", w.name)
	}
	if err != nil {
		return target{}, err
	}
	t := target{run.Repo{ID: repo.ID, Owner: repo.Owner.Login, Name: repo.Name, InstallationID: installation}, repo.Private}
	return t, s.mayAsk(ctx, v, t.Repo, w.field)
}

// mayAsk checks that the viewer may spend money on the repository.
func (s *Service) mayAsk(ctx context.Context, v store.Viewer, repo run.Repo, field string) error {
	app, err := s.app.Info(ctx)
	if err != nil {
		return err
	}
	access := run.Access{Served: s.server.Serves(app.Owner.Login, repo.Owner, repo.Name)}
	if access.Served {
		if access.CanWrite, err = s.canWriteNow(ctx, v, repo); err != nil {
			return err
		}
	}
	switch access.Check() {
	case run.RefuseOwner:
		return refuse(http.StatusForbidden, field, "This server does not work on %s. Its operator can add it to AGENTFIX_ALLOWED_OWNERS.", repo.FullName())
	case run.RefuseSender:
		return needsWriteAccess(repo)
	default:
		return nil
	}
}

func needsWriteAccess(repo run.Repo) error {
	return refuse(http.StatusForbidden, "", "This takes write access to %s.", repo.FullName())
}

// canWriteNow asks GitHub too, since a grant may be minutes old.
func (s *Service) canWriteNow(ctx context.Context, v store.Viewer, repo run.Repo) (bool, error) {
	writes, err := s.CanWrite(ctx, v, repo.ID)
	if writes && !v.Operator {
		return s.client(repo).CanWrite(ctx, v.Login)
	}
	return writes, err
}

// CanWrite reports whether the viewer's grants let them act in a repository.
func (s *Service) CanWrite(ctx context.Context, v store.Viewer, repoID int64) (bool, error) {
	if v.Operator {
		return true, nil
	}
	grants, err := s.db.Grants(ctx, v.ID)
	return slices.ContainsFunc(grants, func(g store.Grant) bool { return g.CanWrite && g.Repo.ID == repoID }), err
}
