// Package admit checks each stored request with GitHub, and joins it to its run, answers it or drops it.
//
// Requests on one issue take effect in the order of their arrival. Admission never sits out
// a rate limit, so that one installation cannot hold up the others.
package admit

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/installs"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/repository"
	"github.com/agentfix/agentfix/internal/run"
	"github.com/agentfix/agentfix/internal/store"
)

// Store is what admission reads, and notes outside a lease.
type Store interface {
	Request(ctx context.Context, id string) (run.Request, error)
	HasEarlier(ctx context.Context, r run.Request) (bool, error)
	Run(ctx context.Context, id string) (run.Run, error)
	RunAt(ctx context.Context, repoID int64, number int) (run.Run, error)
	RunsAtHead(ctx context.Context, repoID int64, commit string) ([]run.Run, error)
	ReviewedRunsOn(ctx context.Context, repoID int64, branch string) ([]run.Run, error)
	IsOpeningPull(ctx context.Context, repoID int64) (bool, error)
	RunRequests(ctx context.Context, runID string) ([]run.Request, error)
	FinishedTurns(ctx context.Context, runID string) (run.History, error)
	HasActiveTurn(ctx context.Context, runID string) (bool, error)
	HasTurnsAhead(ctx context.Context, turnID string, n int) (bool, error)
	LastUnlabeled(ctx context.Context, r run.Request) (time.Time, error)
	NoteUnlabeled(ctx context.Context, r run.Request) error
	NoteMirrored(ctx context.Context, repo run.Repo) error
}

// Admitter admits requests.
type Admitter struct {
	Connector *repository.Connector
	Store     Store
	Installs  installs.Handler
	// UpdateQueued ends a stopped turn, or shows that a turn is queued, without waiting for a free worker.
	UpdateQueued func(ctx context.Context, turnID string) error
}

// Admit finishes the leased request, or returns how long it has to wait.
func (a Admitter) Admit(ctx context.Context, lease *store.Lease) (wait time.Duration, err error) {
	request, err := a.Store.Request(ctx, lease.ID)
	if err != nil {
		return 0, err
	}
	log := zerolog.Ctx(ctx).With().Str("delivery", request.Delivery).Str("repository", request.Repo.FullName()).
		Int("number", request.Number).Logger()
	ctx = github.Guarded(github.Impatient(log.WithContext(ctx)), lease.Check)
	if lease.Crashes >= 2*run.MaxCrashes {
		log.Error().Msg("dropping a request that keeps crashing the server")
		return 0, lease.Finish(ctx)
	}

	one := &admission{Admitter: a, lease: lease, Event: run.Event{Request: request}}
	if request.IsAboutInstallation() {
		wait, err = a.Installs.Handle(ctx, lease, request)
	} else if one.repo, err = a.Connector.Connect(ctx, request.Repo, lease); err == nil {
		defer one.repo.Close()
		wait, err = one.admit(ctx)
	}
	if err == nil {
		return wait, nil
	}
	// With the App's own key refused, the request waits for the operator to put that right.
	connected := one.repo != nil
	if age := time.Since(request.Received); age < run.RetryWindow && (!connected || !repository.IsRefusal(err)) {
		return max(run.RequestBackoff(age), github.RetryAfter(err)), err
	}
	log.Error().Err(err).Msg("dropping a request that cannot be checked")
	if connected && request.IsFix() {
		return 0, one.refuse(ctx, publish.NotChecked(err))
	}
	return 0, lease.Finish(ctx)
}
