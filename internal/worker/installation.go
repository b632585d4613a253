package worker

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/store"
	"github.com/agentfix/agentfix/internal/workspace"
)

const (
	// purgeWindow is how long a worker may be down and still delete its copies of a lost repository.
	purgeWindow = 30 * 24 * time.Hour
	// purgePatience is how long a removal waits for files that are in use, before it leaves them to the janitor.
	purgePatience = time.Minute
)

func aboutRepositories(r store.Request) bool {
	return slices.Contains([]store.Trigger{store.Installed, store.Moved, store.Removed, store.Uninstalled}, r.Trigger)
}

// followInstallation carries out a request about whole repositories, and returns how long it has to wait, if it has to.
func (w *Worker) followInstallation(ctx context.Context, lease *store.Lease, r store.Request) (time.Duration, error) {
	if err := w.noteDefaultsMoved(ctx, r); err != nil {
		return 0, err
	}
	app, err := w.App.Info(ctx)
	switch {
	case err != nil:
	case r.Trigger == store.Installed:
		err = w.createLabels(ctx, lease, r, app.Owner.Login)
	case r.Trigger == store.Moved:
		err = w.followMove(ctx, lease, r, app.Owner.Login)
	default:
		err = w.letGo(ctx, lease, r)
	}
	var later postponed
	switch age := time.Since(r.Received); {
	case errors.As(err, &later):
		return later.wait, nil
	case err == nil:
		return 0, nil
	case age < admitPatience:
		return max(min(age/4, longestWait), github.RetryAfter(err)), err
	}
	zerolog.Ctx(ctx).Error().Err(err).Msg("dropping an installation event")
	return 0, lease.Finish(ctx)
}

// followMove asks GitHub for the repository's name, since events come in any order.
func (w *Worker) followMove(ctx context.Context, lease *store.Lease, r store.Request, appOwner string) error {
	repo := r.Repo
	now, err := w.App.Repo(repo.InstallationID, repo.ID, repo.Owner, repo.Name).Get(ctx)
	switch {
	case r.Intent == store.Stop, err == nil && !w.Settings.Server.Serves(appOwner, now.Owner.Login, now.Name):
		return w.letGo(ctx, lease, r)
	case refusedForGood(err):
		return lease.Finish(ctx) // it has moved on again, and another event says where
	case err != nil:
		return err
	}
	repo.Owner, repo.Name = now.Owner.Login, now.Name
	if err := lease.MoveRepo(ctx, repo); err != nil {
		return err
	}
	return lease.Finish(ctx)
}

// letGo cancels the work in repositories that are no longer ours to serve, and then deletes what is kept of them.
func (w *Worker) letGo(ctx context.Context, lease *store.Lease, r store.Request) (err error) {
	if r.Intent != store.Stop {
		if r.Repos, err = w.lost(ctx, r); err != nil {
			return err
		}
		if err := lease.Remove(ctx, r); err != nil {
			return err
		}
	}
	stopped, err := w.Store.OpenTurnsOf(ctx, r.ID)
	if err != nil {
		return err
	}
	for _, turnID := range stopped {
		if err := w.tend(ctx, turnID, store.Stop); err != nil {
			return err
		}
	}
	age := time.Since(r.Received)
	again := postponed{max(soon, min(age/4, longestWait))}
	if len(stopped) > 0 {
		return again
	}
	if inUse, err := w.purge(ctx); err != nil || inUse && age < purgePatience {
		return cmp.Or[error](err, again)
	}
	return lease.Finish(ctx)
}

// lost lists the repositories to let go of. A transfer also shows as a removal, so one that
// another installation now covers is followed there. The transfer's own event says who owns it.
func (w *Worker) lost(ctx context.Context, r store.Request) (lost []store.Repo, err error) {
	if r.Trigger == store.Uninstalled {
		known, err := w.Store.ReposOf(ctx, r.Repo.InstallationID)
		mirrored, mirroredErr := w.Store.MirroredOnly(ctx, r.Repo.InstallationID)
		repos := slices.Concat(known, r.Repos, mirrored)
		slices.SortFunc(repos, func(a, b store.Repo) int { return cmp.Compare(a.ID, b.ID) })
		return slices.CompactFunc(repos, func(a, b store.Repo) bool { return a.ID == b.ID }), errors.Join(err, mirroredErr)
	}
	for _, repo := range r.Repos {
		worked, err := w.Store.HasRuns(ctx, repo.ID)
		if err != nil {
			return nil, err
		}
		if worked && r.Trigger == store.Removed {
			if moved, err := w.movedAway(ctx, repo); err != nil {
				return nil, err
			} else if moved {
				continue
			}
		}
		lost = append(lost, repo)
	}
	return lost, nil
}

// movedAway reports whether an installation other than the repository's own can reach it now.
func (w *Worker) movedAway(ctx context.Context, repo store.Repo) (bool, error) {
	id, err := w.App.InstallationID(ctx, repo.Owner, repo.Name)
	if err == nil && id == repo.InstallationID {
		return false, nil
	}
	if err == nil {
		// The name may have passed to another repository, which a token for this one's id rules out.
		_, err = w.App.Repo(id, repo.ID, repo.Owner, repo.Name).Token(ctx, false)
	}
	if refusedForGood(err) {
		return false, nil
	}
	return err == nil, err
}

// wasTransferred reports whether the turn's client belongs to an installation that the repository has left.
// It then drops that client's token, so that the turn finds the new installation when it is next taken.
func (t *turn) wasTransferred(ctx context.Context) bool {
	repo := t.run.Repo
	repo.InstallationID = t.installationID
	if moved, _ := t.movedAway(ctx, repo); !moved {
		return false
	}
	_, err := t.GitHub.Token(ctx, true)
	return errors.Is(err, github.ErrNoAccess)
}

// purge deletes this worker's mirrors, caches and patch files of the repositories that the App has lost.
func (w *Worker) purge(ctx context.Context) (inUse bool, err error) {
	repoIDs, turnIDs, err := w.Store.Purge(ctx, time.Now().Add(-purgeWindow))
	if err != nil {
		return false, err
	}
	for _, id := range turnIDs {
		if err := os.Remove(filepath.Join(w.Settings.DataDir, patchFile(id))); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false, err
		}
	}
	keys := make([]string, len(repoIDs))
	for i, id := range repoIDs {
		keys[i] = strconv.FormatInt(id, 10)
	}
	return workspace.Purge(w.Settings.DataDir, keys)
}
