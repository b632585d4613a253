// Package installs follows what happens to whole repositories: it creates the label in those that
// the App gains, follows those that move, and stops the work and deletes the data of those that it loses.
package installs

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/rs/zerolog"
	"github.com/samber/lo"

	"github.com/agentfix/agentfix/internal/command"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/report"
	"github.com/agentfix/agentfix/internal/repository"
	"github.com/agentfix/agentfix/internal/run"
	"github.com/agentfix/agentfix/internal/store"
	"github.com/agentfix/agentfix/internal/workspace"
)

const (
	// purgeWindow is how long a worker may be down and still delete its copies of a lost repository.
	purgeWindow = 30 * 24 * time.Hour
	// purgeTimeout is how long a removal waits for files that are in use, before it leaves them to the janitor.
	purgeTimeout = time.Minute
)

// Store knows which repositories have been worked on.
type Store interface {
	ReposOf(ctx context.Context, installationID int64) ([]run.Repo, error)
	MirroredOnly(ctx context.Context, installationID int64) ([]run.Repo, error)
	HasRuns(ctx context.Context, repoID int64) (bool, error)
	OpenTurnsOf(ctx context.Context, requestID string) ([]string, error)
	Purge(ctx context.Context, since time.Time) (repoIDs []int64, turnIDs []string, err error)
}

// Handler carries out the requests that are about an installation.
type Handler struct {
	*repository.Connector
	Store Store
	// UpdateQueued ends a stopped turn without waiting for a free worker.
	UpdateQueued func(ctx context.Context, turnID string) error
}

// Handle finishes the request, or returns how long it has to wait.
func (h Handler) Handle(ctx context.Context, lease *store.Lease, r run.Request) (time.Duration, error) {
	if slices.ContainsFunc(r.Repos, func(repo run.Repo) bool { return github.HoldsDefaults(repo.Name) }) {
		if err := h.RecheckDefaults(ctx, r.Repo.InstallationID); err != nil {
			return 0, err
		}
	}
	app, err := h.App.Info(ctx)
	switch {
	case err != nil:
		return 0, err
	case r.Trigger == run.Installed:
		r.Repos = slices.DeleteFunc(r.Repos, func(repo run.Repo) bool { return !h.Settings.Server.Serves(app.Owner.Login, repo.Owner, repo.Name) })
		return h.createLabels(ctx, lease, r)
	case r.Trigger == run.Moved:
		return h.followMove(ctx, lease, r, app.Owner.Login)
	default:
		return h.remove(ctx, lease, r)
	}
}

// followMove asks GitHub for the repository's name, since events come in any order.
func (h Handler) followMove(ctx context.Context, lease *store.Lease, r run.Request, appOwner string) (time.Duration, error) {
	repo := r.Repo
	now, err := h.API(repo).Get(ctx)
	switch {
	case r.Intent == run.Stop, err == nil && !h.Settings.Server.Serves(appOwner, now.Owner.Login, now.Name):
		return h.remove(ctx, lease, r)
	case repository.IsRefusal(err):
		return 0, lease.Finish(ctx) // it has moved on again, and another event says where
	case err != nil:
		return 0, err
	}
	repo.Owner, repo.Name = now.Owner.Login, now.Name
	if err := lease.MoveRepo(ctx, repo); err != nil {
		return 0, err
	}
	return 0, lease.Finish(ctx)
}

// remove cancels the work in repositories that are no longer ours to serve, and then deletes what is kept of them.
func (h Handler) remove(ctx context.Context, lease *store.Lease, r run.Request) (wait time.Duration, err error) {
	if r.Intent != run.Stop {
		if r.Repos, err = h.lost(ctx, r); err != nil {
			return 0, err
		}
		if err := lease.Remove(ctx, r); err != nil {
			return 0, err
		}
	}
	stopped, err := h.Store.OpenTurnsOf(ctx, r.ID)
	if err != nil {
		return 0, err
	}
	for _, turnID := range stopped {
		if err := h.UpdateQueued(ctx, turnID); err != nil {
			return 0, err
		}
	}
	age := time.Since(r.Received)
	if len(stopped) > 0 {
		return run.RequestBackoff(age), nil
	}
	if inUse, err := h.Purge(ctx); err != nil || inUse && age < purgeTimeout {
		return run.RequestBackoff(age), err
	}
	return 0, lease.Finish(ctx)
}

