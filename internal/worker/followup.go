package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/discussion"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/store"
)

// briefFollowUp lays out a turn on the run's open pull request, or finds that none is needed.
func (t *turn) briefFollowUp(ctx context.Context, b *brief, pull github.Pull, w wish, all []store.Request) error {
	b.BaseBranch = pull.Base.Ref
	if w.base != "" && w.base != b.BaseBranch {
		return &task.Problem{
			Reason: fmt.Sprintf("#%d is already open against another branch, so `--base` does not apply.", pull.Number),
			Remedy: "Change its base on GitHub, or close it.",
		}
	}
	commits, err := t.fetch(ctx, b.DefaultBranch, b.BaseBranch, pull.Head.Ref)
	if errors.Is(err, git.ErrNoBranch) {
		return branchGone
	}
	if err != nil {
		return err
	}
	baseTip, head := commits[1], commits[2]
	// Broken files are reported only by a turn that has something to do.
	policy, policyErr := t.policyAt(ctx, commits[0])
	if passing(policyErr) {
		return policyErr
	}
	if b.Policy = policy; policyErr != nil {
		b.Policy = config.DefaultPolicy()
	}
	if err := t.placeOn(ctx, b, pull, baseTip, head); err != nil {
		return err
	}

	handled, err := t.handled(ctx, wishOf(all))
	if err != nil {
		return err
	}
	fresh, err := t.readFeedback(ctx, b, w, handled, stoppedWakes(all))
	if err != nil {
		return err
	}
	if err := t.readFailures(ctx, b, w, baseTip, handled); err != nil {
		return err
	}
	if err := t.readConflicts(ctx, b, w, handled); err != nil {
		return err
	}
	if err := t.weigh(ctx, b, w, fresh); err != nil {
		return err
	}
	if policyErr != nil {
		// Said once for these, or every later event on the page would have it said again.
		t.reported = append(t.reported, b.Tackled...)
		for _, point := range fresh {
			t.reported = append(t.reported, offered+point.Newest())
		}
	}
	return policyErr
}

var branchGone = ended{task.Cancelled, task.Problem{Reason: "The pull request's branch, or its base, has been deleted."}}

// openPull reads the run's pull request, whose branch may have been renamed since.
func (t *turn) openPull(ctx context.Context) (github.Pull, error) {
	pull, err := t.GitHub.Pull(ctx, t.run.Pull)
	if err != nil {
		return pull, fmt.Errorf("reading the pull request: %w", err)
	}
	if !pull.IsOpen() {
		return pull, ended{task.Cancelled, task.Problem{Reason: fmt.Sprintf("#%d has been merged or closed.", pull.Number)}}
	}
	t.run.Branch, t.run.BaseBranch = pull.Head.Ref, pull.Base.Ref
	return pull, nil
}

// weigh decides whether what was found is worth a turn.
func (t *turn) weigh(ctx context.Context, b *brief, w wish, fresh []discussion.Point) error {
	if len(w.asks) > 0 {
		return nil
	}
	if i := slices.IndexFunc(fresh, func(p discussion.Point) bool { return p.Maintainer }); i >= 0 {
		b.Requester, t.Progress.Automatic = fresh[i].From, false
		return nil
	}
	if len(fresh) == 0 && len(b.Tackled) == 0 {
		if len(t.unlisted) > 0 {
			return postponed{briefLag}
		}
		return errNothingToDo
	}
	t.Progress.Automatic = true
	if turns, since := t.earlier.unattended(); turns >= b.Policy.Autofix.MaxTurns {
		if err := t.Notify(ctx, since+"/turn-cap", t.run.Pull, 0, publish.TurnCap(turns)); err != nil {
			return err
		}
		return errNothingToDo
	}
	return nil
}
