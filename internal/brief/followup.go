package brief

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/discussion"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/repository"
	"github.com/agentfix/agentfix/internal/run"
)

// readFollowUp reads what there is to do on the run's open pull request, or finds that no turn is needed.
func (r *reader) readFollowUp(ctx context.Context, pull github.Pull) (next run.Next, err error) {
	t, b := r.Turn, r.brief
	if r.asks.Base != "" && r.asks.Base != pull.Base.Ref {
		return next, &task.Problem{
			Reason: fmt.Sprintf("#%d is already open against another branch, so `--base` does not apply.", pull.Number),
			Remedy: "Change its base on GitHub, or close it.",
		}
	}
	tips, err := r.Repo.Fetch(ctx, b.DefaultBranch, pull.Base.Ref, pull.Head.Ref)
	if errors.Is(err, git.ErrNoBranch) {
		return branchGone, nil
	}
	if err != nil {
		return next, err
	}
	// Broken files are reported only by a turn that has something to do.
	policy, policyErr := r.Repo.PolicyAt(ctx, tips[0])
	if repository.IsTransient(policyErr) {
		return next, policyErr
	}
	if b.Policy = policy; policyErr != nil {
		b.Policy = config.DefaultPolicy()
	}
	if err := r.placeOnPull(ctx, b, pull, tips[1], tips[2]); err != nil {
		return next, err
	}

	handled, err := r.handled(ctx)
	if err != nil {
		return next, err
	}
	fresh, next, err := r.readFeedback(ctx, handled)
	if err != nil || next.Decided() {
		return next, err
	}
	if err := r.readFailures(ctx, handled); err != nil {
		return next, err
	}
	if next, err := r.readConflicts(ctx, handled); err != nil || next.Decided() {
		return next, err
	}
	if next, err := r.checkWorthwhile(ctx, fresh); err != nil || next.Decided() {
		return next, err
	}
	if policyErr != nil {
		// It is said once for these, or every later event on the page would have it said again.
		t.Handled = append(t.Handled, b.Tackled...)
		for _, point := range fresh {
			t.Handled = append(t.Handled, Offered(point.Newest()))
		}
	}
	return next, policyErr
}

// handled returns the items that need no further turn. That includes the comments that came as commands or answers.
func (r *reader) handled(ctx context.Context) (map[string]bool, error) {
	items, err := r.Store.Handled(ctx, r.Turn.Run.ID)
	handled := lo.Associate(items, func(item string) (string, bool) { return item, true })
	for _, ask := range r.ever.Requests {
		if item, ok := itemOf(ask); ok {
			handled[item] = true
		}
	}
	return handled, err
}

// readFailures takes on the failed checks of our own head that are worth chasing, and reports the others.
func (r *reader) readFailures(ctx context.Context, handled map[string]bool) error {
	t, b := r.Turn, r.brief
	if !b.Policy.Autofix.CI || b.Head != t.Run.Head {
		return nil
	}
	if r.asks.Any() {
		handled = nil // a person may ask for another try
	}
	failures, err := r.Repo.Reader.Failures(ctx, b.Head, b.baseTip, publish.CheckName, handled)
	if err != nil {
		return err
	}
	var leftAlone []publish.LeftAlone
	var reported []string
	for _, failure := range failures {
		if failure.NotChased == "" {
			b.Task.FailedChecks, b.Tackled = append(b.Task.FailedChecks, failure.FailedCheck), append(b.Tackled, failure.Items...)
		} else if !r.asks.Any() {
			leftAlone = append(leftAlone, publish.LeftAlone{Name: failure.Name, Why: failure.NotChased})
			reported = append(reported, failure.Items[0])
		}
	}
	if len(reported) == 0 {
		return nil
	}
	if err := r.Repo.Notify(ctx, t.Run.ID+"/"+reported[0], t.Run.Pull, 0, publish.ChecksLeftAlone(b.Head, leftAlone)); err != nil {
		return err
	}
	t.Handled = append(t.Handled, reported...)
	return nil
}

// checkWorthwhile ends a turn that has found nothing new, or that would be one automatic turn too many.
func (r *reader) checkWorthwhile(ctx context.Context, fresh []discussion.Point) (next run.Next, err error) {
	t, b := r.Turn, r.brief
	fromMaintainer := slices.IndexFunc(fresh, func(p discussion.Point) bool { return p.Maintainer })
	nothingNew := len(fresh) == 0 && len(b.Tackled) == 0
	switch {
	case r.asks.Any():
		return next, nil
	case fromMaintainer >= 0:
		b.Requester, t.Scope.Automatic = fresh[fromMaintainer].From, false
		return next, nil
	case nothingNew && len(r.unlisted) > 0:
		return run.Wait(shortLag), nil
	case nothingNew:
		return run.To(run.StageDone), nil
	}
	t.Scope.Automatic = true
	if turns, since := t.Earlier.Automatic(); turns >= b.Policy.Autofix.MaxTurns {
		return run.To(run.StageDone), r.Repo.Notify(ctx, since+"/turn-cap", t.Run.Pull, 0, publish.TurnCap(turns))
	}
	return next, nil
}
