package brief

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/discussion"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/run"
)

// takeover starts a turn from what earlier turns did and did not publish, so that the model need not do it again.
type takeover struct {
	Branches
	asks run.Asks
}

// unpublished is the work of one such turn.
type unpublished struct {
	turn run.Turn
	// brief is nil once the turn's transcript has been pruned.
	brief *Brief
	// patch applies to the brief's head.
	patch []byte
}

// start returns the brief to go on with. If the turn only publishes held work, it also sets the turn's result.
func (o takeover) start(ctx context.Context, b *Brief) (*Brief, error) {
	t := o.Turn
	old, err := o.findUnpublished(ctx)
	switch {
	case err != nil:
		return nil, err
	case len(old.patch) == 0 && !old.turn.HoldsWork():
		return b, o.reuseClaim(ctx, b)
	case t.Scope.Automatic && old.turn.Result.Outcome == task.Cancelled:
		t.Scope.SkippedEdits = true // only a person takes up what a person has stopped
		return b, o.reuseClaim(ctx, b)
	case old.brief == nil && t.Run.Pull != 0 && !old.turn.Work.OwnPatch:
		b.Notes = append(b.Notes, mergeLost)
		return b, nil
	}
	before := cmp.Or(old.brief, &Brief{})
	b.Outsider = b.Outsider || before.Outsider

	if old.turn.HoldsWork() && o.asks.IsBare() && !b.Task.PlanOnly {
		if b.Approved, err = o.approved(ctx, old.turn, before.Approved); err != nil {
			return nil, err
		}
		if stands, err := stillStands(ctx, o.Repo.Mirror, before, b); err != nil {
			return nil, err
		} else if stands {
			return o.adoptHeld(ctx, old, b)
		}
		b.Claim = &old.turn.Delivery.Held.Claim
	}
	if err := carry(ctx, o.Repo, before, old.patch, b); err != nil || b.Unfinished {
		return b, err
	}
	b.Claim = nil
	return b, nil
}

// findUnpublished returns the newest such work, which includes all before it. Its patch is empty if there is none.
func (o takeover) findUnpublished(ctx context.Context) (unpublished, error) {
	current := run.Turn{ID: o.Turn.ID, Result: &task.Result{}} // it has work of its own if it was redirected
	for _, turn := range slices.Backward(append(slices.Clone(o.Turn.Earlier), current)) {
		if turn.Delivery.Published() && turn.Scope.SkippedEdits {
			continue
		} else if turn.Delivery.Published() {
			break
		}
		b, err := Load(ctx, o.Store, turn.ID)
		if err != nil {
			return unpublished{}, err
		}
		if turn.Result.Edits() != "" || b != nil && b.Unfinished {
			patch, err := o.Store.Patch(ctx, turn.ID)
			return unpublished{turn, b, patch}, err
		}
	}
	return unpublished{}, nil
}

// reuseClaim leaves the coder out of a turn that only needs a proof and a grade.
func (o takeover) reuseClaim(ctx context.Context, b *Brief) (err error) {
	last := o.Turn.Earlier.Last()
	needsCoder := b.AsksForMore() || len(b.Conflicts) > 0 || b.Task.PlanOnly || o.asks.Workflow != "" || len(o.asks.Rubric) > 0
	switch {
	case needsCoder:
	case b.UpdatesBranch():
		b.Claim = new(o.Turn.Earlier.LastPublished().Result.Claim)
		if b.Claim.Title, b.Claim.Replies = "", nil; b.Merging {
			b.Claim.Summary = "The base is merged in, with no conflict."
		}
	case o.asks.IsBare() && last.Result.Outcome == task.GraderFailed && last.Delivery.Commit == b.Head:
		b.Claim = new(last.Result.Claim)
		b.Start, err = o.Repo.Mirror.Tree(ctx, b.Head)
	}
	return err
}

// approved returns the change to the build that may be pushed: the one that the held turn showed,
// if a request approves it, or else the one that was approved before.
func (o takeover) approved(ctx context.Context, held run.Turn, before string) (string, error) {
	diff := held.Delivery.BuildDiff
	if diff == "" {
		return before, nil
	}
	shown, err := o.Repo.StatusWritten(ctx, held.ID, held.Status.Page)
	approves := func(r run.Request) bool { return held.IsApprovedBy(r, shown, publish.FitsComments(diff)) }
	if err != nil || !slices.ContainsFunc(o.asks.Requests, approves) {
		return "", err
	}
	return diff, nil
}

// adoptHeld makes the held result this turn's, under its own brief. Feedback that it does not cover goes to the next turn.
func (o takeover) adoptHeld(ctx context.Context, old unpublished, now *Brief) (*Brief, error) {
	t, b, held := o.Turn, old.brief, old.turn.Delivery
	if err := o.restore(ctx, old.turn.ID, b, held.Held.Tree); err != nil {
		return nil, err
	}
	b.Seen, b.Policy, b.Approved, b.Outsider, b.Replays = now.Seen, now.Policy, now.Approved, now.Outsider, 0
	b.DefaultBranch, b.Left = now.DefaultBranch, now.Left
	for _, point := range now.Points {
		if !slices.ContainsFunc(b.Points, func(p discussion.Point) bool { return p.Newest() == point.Newest() }) {
			b.Left = append(b.Left, point.Newest())
		}
	}
	if t.Run.Pull != 0 || t.Run.BaseBranch == "" && !now.Stacked {
		b.BaseBranch = now.BaseBranch
	}
	t.Result = new(*held.Held)
	t.Result.Usage, t.Work.Ended, t.Delivery.Dated = task.Usage{}, time.Now(), held.Dated
	if held.Signed {
		t.Delivery.Commit, t.Delivery.Signed = held.Commit, true
	}
	return b, nil
}
