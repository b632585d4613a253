package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/store"
)

// maxReplays bounds how often a turn follows a branch that people keep pushing to.
const maxReplays = 3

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
		return t.settle(ctx)
	}
	work, err := t.published(ctx)
	if err != nil {
		return err
	}
	if !t.Progress.Pushed {
		t.observe(ctx, task.Event{Kind: task.EventPhase, Text: task.PhasePublish})
		if err := t.commit(ctx, work); err != nil || t.Progress.Settled {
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
	if t.run.Pull == 0 {
		if err := t.open(ctx, work); err != nil {
			return err
		}
	}
	return t.settle(ctx)
}

// published is the result as it is presented on GitHub.
func (t *turn) published(ctx context.Context) (publish.Work, error) {
	work := publish.Work{ID: t.ID, RunID: t.run.ID, Result: *t.Result, Earlier: t.earlier.usage(), Link: t.link()}
	b := t.brief
	if b == nil {
		return work, nil
	}
	work.Policy, work.BaseBranch, work.Requester = b.Policy.PullRequest, b.BaseBranch, b.Requester
	if work.Issue = t.run.Issue; b.Stacked {
		work.Issue, work.StackedOn = 0, t.run.Issue
	} else if t.run.Issue == 0 && b.Task.Issue != nil {
		work.IssueURL = b.Task.Issue.URL
	}
	switch {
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
	if t.run.Pull == 0 || t.Progress.Opened {
		requests, err = t.Store.RunRequests(ctx, t.run.ID)
	}
	work.Draft = slices.ContainsFunc(requests, func(r store.Request) bool { return r.Command != nil && r.Command.Draft })
	return work, err
}

// commit makes and stores the commit, unless the change must not be pushed.
func (t *turn) commit(ctx context.Context, work publish.Work) error {
	if err := t.openMirror(ctx); err != nil {
		return err
	}
	if t.Progress.Commit != "" && t.Mirror.Has(ctx, t.Progress.Commit) {
		return nil
	}
	b := t.brief
	if err := t.restore(ctx, t.ID, b, t.Result.Tree); err != nil {
		return err
	}
	if t.Progress.Signed {
		return nil
	}
	headTree, err := t.Mirror.Tree(ctx, b.Head)
	if err != nil {
		return err
	}
	if headTree == t.Result.Tree && !b.Merging {
		// The head was only proven or graded again.
		t.Progress.Commit, t.Progress.Pushed = b.Head, t.run.Pull != 0
		return t.settle(ctx)
	}
	if held, err := t.holdBack(ctx); err != nil || held {
		return err
	}

	parents := []string{b.Head}
	if b.Merging {
		parents = append(parents, b.Base)
	}
	t.Progress.Dated = cmp.Or(t.Progress.Dated, t.Progress.Ended)
	author, err := t.author(ctx)
	if err != nil {
		return err
	}
	if t.Progress.Commit, err = t.Commit(ctx, work, author, t.Progress.Dated, parents...); err != nil {
		return err
	}
	return t.save(ctx)
}

// author is the App's account. Without its id, GitHub still links the commit, by the login.
// A passing fault must not decide that, or another machine would make another commit of the same work.
func (t *turn) author(ctx context.Context) (git.Identity, error) {
	if known := t.bot.Load(); known != nil {
		return t.Identity(*known), nil
	}
	user, err := t.GitHub.User(ctx, t.Self)
	if refusedForGood(err) {
		return t.Identity(github.User{Login: t.Self}), nil
	}
	if err != nil {
		return git.Identity{}, err
	}
	t.bot.Store(&user)
	return t.Identity(user), nil
}

func (t *turn) pushNewBranch(ctx context.Context, work publish.Work) error {
	branch, err := t.FreeBranch(ctx, work, t.Progress.Commit)
	if err != nil {
		return fetchError{err}
	}
	err = t.push(ctx, work, branch)
	if !publish.IsPush(err, git.Workflow) || t.brief.Replays > 0 {
		return err
	}
	// GitHub also refuses a new branch that is merely behind the base in its workflow files.
	tips, fetchErr := t.fetch(ctx, t.brief.BaseBranch)
	if fetchErr != nil || tips[0] == t.brief.Head {
		return err
	}
	next := *t.brief
	next.Base, next.Head = tips[0], tips[0]
	return t.replay(ctx, &next)
}

func (t *turn) pushToPull(ctx context.Context, work publish.Work) error {
	pull, err := t.openPull(ctx)
	if err != nil {
		return err
	}
	tips, err := t.fetch(ctx, pull.Base.Ref, pull.Head.Ref)
	if errors.Is(err, git.ErrNoBranch) {
		return branchGone
	}
	if err != nil {
		return err
	}
	baseTip, head := tips[0], tips[1]
	if head == t.brief.Head {
		return t.push(ctx, work, pull.Head.Ref)
	}
	if landed, err := t.Mirror.IsAncestor(ctx, t.Progress.Commit, head); err != nil && t.Mirror.Has(ctx, t.Progress.Commit) {
		return err
	} else if landed {
		t.Progress.Pushed, t.run.Head = true, t.Progress.Commit
		return errors.Join(t.lease.SaveRun(ctx, t.run), t.save(ctx))
	}

	if t.brief.Replays >= maxReplays {
		return &task.Problem{
			Reason: fmt.Sprintf("People pushed to the branch %d times while the change was being proven.", maxReplays+1),
			Remedy: "Wait until the branch is quiet.",
		}
	}
	next := *t.brief
	if err := t.placeOn(ctx, &next, baseTip, head); err != nil {
		return err
	}
	if next.Merging {
		merged, err := t.Mirror.IsAncestor(ctx, t.brief.Base, head)
		if err != nil {
			return err
		}
		if next.Merging = !merged; next.Merging {
			next.Base = t.brief.Base
		}
	}
	return t.replay(ctx, &next)
}

// push names the branch and head in the store first, since events about them can arrive before the push returns.
func (t *turn) push(ctx context.Context, work publish.Work, branch string) error {
	previous := t.run.Head
	t.run.Branch, t.run.Head = branch, t.Progress.Commit
	if err := t.lease.SaveRun(ctx, t.run); err != nil {
		return err
	}
	if err := t.pushOrSign(ctx, work, branch); err != nil {
		t.run.Head = previous
		return errors.Join(err, t.lease.SaveRun(ctx, t.run))
	}
	t.Progress.Pushed, t.Progress.Faults = true, 0
	return t.save(ctx)
}

// replay moves the change onto the head of the next brief, where it has to be proven again.
func (t *turn) replay(ctx context.Context, next *brief) (err error) {
	if next.Start, next.Conflicts, err = t.Mirror.Replay(ctx, t.brief.Head, t.Result.Tree, next.Head); err != nil {
		return fmt.Errorf("replaying the change: %w", err)
	}
	claim := t.Result.Claim
	next.Claim, next.Replays = &claim, next.Replays+1
	t.Progress.Round, t.Progress.Spent, t.Progress.Commit = t.Progress.Round+1, t.Result.Usage, ""
	t.brief, t.Result, t.Progress.Dated, t.Progress.Signed = next, nil, time.Time{}, false
	return t.checkpoint(ctx)
}

func (t *turn) open(ctx context.Context, work publish.Work) error {
	t.Progress.Opened = true
	if err := t.save(ctx); err != nil {
		return err
	}
	pull, err := t.openAsWished(ctx, work)
	if b := t.brief; errors.Is(err, github.ErrInvalidBase) && b.BaseBranch == b.DefaultBranch {
		// The default branch may have been renamed meanwhile.
		if repo, getErr := t.GitHub.Get(ctx); getErr == nil && repo.DefaultBranch != b.BaseBranch {
			work.BaseBranch = repo.DefaultBranch
			pull, err = t.openAsWished(ctx, work)
		}
	}
	if err != nil {
		return err
	}
	status := store.PullStatus{State: pull.State, Draft: pull.Draft, Merged: pull.Merged, UpdatedAt: pull.UpdatedAt}
	if err := t.lease.NoteOpened(ctx, t.run.ID, status, time.Since(t.Created)); err != nil {
		return err
	}
	t.pull, t.run.Pull, t.run.BaseBranch = &pull, pull.Number, work.BaseBranch
	return t.lease.SaveRun(ctx, t.run)
}
