package installs

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/internal/command"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/repository"
	"github.com/agentfix/agentfix/internal/run"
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
