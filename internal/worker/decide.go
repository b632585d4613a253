package worker

import (
	"context"
	"errors"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/internal/command"
	"github.com/agentfix/agentfix/internal/discussion"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/store"
)

var errKeepsCrashing = errors.New("the server went down each time that it looked at the request")

func (a *admission) decide(ctx context.Context) (err error) {
	r := a.request
	if r.Trigger == store.API {
		return a.submitted(ctx)
	}
	if !a.Settings.Server.Serves(a.app.Owner.Login, r.Repo.Owner, r.Repo.Name) {
		zerolog.Ctx(ctx).Warn().Msg("the repository is not in AGENTFIX_ALLOWED_OWNERS")
		if a.isFix() {
			return a.refuse(ctx, publish.OwnerNotAllowed(r.Repo.FullName()))
		}
		return a.lease.Finish(ctx)
	}

	if a.lease.Crashes >= maxCrashes && a.isFix() {
		return a.reply(ctx, publish.NotChecked(errKeepsCrashing))
	}

	var runs []store.Run
	switch r.Trigger {
	case store.CheckFinished:
		runs, err = a.Store.RunsAtHead(ctx, r.Repo.ID, r.Commit)
	case store.BaseMoved:
		runs, err = a.Store.ReviewedRunsOn(ctx, r.Repo.ID, r.Branch)
	default:
		if err := a.findRun(ctx); err != nil {
			return err
		}
		return a.decideOnPage(ctx)
	}
	if err != nil {
		return err
	}
	return a.join(ctx, store.Wake, runs...)
}

// submitted admits a request from the API. Its caller is waiting on the run, so
// even one that GitHub refuses joins it, and the turn says what is wrong.
func (a *admission) submitted(ctx context.Context) (err error) {
	if err := a.waitForEarlier(ctx); err != nil {
		return err
	}
	if a.run, err = a.Store.Run(ctx, a.request.RunID); err != nil {
		return err
	}
	if a.request.Intent == store.Stop {
		return a.stop(ctx)
	}
	if a.run.Issue != 0 {
		issue, err := a.GitHub.Issue(ctx, a.run.Issue)
		if err == nil {
			a.request.Subject = &store.Subject{Title: issue.Title, Body: issue.Body, Unlabeled: !issue.HasLabel(command.Label)}
			a.request.At = issue.UpdatedAt
		} else if !refusedForGood(err) {
			return err
		}
	}
	return a.join(ctx, store.Ask, a.run)
}

func (a *admission) decideOnPage(ctx context.Context) error {
	r := a.request
	switch r.Trigger {
	case store.Labeled, store.Unlabeled:
		if undone, err := a.labelEventIsUndone(ctx); err != nil {
			return err
		} else if undone {
			return a.lease.Finish(ctx)
		}
	case store.Review, store.ReviewComment:
		// On our own pull request a plain /fix is feedback, which is answered where it was given.
		if r.Command == nil || a.onOurPull() && r.Command.IsPlain() {
			return a.wake(ctx)
		}
	case store.Closed, store.Reopened:
		return a.closedOrReopened(ctx)
	default:
		if r.Trigger == store.Comment && r.Command == nil && !a.run.AwaitsAnswer() {
			return a.wake(ctx)
		}
	}

	writes, err := a.reader.CanWrite(ctx, account(r.Sender))
	switch {
	case err != nil:
		return err
	case !writes && a.isFix():
		return a.refuse(ctx, publish.NeedsWriteAccess())
	case !writes:
		// A label gets no reply: an issue template applies it in the name of whoever opens the issue.
		return a.wake(ctx)
	case r.Trigger == store.Labeled:
		return a.ask(ctx)
	case r.Trigger == store.Unlabeled:
		return a.stop(ctx)
	case r.Command != nil:
		return a.command(ctx)
	default:
		return a.remark(ctx)
	}
}

// remark takes a maintainer's comment that holds no command.
func (a *admission) remark(ctx context.Context) error {
	a.request.Command = nil
	if a.run.AwaitsAnswer() && !a.request.Subject.Closed && !discussion.IsForOthers(a.request.Body, a.Self) {
		return a.ask(ctx)
	}
	return a.wake(ctx)
}

// wake leaves it to the turn to read what was said on our pull request, and to decide whose words count.
func (a *admission) wake(ctx context.Context) error {
	// Our own comments come this far on a pull request that was opened in someone else's name.
	if !a.onOurPull() || a.run.PullClosed || a.request.Sender.Login == a.Self {
		return a.lease.Finish(ctx)
	}
	a.request.Body, a.request.Subject, a.request.Command = "", nil, nil
	return a.join(ctx, store.Wake, a.run)
}

// closedOrReopened needs no permission: whoever could close it has made the work moot.
func (a *admission) closedOrReopened(ctx context.Context) error {
	closed := a.request.Trigger == store.Closed
	if a.onOurPull() {
		// Closing and reopening, as people do to run CI again, can be delivered in either order.
		a.run.PullClosed = closed
		if pull, err := a.GitHub.Pull(ctx, a.run.Pull); err == nil {
			a.run.PullClosed = !pull.IsOpen()
		}
		if err := a.lease.SetPullClosed(ctx, a.run.ID, a.run.PullClosed); err != nil {
			return err
		}
	}
	if closed {
		return a.stop(ctx)
	}
	return a.wake(ctx)
}
