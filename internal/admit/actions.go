package admit

import (
	"context"
	"errors"
	"fmt"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/repository"
	"github.com/agentfix/agentfix/internal/run"
	"github.com/agentfix/agentfix/internal/store"
)

// act carries out a decision, which finishes the request.
func (a *admission) act(ctx context.Context, action run.Action) error {
	switch action {
	case run.StartWork:
		return a.start(ctx)
	case run.StopWork:
		return a.stop(ctx)
	case run.WakeRun:
		a.Body, a.Subject, a.Command = "", nil, nil // the turn reads them from GitHub
		return a.join(ctx, run.Wake, a.Run)
	case run.RunCommand:
		return a.runCommand(ctx)
	case run.RefuseOwner:
		return a.refuse(ctx, publish.OwnerNotAllowed(a.Repo.FullName()))
	case run.RefuseSender:
		return a.refuse(ctx, publish.NeedsWriteAccess())
	default:
		return a.lease.Finish(ctx)
	}
}

// runCommand carries out a slash command from someone with write access.
func (a *admission) runCommand(ctx context.Context) error {
	c := a.Command
	mistake, guidance := c.Mistake, config.DefaultPolicy().Guidance
	if c.Workflow != "" || c.Help || mistake != "" {
		policy, err := a.currentPolicy(ctx)
		if err == nil {
			guidance = policy.Guidance
		} else if repository.IsTransient(err) || errors.As(err, &store.Error{}) {
			return err
		}
		switch _, exists := guidance.Workflow(c.Workflow); {
		case !a.IsFix() && !exists:
			a.Command = nil
			return a.act(ctx, a.DecideRemark())
		case c.Workflow != "" && !exists && err == nil && mistake == "":
			// With files that cannot be read, the turn starts and says what is wrong with them.
			mistake = fmt.Sprintf("There is no workflow named %s.", markup.Code(c.Workflow))
		}
	}
	switch {
	case c.Help || mistake != "":
		return a.reply(ctx, publish.Help(mistake, guidance.Workflows))
	case c.Stop:
		return a.stop(ctx)
	default:
		return a.start(ctx)
	}
}

func (a *admission) currentPolicy(ctx context.Context) (config.Policy, error) {
	repo, err := a.repo.GitHub.Get(ctx)
	if err != nil {
		return config.Policy{}, err
	}
	if err := a.Store.NoteMirrored(ctx, a.repo.Repo); err != nil {
		return config.Policy{}, err
	}
	commits, err := a.repo.Fetch(ctx, repo.DefaultBranch)
	if err != nil {
		return config.Policy{}, err
	}
	return a.repo.PolicyAt(ctx, commits[0])
}

func (a *admission) stop(ctx context.Context) error {
	active, err := a.Store.HasActiveTurn(ctx, a.Run.ID)
	joined, joinedErr := a.Store.RunRequests(ctx, a.Run.ID)
	switch err = errors.Join(err, joinedErr); {
	case err != nil:
		return err
	case run.IsOvertaken(a.Request, joined):
		return a.lease.Finish(ctx)
	case active:
		return a.join(ctx, run.Stop, a.Run)
	case a.Run.AwaitsAnswer():
		if err := a.lease.DropQuestion(ctx, a.Run.ID); err != nil {
			return err
		}
	}
	if a.ItemID != 0 {
		return a.reply(ctx, publish.NothingToStop())
	}
	return a.lease.Finish(ctx)
}

// start starts a run, steers its turn, or gives it another.
func (a *admission) start(ctx context.Context) (err error) {
	api, ourPull := a.repo.GitHub, a.Run.Owns(a.Number)
	switch {
	case a.Subject.Closed && a.Trigger == run.Labeled:
		return a.lease.Finish(ctx)
	case a.Subject.Closed:
		return a.reply(ctx, publish.Closed())
	case a.OnPull && !ourPull:
		if pull, err := api.Pull(ctx, a.Number); err != nil {
			return err
		} else if pull.FromFork() {
			return a.reply(ctx, publish.FromFork())
		}
	}
	if !ourPull {
		if a.Run, err = a.Run.OrNext(ctx, a.Number, api.IsPullOpen); err != nil {
			return err
		}
	}
	if a.Trigger == run.Labeled && a.Run.Pull != 0 {
		turns, err := a.Store.FinishedTurns(ctx, a.Run.ID)
		active, activeErr := a.Store.HasActiveTurn(ctx, a.Run.ID)
		if err := errors.Join(err, activeErr); err != nil {
			return err
		}
		if !active && turns.IsSatisfied() {
			return a.reply(ctx, publish.AlreadyOpen(a.Run.Pull))
		}
	}

	on, id := github.OnIssue, int64(a.Number)
	switch a.Trigger {
	case run.Comment:
		on, id = github.OnComment, a.ItemID
	case run.ReviewComment:
		on, id = github.OnReviewComment, a.ItemID
	default:
	}
	if err := api.ReactWithEyes(github.Optional(ctx), on, id); err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("reacting")
	}
	return a.join(ctx, run.Ask, a.Run)
}

func (a *admission) join(ctx context.Context, intent run.Intent, runs ...run.Run) error {
	settings := a.Connector.Settings.Server
	a.Intent = intent
	turns, err := a.lease.Join(ctx, a.Request, runs, settings.FeedbackQuiet)
	if err != nil || intent == run.Wake {
		return err
	}
	zerolog.Ctx(ctx).Info().Str("turn", turns[0]).Str("intent", string(intent)).Str("by", a.Sender.Login).Msg("request admitted")
	cannotWait := intent == run.Stop
	if !cannotWait {
		cannotWait, err = a.Store.HasTurnsAhead(ctx, turns[0], settings.Workers)
	}
	if cannotWait {
		err = a.UpdateQueued(ctx, turns[0])
	}
	if err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("updating a queued turn")
	}
	return nil
}

// refuse replies once on an issue, however often it is asked, so that nobody can make agentfix flood it.
func (a *admission) refuse(ctx context.Context, notice publish.Notice) error {
	return a.notify(ctx, fmt.Sprintf("%d/%d/refusal", a.Repo.ID, a.Number), 0, notice)
}

// reply answers the request and finishes it.
func (a *admission) reply(ctx context.Context, notice publish.Notice) error {
	return a.notify(ctx, a.ID+"/reply", a.ItemID, notice)
}

func (a *admission) notify(ctx context.Context, name string, after int64, notice publish.Notice) error {
	if err := a.repo.Notify(ctx, name, a.Number, after, notice); repository.IsRefusal(err) {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("replying")
	} else if err != nil {
		return err
	}
	return a.lease.Finish(ctx)
}