// lost lists the repositories to remove. A transfer also shows as a removal, so one that
// another installation now covers is left out. The transfer's own event says who owns it.
func (h Handler) lost(ctx context.Context, r run.Request) (lost []run.Repo, err error) {
	if r.Trigger == run.Uninstalled {
		known, err := h.Store.ReposOf(ctx, r.Repo.InstallationID)
		mirrored, mirroredErr := h.Store.MirroredOnly(ctx, r.Repo.InstallationID)
		repos := slices.Concat(known, r.Repos, mirrored)
		slices.SortFunc(repos, func(a, b run.Repo) int { return cmp.Compare(a.ID, b.ID) })
		return slices.CompactFunc(repos, func(a, b run.Repo) bool { return a.ID == b.ID }), errors.Join(err, mirroredErr)
	}
	for _, repo := range r.Repos {
		worked, err := h.Store.HasRuns(ctx, repo.ID)
		moved := false
		if worked && r.Trigger == run.Removed {
			moved, err = h.HasMoved(ctx, repo)
		}
		if err != nil {
			return nil, err
		}
		if !moved {
			lost = append(lost, repo)
		}
	}
	return lost, nil
}

// Purge deletes this machine's mirrors, caches and patch files of the repositories that the App has lost.
func (h Handler) Purge(ctx context.Context) (inUse bool, err error) {
	repoIDs, turnIDs, err := h.Store.Purge(ctx, time.Now().Add(-purgeWindow))
	if err != nil {
		return false, err
	}
	for _, id := range turnIDs {
		if err := os.Remove(filepath.Join(h.Settings.DataDir, report.PatchFile(id))); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false, err
		}
	}
	return workspace.Purge(h.Settings.DataDir, lo.Map(repoIDs, func(id int64, _ int) string { return repository.Key(id) }))
}

// GitHub lets an installation create 500 things an hour, and pull requests and comments need their share.
const (
	labelBatch = 5
	// The first labels come quickly, which for most installations is all of them.
	quickLabels = 100
	quickPause  = 5 * time.Second
	slowPause   = 90 * time.Second
)

var startLabel = github.NewLabel{Name: command.Label, Color: "4f46e5", Description: "Asks agentfix for a proven pull request"}

// createLabels gives the next few repositories the label, and returns the wait before the rest.
func (h Handler) createLabels(ctx context.Context, lease *store.Lease, r run.Request) (time.Duration, error) {
	for _, repo := range r.Repos[:min(len(r.Repos), labelBatch)] {
		switch err := h.API(repo).CreateLabel(github.Optional(ctx), startLabel); {
		case errors.Is(err, github.ErrNoAccess) && github.Status(err) != http.StatusUnprocessableEntity:
			return 0, lease.Finish(ctx) // it is the installation that is gone or suspended, not this one repository
		case github.RetryAfter(err) > 0:
			return github.RetryAfter(err), nil
		case repository.IsRefusal(err):
			zerolog.Ctx(ctx).Warn().Err(err).Str("repository", repo.FullName()).Msg("creating the label")
		case err != nil:
			return 0, err
		}
		r.Repos, r.Done = r.Repos[1:], r.Done+1
		if err := lease.SaveRequest(ctx, r); err != nil {
			return 0, err
		}
	}
	switch {
	case len(r.Repos) == 0:
		return 0, lease.Finish(ctx)
	case r.Done < quickLabels:
		return quickPause, nil
	default:
		return slowPause, nil
	}
}
