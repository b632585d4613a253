package admit

import (
	"context"
	"errors"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/internal/command"
	"github.com/agentfix/agentfix/internal/discussion"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/repository"
	"github.com/agentfix/agentfix/internal/run"
	"github.com/agentfix/agentfix/internal/store"
)

// openingTimeout is how long an event waits to learn whether its pull request is one that we are opening.
const openingTimeout = time.Minute

var errKeepsCrashing = errors.New("the server went down each time that it looked at the request")

// admission is one request, while the facts about it are gathered and acted on.
type admission struct {
	Admitter
	run.Event
	lease *store.Lease
	repo  *repository.Client
}

func (a *admission) admit(ctx context.Context) (wait time.Duration, err error) {
	var woken []run.Run
	switch a.Access.Served = a.repo.Served; {
	case a.Trigger == run.API:
		return a.admitSubmitted(ctx)
	case !a.Access.Served:
		zerolog.Ctx(ctx).Warn().Msg("the repository is not in AGENTFIX_ALLOWED_OWNERS")
		return 0, a.act(ctx, a.Decide())
	case a.lease.Crashes >= run.MaxCrashes && a.IsFix():
		return 0, a.reply(ctx, publish.NotChecked(errKeepsCrashing))
	case a.Trigger == run.CheckFinished:
		woken, err = a.Store.RunsAtHead(ctx, a.Repo.ID, a.Commit)
	case a.Trigger == run.BaseMoved:
		woken, err = a.Store.ReviewedRunsOn(ctx, a.Repo.ID, a.Branch)
	default:
		if wait, err := a.findRun(ctx); err != nil || wait > 0 {
			return wait, err
		}
		return 0, a.admitEvent(ctx)
	}
	if err != nil {
		return 0, err
	}
	return 0, a.join(ctx, run.Wake, woken...)
}

// admitSubmitted admits a request from the API. Its caller is waiting on the run, so
// even one that GitHub refuses joins it, and the turn says what is wrong.
func (a *admission) admitSubmitted(ctx context.Context) (wait time.Duration, err error) {
	if earlier, err := a.Store.HasEarlier(ctx, a.Request); err != nil || earlier {
		return a.shortWait(), err
	}
	if a.Run, err = a.Store.Run(ctx, a.RunID); err != nil {
		return 0, err
	}
	if a.Intent == run.Stop {
		return 0, a.stop(ctx)
	}
	if a.Run.Issue != 0 {
		issue, err := a.repo.GitHub.Issue(ctx, a.Run.Issue)
		if err == nil {
			a.Subject, a.At = &run.Subject{Title: issue.Title, Body: issue.Body, Unlabeled: !issue.HasLabel(command.Label)}, issue.UpdatedAt
		} else if !repository.IsRefusal(err) {
			return 0, err
		}
	}
	return 0, a.join(ctx, run.Ask, a.Run)
}

func (a *admission) shortWait() time.Duration {
	return max(run.ShortWait, min(time.Since(a.Received)/10, time.Second))
}

// findRun reads the run at the request's issue or pull request, unless the request has to wait for another, or for that number to be stored.
func (a *admission) findRun(ctx context.Context) (wait time.Duration, err error) {
	// A plain review matters only on a pull request of ours, so it waits for as long as opening one takes.
	review := a.Command == nil && (a.Trigger == run.Review || a.Trigger == run.ReviewComment)
	if !review {
		if earlier, err := a.Store.HasEarlier(ctx, a.Request); err != nil || earlier {
			return a.shortWait(), err
		}
	}
	// Asked before the run is read, so that a number stored in between is seen either way.
	opening := false
	if review || a.OnPull && time.Since(a.Received) < openingTimeout {
		if opening, err = a.Store.IsOpeningPull(ctx, a.Repo.ID); err != nil {
			return 0, err
		}
	}
	switch a.Run, err = a.Store.RunAt(ctx, a.Repo.ID, a.Number); {
	case !errors.Is(err, store.ErrNotFound):
		return 0, err
	case opening:
		return a.shortWait(), nil
	default:
		return 0, nil
	}
}

// admitEvent admits what happened on an issue or pull request.
func (a *admission) admitEvent(ctx context.Context) (err error) {
	if a.Trigger == run.Labeled || a.Trigger == run.Unlabeled {
		if undone, err := a.labelIsUndone(ctx); err != nil {
			return err
		} else if undone {
			return a.lease.Finish(ctx)
		}
	}
	if (a.Trigger == run.Closed || a.Trigger == run.Reopened) && a.Run.Owns(a.Number) {
		// Closing and reopening, as people do to run CI again, can be delivered in either order.
		a.Run.PullClosed = a.Trigger == run.Closed
		if pull, err := a.repo.GitHub.Pull(ctx, a.Run.Pull); err == nil {
			a.Run.PullClosed = !pull.IsOpen()
		}
		if err := a.lease.SetPullClosed(ctx, a.Run.ID, a.Run.PullClosed); err != nil {
			return err
		}
	}
	if a.NeedsWriteAccess() {
		if a.Access.CanWrite, err = a.repo.Reader.CanWrite(ctx, repository.Account(a.Sender)); err != nil {
			return err
		}
	}
	a.FromApp, a.ForOthers = a.Sender.Login == a.repo.Self, discussion.IsForOthers(a.Body, a.repo.Self)
	return a.act(ctx, a.Decide())
}

// labelIsUndone reports whether adding or removing the label was reversed by an event that arrived first.
// The issue's present labels decide, but only once there is such a doubt: an event that comes in order is believed.
func (a *admission) labelIsUndone(ctx context.Context) (undone bool, err error) {
	added := a.Trigger == run.Labeled
	var removed time.Time
	if added {
		removed, err = a.Store.LastUnlabeled(ctx, a.Request)
	} else {
		err = a.Store.NoteUnlabeled(ctx, a.Request)
	}
	joined, joinedErr := a.Store.RunRequests(ctx, a.Run.ID)
	if err := errors.Join(err, joinedErr); err != nil || !run.LabelMayBeLate(a.Request, joined, removed) {
		return false, err
	}
	issue, err := a.repo.GitHub.Issue(ctx, a.Number)
	if repository.IsRefusal(err) {
		return false, nil
	}
	return err == nil && issue.HasLabel(command.Label) != added, err
}
