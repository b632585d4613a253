package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/internal/command"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/store"
)

const (
	// admitPatience is how long a request outlasts an outage.
	admitPatience = 72 * time.Hour
	soon          = 50 * time.Millisecond
)

// admission decides on one request.
type admission struct {
	*Worker
	*repository
	lease   *store.Lease
	request store.Request
	// run is the one at the request's issue or pull request. It has no ID if there is none.
	run store.Run
}

func (w *Worker) admit(ctx context.Context, lease *store.Lease) (time.Duration, error) {
	request, err := w.Store.Request(ctx, lease.ID)
	if err != nil {
		return 0, err
	}
	log := zerolog.Ctx(ctx).With().Str("delivery", request.Delivery).Str("repository", request.Repo.FullName()).
		Int("number", request.Number).Logger()
	// Admission never sits out a rate limit, so that one installation cannot hold up the others.
	ctx = github.Guarded(github.Impatient(log.WithContext(ctx)), lease.Check)
	if lease.Crashes >= 2*maxCrashes {
		log.Error().Msg("dropping a request that keeps crashing the server")
		return 0, lease.Finish(ctx)
	}

	if aboutRepositories(request) {
		return w.followInstallation(ctx, lease, request)
	}

	a := &admission{Worker: w, lease: lease, request: request}
	if a.repository, err = w.repository(ctx, request.Repo, lease); err == nil {
		defer a.close()
		err = a.decide(ctx)
	}
	var later postponed
	age := time.Since(request.Received)
	switch {
	case err == nil:
		return 0, nil
	case errors.As(err, &later):
		return later.wait, nil
	case age < admitPatience && (a.repository == nil || !refusedForGood(err)):
		// With the App's own key refused, the request waits for the operator to put that right.
		return max(min(age/4, longestWait), github.RetryAfter(err)), err
	}
	log.Error().Err(err).Msg("dropping a request that cannot be checked")
	if a.repository != nil && a.isFix() {
		return 0, a.refuse(ctx, publish.NotChecked(err))
	}
	return 0, lease.Finish(ctx)
}

func (a *admission) onOurPull() bool { return a.run.ID != "" && a.run.Pull == a.request.Number }

func (a *admission) isFix() bool {
	return a.request.Command != nil && a.request.Command.Name == command.Fix
}

func (a *admission) join(ctx context.Context, intent store.Intent, runs ...store.Run) error {
	a.request.Intent = intent
	turns, err := a.lease.Join(ctx, a.request, runs, a.Settings.Server.FeedbackQuiet)
	if err != nil || intent == store.Wake {
		return err
	}
	zerolog.Ctx(ctx).Info().Str("turn", turns[0]).Str("intent", string(intent)).Str("by", a.request.Sender.Login).Msg("request admitted")
	if err := a.tend(ctx, turns[0], intent); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("updating a queued turn")
	}
	return nil
}

// refuse replies once on an issue, however often it is asked, so that nobody can make agentfix flood it.
func (a *admission) refuse(ctx context.Context, notice publish.Notice) error {
	return a.notify(ctx, fmt.Sprintf("%d/%d/refusal", a.request.Repo.ID, a.request.Number), 0, notice)
}

// reply answers the request and ends it.
func (a *admission) reply(ctx context.Context, notice publish.Notice) error {
	return a.notify(ctx, a.request.ID+"/reply", a.request.ItemID, notice)
}

func (a *admission) notify(ctx context.Context, name string, after int64, notice publish.Notice) error {
	if err := a.Notify(ctx, name, a.request.Number, after, notice); refusedForGood(err) {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("replying")
	} else if err != nil {
		return err
	}
	return a.lease.Finish(ctx)
}
