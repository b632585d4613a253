package worker

import (
	"context"
	"errors"
	"fmt"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/store"
)

// command carries out a slash command from someone with write access.
func (a *admission) command(ctx context.Context) error {
	c := a.request.Command
	mistake := c.Mistake
	guidance := config.DefaultPolicy().Guidance
	if c.Workflow != "" || c.Help || mistake != "" {
		policy, err := a.currentPolicy(ctx)
		if err == nil {
			guidance = policy.Guidance
		} else if passing(err) || errors.As(err, &store.Error{}) {
			return err
		}
		_, exists := guidance.Workflow(c.Workflow)
		switch {
		case !a.isFix() && !exists:
			return a.remark(ctx)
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
		return a.ask(ctx)
	}
}

func (a *admission) currentPolicy(ctx context.Context) (config.Policy, error) {
	repo, err := a.GitHub.Get(ctx)
	if err != nil {
		return config.Policy{}, err
	}
	if err := a.Store.NoteMirrored(ctx, store.Repo{ID: a.request.Repo.ID, InstallationID: a.installationID}); err != nil {
		return config.Policy{}, err
	}
	commits, err := a.fetch(ctx, repo.DefaultBranch)
	if err != nil {
		return config.Policy{}, err
	}
	return a.policyAt(ctx, commits[0])
}

func (a *admission) stop(ctx context.Context) error {
	active, err := a.Store.HasActiveTurn(ctx, a.run.ID)
	joined, joinedErr := a.Store.RunRequests(ctx, a.run.ID)
	switch err = errors.Join(err, joinedErr); {
	case err != nil:
		return err
	case isOvertaken(a.request, joined):
		return a.lease.Finish(ctx)
	case active:
		return a.join(ctx, store.Stop, a.run)
	case a.run.AwaitsAnswer():
		if err := a.lease.DropQuestion(ctx, a.run.ID); err != nil {
			return err
		}
	}
	if a.request.ItemID != 0 {
		return a.reply(ctx, publish.NothingToStop())
	}
	return a.lease.Finish(ctx)
}

// ask starts a run, steers its turn, or gives it another.
func (a *admission) ask(ctx context.Context) (err error) {
	r := a.request
	if r.Subject.Closed && r.Trigger == store.Labeled {
		return a.lease.Finish(ctx)
	}
	if r.Subject.Closed {
		return a.reply(ctx, publish.Closed())
	}
	if r.OnPull && !a.onOurPull() {
		pull, err := a.GitHub.Pull(ctx, r.Number)
		if err != nil {
			return err
		}
		if pull.FromFork() {
			return a.reply(ctx, publish.FromFork())
		}
	}
	run := a.run
	if !a.onOurPull() {
		if run, err = run.OrNext(ctx, r.Number, a.GitHub.IsPullOpen); err != nil {
			return err
		}
	}
	if r.Trigger == store.Labeled && run.Pull != 0 {
		if done, err := a.isDone(ctx, run); err != nil {
			return err
		} else if done {
			return a.reply(ctx, publish.AlreadyOpen(run.Pull))
		}
	}

	switch r.Trigger {
	case store.Comment:
		err = a.GitHub.ReactToComment(github.Optional(ctx), r.ItemID, github.Eyes)
	case store.ReviewComment:
		err = a.GitHub.ReactToReviewComment(github.Optional(ctx), r.ItemID, github.Eyes)
	default:
		err = a.GitHub.ReactToIssue(github.Optional(ctx), r.Number, github.Eyes)
	}
	if err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("reacting")
	}
	return a.join(ctx, store.Ask, run)
}

// isDone reports whether the run is idle, with a pull request that needs no more work.
func (a *admission) isDone(ctx context.Context, run store.Run) (bool, error) {
	turns, err := a.Store.FinishedTurns(ctx, run.ID)
	active, activeErr := a.Store.HasActiveTurn(ctx, run.ID)
	if err := errors.Join(err, activeErr); err != nil || active {
		return false, err
	}
	published, found := history(turns).lastPublished()
	return found && published.Result.Outcome == task.Satisfied && history(turns).last().Progress.Held == nil, nil
}
