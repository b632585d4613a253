package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/publish"
)

// maxReplays bounds how often a turn follows a branch that people keep pushing to.
const maxReplays = 3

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
