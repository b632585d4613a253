package worker

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/store"
)

// defaultsRecheck bounds how long defaults go unseen when the event that brought their repository is lost.
const defaultsRecheck = 5 * time.Minute

func defaultsMark(installationID int64) string { return fmt.Sprint("defaults/", installationID) }

// organisationDefaults does not ask at each turn for a token to a .github repository that the installation lacks.
func (w *Worker) organisationDefaults(ctx context.Context, repo store.Repo) (config.Inherited, error) {
	if refused := w.App.DefaultsOutOfReach(repo.InstallationID); time.Since(refused) < defaultsRecheck {
		if moved, err := w.Store.Mark(ctx, defaultsMark(repo.InstallationID)); err != nil || moved.Before(refused) {
			return config.Inherited{}, err
		}
	}
	return w.App.OrganisationDefaults(ctx, repo.InstallationID, repo.Owner, repo.Name)
}

// noteDefaultsMoved has every process look for the defaults again, if the event is about their repository.
func (w *Worker) noteDefaultsMoved(ctx context.Context, r store.Request) error {
	if !slices.ContainsFunc(r.Repos, func(repo store.Repo) bool { return github.HoldsDefaults(repo.Name) }) {
		return nil
	}
	return w.Store.SetMark(ctx, defaultsMark(r.Repo.InstallationID), time.Now())
}
