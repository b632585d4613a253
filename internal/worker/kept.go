package worker

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/discussion"
	"github.com/agentfix/agentfix/internal/store"
)

// kept is work that a turn did and did not publish.
type kept struct {
	turn store.Turn
	// brief is nil once the turn's transcript has been pruned.
	brief *brief
	// patch applies to the brief's head.
	patch []byte
}

// findKept returns the newest unpublished work, which includes all before it. Its patch is empty if there is none.
func (t *turn) findKept(ctx context.Context) (kept, error) {
	// This turn has work of its own if it was redirected.
	current := store.Turn{ID: t.ID, Result: &task.Result{}}
	for _, turn := range slices.Backward(append(slices.Clone(t.earlier), current)) {
		if turn.Progress.Published() && turn.Progress.PassedOver {
			continue
		} else if turn.Progress.Published() {
			break
		}
		b, err := t.briefOf(ctx, turn.ID)
		if err != nil {
			return kept{}, err
		}
		if turn.Result.Edits() != "" || b != nil && b.Unfinished {
			patch, err := t.Store.Patch(ctx, turn.ID)
			return kept{turn, b, patch}, err
		}
	}
	return kept{}, nil
}

// buildOnKept spares the model from doing again what has been paid for. It returns the brief to go on with.
func (t *turn) buildOnKept(ctx context.Context, b *brief, w wish) (*brief, error) {
	k, err := t.findKept(ctx)
	if err != nil {
		return nil, err
	}
	switch {
	case len(k.patch) == 0 && k.turn.Progress.Held == nil:
		return b, t.claimAsItStands(ctx, b, w)
	case t.Progress.Automatic && k.turn.Result.Outcome == task.Cancelled:
		t.Progress.PassedOver = true // only a person takes up what a person has stopped
		return b, t.claimAsItStands(ctx, b, w)
	case k.brief == nil && t.run.Pull != 0 && !k.turn.Progress.OwnPatch:
		b.Notes = append(b.Notes, mergeNotKept)
		return b, nil
	}
	before := cmp.Or(k.brief, &brief{})
	b.Outsider = b.Outsider || before.Outsider

	if held := k.turn.Progress.Held; held != nil && w.bare() && !b.Task.PlanOnly {
		if b.Approved, err = t.approved(ctx, w, k.turn, before.Approved); err != nil {
			return nil, err
		}
		if stands, err := t.stillStands(ctx, before, b); err != nil {
			return nil, err
		} else if stands {
			return t.publishHeld(ctx, k, b)
		}
		b.Claim = &held.Claim
	}
	if err := t.carry(ctx, before, k.patch, b); err != nil || b.Unfinished {
		return b, err
	}
	b.Claim = nil
	return b, nil
}

// claimAsItStands leaves the worker out of a turn that only needs a proof and a grade.
func (t *turn) claimAsItStands(ctx context.Context, b *brief, w wish) (err error) {
	last := t.earlier.last()
	switch {
	case b.asksForMore() || len(b.Conflicts) > 0 || b.Task.PlanOnly || w.workflow != "" || len(w.rubric) > 0:
	case b.Merging || b.Replaces != nil:
		published, _ := t.earlier.lastPublished()
		claim := published.Result.Claim
		if claim.Title, claim.Replies = "", nil; b.Merging {
			claim.Summary = "The base is merged in, with no conflict."
		}
		b.Claim = &claim
	case w.bare() && last.Result.Outcome == task.GraderFailed && last.Progress.Commit == b.Head:
		claim := last.Result.Claim
		b.Claim = &claim
		b.Start, err = t.Mirror.Tree(ctx, b.Head)
	}
	return err
}

// stillStands reports whether the branches, as now reads them, still have the commits that before was laid on.
func (t *turn) stillStands(ctx context.Context, before, now *brief) (bool, error) {
	if before.replacedHead() != now.replacedHead() {
		return false, nil
	}
	if has, err := t.Mirror.Contains(ctx, now.baseTip, before.Base); err != nil || !has {
		return false, err
	}
	return t.Mirror.Contains(ctx, now.Head, before.Head)
}

// publishHeld makes the held result this turn's. Feedback that it does not cover goes to the next turn.
func (t *turn) publishHeld(ctx context.Context, k kept, b *brief) (*brief, error) {
	before, progress := k.brief, k.turn.Progress
	if err := t.restore(ctx, k.turn.ID, before, progress.Held.Tree); err != nil {
		return nil, err
	}
	before.Seen, before.Policy, before.Approved, before.Outsider, before.Replays = b.Seen, b.Policy, b.Approved, b.Outsider, 0
	before.DefaultBranch, before.Left = b.DefaultBranch, b.Left
	for _, point := range b.Points {
		if !slices.ContainsFunc(before.Points, func(p discussion.Point) bool { return p.Newest() == point.Newest() }) {
			before.Left = append(before.Left, point.Newest())
		}
	}
	if t.run.Pull != 0 || t.run.BaseBranch == "" && !b.Stacked {
		before.BaseBranch = b.BaseBranch
	}
	result := *progress.Held
	result.Usage = task.Usage{}
	t.Result, t.Progress.Ended, t.Progress.Dated = &result, time.Now(), progress.Dated
	if progress.Signed {
		t.Progress.Commit, t.Progress.Signed = progress.Commit, true
	}
	return before, nil
}
