package worker

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/discussion"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/store"
)

const (
	// One turn takes this much feedback, and the next turn the rest.
	pointsPerTurn = 125
	bytesPerTurn  = 100 << 10
	// GitHub's lists can lag behind its webhooks. Other work waits briefly for a comment
	// that is not listed yet, and after the longer time it is taken to have been deleted.
	briefLag   = 4 * time.Second
	longestLag = 5 * time.Minute
	// offered marks feedback that a turn was given and did not answer. It starts no turn by itself.
	offered = "offered/"
)

var asksForMerge = regexp.MustCompile(`(?i)conflict|\bmerge\b|\brebase\b`)

// briefFollowUp lays out a turn on the run's open pull request, or finds that none is needed.
func (t *turn) briefFollowUp(ctx context.Context, b *brief, w, ever wish) error {
	pull, err := t.openPull(ctx)
	if err != nil {
		return err
	}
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
	if err := t.placeOn(ctx, b, baseTip, head); err != nil {
		return err
	}

	handled, err := t.handled(ctx, ever)
	if err != nil {
		return err
	}
	fresh, err := t.readFeedback(ctx, b, w, handled)
	if err != nil {
		return err
	}
	if err := t.readFailures(ctx, b, w, baseTip, handled); err != nil {
		return err
	}
	if err := t.readConflicts(ctx, b, w, baseTip, handled); err != nil {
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

// handled returns what needs no further turn. That includes the comments that came as commands or answers.
func (t *turn) handled(ctx context.Context, ever wish) (map[string]bool, error) {
	items, err := t.Store.Handled(ctx, t.run.ID)
	handled := make(map[string]bool, len(items))
	for _, item := range items {
		handled[item] = true
	}
	for _, ask := range ever.asks {
		if item, ok := itemOf(ask); ok {
			handled[item] = true
		}
	}
	return handled, err
}

func itemOf(r store.Request) (string, bool) {
	kind, ok := map[store.Trigger]discussion.ItemKind{
		store.Comment: discussion.ConversationComment, store.Review: discussion.ReviewBody, store.ReviewComment: discussion.InlineComment,
	}[r.Trigger]
	return discussion.Item(kind, r.ItemID), ok
}

// readFeedback gives the brief its share of the unanswered feedback, and returns the part that no turn has been offered.
func (t *turn) readFeedback(ctx context.Context, b *brief, w wish, handled map[string]bool) (fresh []discussion.Point, err error) {
	feedback, err := t.reader.Feedback(ctx, t.run.Pull, handled, b.Policy.Autofix.Bots)
	if err != nil {
		return nil, err
	}
	t.run.Reviewed = t.run.Reviewed || feedback.Reviewed
	t.unlisted = slices.DeleteFunc(slices.Clone(t.requests), func(r store.Request) bool {
		item, ok := itemOf(r)
		return r.Intent != store.Wake || !ok || feedback.Listed[item] || time.Since(r.Received) > longestLag
	})
	if len(t.unlisted) > 0 && len(w.asks) == 0 && time.Since(t.Created) < t.Settings.Server.FeedbackQuiet+briefLag {
		return nil, postponed{briefLag / 8}
	}

	points, continues := feedback.Points, t.earlier.last().Progress.Continued
	asked := len(w.asks) > 0 || continues || slices.ContainsFunc(points, func(p discussion.Point) bool { return p.Commanded })
	if !b.Policy.Autofix.Reviews && !asked {
		points = nil
	}
	size := 0
	for _, point := range points {
		if !handled[offered+point.Newest()] || continues {
			fresh = append(fresh, point)
		}
		size += len(point.Body) + len(point.Hunk)
		for _, earlier := range point.Thread {
			size += len(earlier.Body)
		}
		if len(b.Points) == pointsPerTurn || len(b.Points) > 0 && size > bytesPerTurn {
			b.Left = append(b.Left, point.Newest())
			continue
		}
		b.Points, b.Task.Feedback = append(b.Points, point), append(b.Task.Feedback, point.Feedback)
	}
	return fresh, nil
}

// readFailures takes on the failed checks of our own head that are worth chasing, and reports the others.
func (t *turn) readFailures(ctx context.Context, b *brief, w wish, baseTip string, handled map[string]bool) error {
	if !b.Policy.Autofix.CI || b.Head != t.run.Head {
		return nil
	}
	if len(w.asks) > 0 {
		handled = nil // a person may ask for another try
	}
	failures, err := t.reader.Failures(ctx, b.Head, baseTip, publish.CheckName, handled)
	if err != nil {
		return err
	}
	var leftAlone []publish.LeftAlone
	var reported []string
	for _, failure := range failures {
		if failure.NotChased == "" {
			b.Task.FailedChecks, b.Tackled = append(b.Task.FailedChecks, failure.FailedCheck), append(b.Tackled, failure.Items...)
		} else if len(w.asks) == 0 {
			leftAlone = append(leftAlone, publish.LeftAlone{Name: failure.Name, Why: failure.NotChased})
			reported = append(reported, failure.Items[0])
		}
	}
	if len(reported) == 0 {
		return nil
	}
	if err := t.Notify(ctx, t.run.ID+"/"+reported[0], t.run.Pull, 0, publish.ChecksLeftAlone(b.Head, leftAlone)); err != nil {
		return err
	}
	t.reported = reported
	return nil
}

// readConflicts merges the base in if the two conflict, on request or once a person has reviewed.
func (t *turn) readConflicts(ctx context.Context, b *brief, w wish, baseTip string, handled map[string]bool) error {
	asked := len(w.asks) > 0 && b.Policy.Autofix.Conflicts || asksForMerge.MatchString(w.instructions)
	if b.Base == baseTip || b.Task.PlanOnly || !asked && (!b.Policy.Autofix.Conflicts || !t.run.Reviewed) {
		return nil
	}
	tree, conflicts, err := t.Mirror.Merge(ctx, b.Head, baseTip)
	if err != nil {
		return fmt.Errorf("merging the base: %w", err)
	}
	item := "conflict/" + b.Head + "/" + strings.Join(conflicts[:min(len(conflicts), 1)], "")
	if len(conflicts) > 0 && (asked || !handled[item]) {
		b.Base, b.Start, b.Conflicts, b.Merging, b.Tackled = baseTip, tree, conflicts, true, append(b.Tackled, item)
	}
	return nil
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
