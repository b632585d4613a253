package worker

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/internal/command"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/store"
)

// GitHub lets an installation create 500 things an hour, and pull requests and comments need their share.
const (
	labelBatch = 5
	// The first labels come quickly, which for most installations is all of them.
	quickLabels = 100
	quickPause  = 5 * time.Second
	slowPause   = 90 * time.Second
)

var startLabel = github.NewLabel{Name: command.Label, Color: "4f46e5", Description: "Asks agentfix for a proven pull request"}

// labelPause is the wait after a batch, once that many repositories are done.
func labelPause(done int) time.Duration {
	if done < quickLabels {
		return quickPause
	}
	return slowPause
}

// createLabels gives the next few repositories the label, and puts the request back in the queue for the rest.
func (w *Worker) createLabels(ctx context.Context, lease *store.Lease, r store.Request, appOwner string) error {
	r.Repos = slices.DeleteFunc(r.Repos, func(repo store.Repo) bool { return !w.Settings.Server.Serves(appOwner, repo.Owner, repo.Name) })
	for range labelBatch {
		if len(r.Repos) == 0 {
			break
		}
		repo := r.Repos[0]
		err := w.App.Repo(repo.InstallationID, repo.ID, repo.Owner, repo.Name).CreateLabel(github.Optional(ctx), startLabel)
		switch {
		case errors.Is(err, github.ErrNoAccess) && github.Status(err) != http.StatusUnprocessableEntity:
			return lease.Finish(ctx) // it is the installation that is gone or suspended, not this one repository
		case github.RetryAfter(err) > 0:
			return postponed{github.RetryAfter(err)}
		case refusedForGood(err):
			zerolog.Ctx(ctx).Warn().Err(err).Str("repository", repo.FullName()).Msg("creating the label")
		case err != nil:
			return err
		}
		r.Repos, r.Done = r.Repos[1:], r.Done+1
		if err := lease.SaveRequest(ctx, r); err != nil {
			return err
		}
	}
	if len(r.Repos) == 0 {
		return lease.Finish(ctx)
	}
	return postponed{labelPause(r.Done)}
}
