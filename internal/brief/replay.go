package brief

import (
	"context"
	"errors"
	"fmt"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/run"
)

// maxReplays bounds how often a turn follows a branch that people keep pushing to.
const maxReplays = 3

// FollowPull reports whether the turn's commit is on the open pull request already.
// If people have moved the branches under the change, it replays the change.
func (br Branches) FollowPull(ctx context.Context) (landed bool, next run.Next, err error) {
	b := br.Turn.Brief
	pull, tips, next, err := br.fetchPull(ctx)
	if err != nil || next.Decided() {
		return false, next, err
	}
	if landed, err = br.Repo.Mirror.Contains(ctx, tips.head, br.Turn.Delivery.Commit); err != nil || landed {
		return landed, next, err
	}
	now := b.unplaced()
	if err := br.placeOnPull(ctx, now, pull, tips.base, tips.head); err != nil {
		return false, next, err
	}
	stands, err := stillStands(ctx, br.Repo.Mirror, b, now)
	if err != nil || stands && (b.Replaces != nil || tips.head == b.Head) {
		return false, next, err
	}
	next, err = br.replayOn(ctx, now)
	return false, next, err
}

// pullTips are the commits that a pull request's two branches are at.
type pullTips struct{ base, head string }

func (br Branches) fetchPull(ctx context.Context) (pull github.Pull, tips pullTips, next run.Next, err error) {
	if pull, next, err = br.readPull(ctx); err != nil || next.Decided() {
		return pull, tips, next, err
	}
	commits, err := br.Repo.Fetch(ctx, pull.Base.Ref, pull.Head.Ref)
	if errors.Is(err, git.ErrNoBranch) {
		return pull, tips, branchGone, nil
	}
	if err != nil {
		return pull, tips, next, err
	}
	return pull, pullTips{commits[0], commits[1]}, next, nil
}

// Replay moves the turn's change onto the branches as they are now, where it has to be proven again.
func (br Branches) Replay(ctx context.Context, base Base) (run.Next, error) {
	now := br.Turn.Brief.unplaced()
	if br.Turn.Run.Pull == 0 {
		if now.BaseBranch == now.DefaultBranch {
			now.DefaultBranch = base.Name
		}
		now.BaseBranch, now.baseTip, now.Base, now.Head = base.Name, base.Tip, base.Tip, base.Tip
		return br.replayOn(ctx, now)
	}
	pull, tips, next, err := br.fetchPull(ctx)
	if err != nil || next.Decided() {
		return next, err
	}
	if err := br.placeOnPull(ctx, now, pull, tips.base, tips.head); err != nil {
		return next, err
	}
	return br.replayOn(ctx, now)
}

func (br Branches) replayOn(ctx context.Context, now *Brief) (next run.Next, err error) {
	t := br.Turn
	if now.Replays++; now.Replays > maxReplays {
		return next, &task.Problem{
			Reason: fmt.Sprintf("People pushed to the branch %d times while the change was being proven.", now.Replays),
			Remedy: "Wait until the branch is quiet.",
		}
	}
	patch, err := br.Store.Patch(ctx, t.ID)
	if err != nil {
		return next, err
	}
	if err := carry(ctx, br.Repo, t.Brief, patch, now); err != nil {
		return next, err
	}
	if !now.Unfinished && (t.Run.Pull == 0 || now.Replaces != nil) {
		return now.NothingLeft(), nil
	}
	now.Claim, now.Withheld = new(t.Result.Claim), t.Result.WithheldPatch
	if intact, err := br.Repo.Mirror.Contains(ctx, now.baseTip, t.Brief.Base); err != nil {
		return next, err
	} else if !intact && now.Withheld != "" {
		now.Withheld, now.Notes = "", append(now.Notes, "Edits to protected paths are not shown, since their patch quotes the rewritten history.")
	}
	t.Work.Round, t.Work.Spent = t.Work.Round+1, t.Result.Usage
	t.Brief, t.Result, t.Delivery = now, nil, run.Delivery{}
	return run.To(run.StageWork), t.Checkpoint(ctx, br.Repo.Mirror)
}

// stillStands reports whether the branches, as the brief now has read them, still have the commits that the brief before was placed on.
func stillStands(ctx context.Context, mirror *git.Repo, before, now *Brief) (bool, error) {
	if before.replacedHead() != now.replacedHead() {
		return false, nil
	}
	if has, err := mirror.Contains(ctx, now.baseTip, before.Base); err != nil || !has {
		return false, err
	}
	return mirror.Contains(ctx, now.Head, before.Head)
}
