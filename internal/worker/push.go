package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/publish"
)

// maxReplays bounds how often a turn follows a branch that people keep pushing to.
const maxReplays = 3

func (t *turn) pushNewBranch(ctx context.Context, work publish.Work) error {
	base, err := t.readBase(ctx)
	if err != nil {
		return err
	}
	if !base.intact {
		return t.replay(ctx, base)
	}
	err = t.push(ctx, work, work.FreeBranch(base.branches, t.Progress.Commit))
	// GitHub also refuses a new branch that is merely behind the base in its workflow files.
	if publish.IsPush(err, git.Workflow) && t.brief.Replays == 0 && base.tip != t.brief.Head {
		return t.replay(ctx, base)
	}
	return err
}

func (t *turn) pushToPull(ctx context.Context, work publish.Work) error {
	pull, baseTip, head, err := t.fetchPull(ctx)
	if err != nil {
		return err
	}
	b := t.brief
	if landed, err := t.Mirror.Contains(ctx, head, t.Progress.Commit); err != nil {
		return err
	} else if landed {
		t.Progress.Pushed, t.run.Head = true, t.Progress.Commit
		return errors.Join(t.lease.SaveRun(ctx, t.run), t.save(ctx))
	}
	next := b.unplaced()
	if err := t.placeOn(ctx, next, pull, baseTip, head); err != nil {
		return err
	}
	stands, err := t.stillStands(ctx, b, next)
	switch {
	case err != nil:
		return err
	case stands && b.Replaces != nil:
		return t.pushNewBranch(ctx, work)
	case stands && head == b.Head:
		return t.push(ctx, work, pull.Head.Ref)
	default:
		return t.replayOn(ctx, next)
	}
}

// fetchPull reads the open pull request, and the commits that its base and its branch are at.
func (t *turn) fetchPull(ctx context.Context) (pull github.Pull, baseTip, head string, err error) {
	if pull, err = t.openPull(ctx); err != nil {
		return pull, "", "", err
	}
	tips, err := t.fetch(ctx, pull.Base.Ref, pull.Head.Ref)
	if errors.Is(err, git.ErrNoBranch) {
		err = branchGone
	}
	if err != nil {
		return pull, "", "", err
	}
	return pull, tips[0], tips[1], nil
}

// push names the branch and head in the store first, since events about them can arrive before the push returns.
func (t *turn) push(ctx context.Context, work publish.Work, branch string) error {
	previous := t.run.Head
	t.run.Branch, t.run.Head = branch, t.Progress.Commit
	if err := t.lease.SaveRun(ctx, t.run); err != nil {
		return err
	}
	if pushed, err := t.pushOrSign(ctx, work, branch); !pushed {
		t.run.Head = previous
		return errors.Join(err, t.lease.SaveRun(ctx, t.run))
	}
	t.Progress.Pushed, t.Progress.Faults = true, 0
	return t.save(ctx)
}

// replay moves the change onto the branches as they are now.
func (t *turn) replay(ctx context.Context, base baseState) error {
	next := t.brief.unplaced()
	if t.run.Pull == 0 {
		if next.BaseBranch == next.DefaultBranch {
			next.DefaultBranch = base.name
		}
		next.BaseBranch, next.baseTip, next.Base, next.Head = base.name, base.tip, base.tip, base.tip
		return t.replayOn(ctx, next)
	}
	pull, baseTip, head, err := t.fetchPull(ctx)
	if err != nil {
		return err
	}
	if err := t.placeOn(ctx, next, pull, baseTip, head); err != nil {
		return err
	}
	return t.replayOn(ctx, next)
}

// replayOn moves the change onto the head of the next brief, where it has to be proven again.
func (t *turn) replayOn(ctx context.Context, next *brief) error {
	if next.Replays++; next.Replays > maxReplays {
		return &task.Problem{
			Reason: fmt.Sprintf("People pushed to the branch %d times while the change was being proven.", next.Replays),
			Remedy: "Wait until the branch is quiet.",
		}
	}
	patch, err := t.Store.Patch(ctx, t.ID)
	if err != nil {
		return err
	}
	if err := t.carry(ctx, t.brief, patch, next); err != nil {
		return err
	}
	if !next.Unfinished && (t.run.Pull == 0 || next.Replaces != nil) {
		return nothingLeft(next)
	}
	claim := t.Result.Claim
	next.Claim, next.Withheld = &claim, t.Result.WithheldPatch
	if intact, err := t.Mirror.Contains(ctx, next.baseTip, t.brief.Base); err != nil {
		return err
	} else if !intact && next.Withheld != "" {
		next.Withheld, next.Notes = "", append(next.Notes, "Edits to protected paths are not shown, since their patch quotes the rewritten history.")
	}
	t.Progress.Round, t.Progress.Spent, t.Progress.Dated = t.Progress.Round+1, t.Result.Usage, time.Time{}
	t.Progress.Commit, t.Progress.Signed, t.Progress.Pushed, t.Progress.Opened = "", false, false, false
	t.brief, t.Result = next, nil
	return t.checkpoint(ctx)
}
