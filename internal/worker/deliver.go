package worker

import (
	"context"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/store"
)

// deliver takes the result to GitHub, or decides that it does not go there.
func (t *turn) deliver(ctx context.Context) error {
	if err := t.readRequests(ctx); err != nil {
		return err
	}
	// Once the push has landed it is too late to stop, and the pull request follows.
	if stop, stopped := t.stopRequest(); stopped && !t.Progress.Pushed {
		return t.cancel(ctx, stop)
	}
	if !t.Result.Outcome.Publishes() || t.Result.Tree == "" {
		last := t.earlier.last()
		if t.Progress.Held = stillHeld(last, t.Result); t.Progress.Held != nil {
			t.Progress.Shown = last.Progress.Shown
		}
		return t.settle(ctx)
	}
	if t.Progress.Pushed && t.opensPull() {
		if err := t.recheckPushed(ctx); err != nil || t.Result == nil {
			return err
		}
	}
	work, err := t.published(ctx)
	if err != nil {
		return err
	}
	if !t.Progress.Pushed {
		if t.phase != task.PhasePublish {
			t.observe(ctx, task.Event{Kind: task.EventPhase, Text: task.PhasePublish})
		}
		if err := t.commit(ctx, work); err != nil || t.Progress.Settled || t.Result == nil {
			return err
		}
		push := t.pushNewBranch
		if t.run.Pull != 0 {
			push = t.pushToPull
		}
		if err := push(ctx, work); err != nil || !t.Progress.Pushed {
			return err
		}
	}
	if t.opensPull() {
		if err := t.open(ctx, work); err != nil {
			return err
		}
	}
	return t.settle(ctx)
}

// opensPull reports whether the turn's change has yet to get a pull request of its own.
func (t *turn) opensPull() bool {
	return t.run.Pull == 0 || t.brief.Replaces != nil && t.brief.Replaces.Number == t.run.Pull
}

// published is the result as it is presented on GitHub.
func (t *turn) published(ctx context.Context) (publish.Work, error) {
	work := publish.Work{ID: t.ID, RunID: t.run.ID, Result: *t.Result, Earlier: t.earlier.usage(), Link: t.link()}
	b := t.brief
	if b == nil {
		return work, nil
	}
	work.Policy, work.BaseBranch, work.Requester = b.Policy.PullRequest, b.BaseBranch, b.Requester
	work.Replaces = b.Replaces
	if work.Issue = t.run.Issue; b.Stacked {
		work.Issue, work.StackedOn = 0, t.run.Issue
	} else if t.run.Issue == 0 && b.Task.Issue != nil {
		work.IssueURL = b.Task.Issue.URL
	}
	switch {
	case t.run.Pull != 0 && b.Merging && len(b.Conflicts) == 0:
		work.Subject = "Merge " + b.BaseBranch
	case t.run.Pull != 0 && b.Merging:
		work.Subject = "Merge " + b.BaseBranch + " and resolve the conflicts"
	case t.run.Pull != 0 && len(b.Points) > 0:
		work.Subject = "Address the review"
	case t.run.Pull != 0 && len(b.Task.FailedChecks) > 0:
		work.Subject = "Fix the failed checks"
	case t.run.Pull == 0 && b.Task.Issue != nil:
		work.Subject = b.Task.Issue.Title
	case t.run.Pull == 0:
		work.Subject, _, _ = strings.Cut(b.Task.Instructions, "\n")
	}
	// A draft may be asked for at any time before the pull request opens, and afterwards for one turn.
	requests := t.requests
	var err error
	if t.opensPull() || t.Progress.Opened {
		requests, err = t.Store.RunRequests(ctx, t.run.ID)
	}
	work.Draft = slices.ContainsFunc(requests, func(r store.Request) bool { return r.Command != nil && r.Command.Draft })
	return work, err
}
