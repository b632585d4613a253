package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/loop"
	"github.com/agentfix/agentfix/internal/markup"
)

const (
	// salvageTimeout bounds the saving of a failed turn's work, and cancelGrace that of a cancelled turn's.
	salvageTimeout = time.Minute
	cancelGrace    = 15 * time.Second
)

// endAtLastAttempt ends a turn whose last attempt failed.
func (t *turn) endAtLastAttempt(ctx context.Context, objection Objection) error {
	s := t.state
	s.end(task.MaxIterationsReached,
		fmt.Sprintf("Attempt %d of %d failed because %s.", s.Attempts, t.project.maxAttempts, objection.ForPeople),
		"A hint may help, or a higher max_iterations in .ai/config.yaml.")
	if s.Proof == nil {
		// The objection came before the proof, and an earlier change may stand.
		if s.Tree == "" {
			t.salvageToPublish(ctx)
		}
		return t.proveUngraded(ctx)
	}
	if !slices.ContainsFunc(s.Criteria, func(j task.Judgement) bool { return j.ID == task.CriterionKind && j.Pass }) {
		s.Kind = cmp.Or(s.StrictKind, s.Kind)
	}
	return nil
}

// endAtLimit ends a turn that hit a cap or got stuck: its change is kept and
// proven, but not graded. Any other cause is returned.
func (t *turn) endAtLimit(ctx context.Context, cause error) error {
	limit, capped := errors.AsType[*loop.LimitError](cause)
	if !capped && !errors.Is(cause, loop.ErrStuck) {
		return cause
	}
	t.salvageToPublish(ctx)
	if err := t.proveUngraded(ctx); err != nil {
		return err
	}
	switch {
	case capped:
		t.state.end(task.LimitReached, limit.Reason, limit.Remedy)
	case t.state.Tree != "":
		t.state.end(task.LimitReached, sentence(cause.Error()), "A hint may help, or a stronger model.")
	default:
		t.state.end(task.GaveUp, sentence(cause.Error()), "A hint may help, or a stronger model.")
	}
	return ctx.Err()
}

// proveUngraded proves a change that no grader will see, so excuses that need one are void.
func (t *turn) proveUngraded(ctx context.Context) error {
	s := t.state
	if s.Tree == "" {
		return nil
	}
	if kind := cmp.Or(s.StrictKind, s.Kind); kind != s.Kind || s.Untestable != "" {
		s.Kind, s.Untestable, s.Proof, s.Criteria = kind, "", nil, nil
	}
	if s.Proof != nil {
		return nil
	}
	verdict, err := t.project.Verify(ctx, s.change(), nil)
	s.record(verdict)
	return err
}

// endInterrupted ends a turn that was cancelled or failed, saving its work if it can.
func (t *turn) endInterrupted(ctx context.Context, cause error) {
	EndOnError(ctx, &t.state.Result, cause)
	timeout := salvageTimeout
	if ctx.Err() != nil {
		timeout = cancelGrace
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	t.salvage(ctx)
}

// EndOnError gives a result the outcome for an error: cancelled if ctx has ended, else failed.
func EndOnError(ctx context.Context, result *task.Result, cause error) {
	outcome, problem := task.Failed, explain(cause)
	if ctx.Err() != nil {
		outcome, problem = task.Cancelled, &task.Problem{Reason: "The work was stopped."}
	}
	result.Outcome, result.Reason, result.Remedy, result.Log = outcome, problem.Reason, problem.Remedy, problem.Log
}

// salvage saves the latest edits if it can; otherwise the last change that was captured stands.
func (t *turn) salvage(ctx context.Context) (edits Edits) {
	var err error
	switch {
	case t.job.Task.PlanOnly:
	case t.coder.workspace != nil:
		edits, err = t.capture(ctx)
	default:
		err = t.adoptBackup(ctx)
	}
	if err != nil {
		t.state.Notes = append(t.state.Notes, "The latest edits could not be saved: "+Clause(explain(err).Reason)+".")
	} else if edits.Refused != nil {
		t.state.Notes = append(t.state.Notes, "Part of the change could not be saved: "+Clause(edits.Refused.Reason)+".")
	}
	return edits
}

// salvageToPublish is salvage for an outcome that publishes. Edits with conflict markers are set aside.
func (t *turn) salvageToPublish(ctx context.Context) {
	markers := t.salvage(ctx).Markers
	if len(markers) == 0 {
		return
	}
	if t.hasEdits() {
		t.state.UnresolvedTree = t.state.Tree
	}
	t.state.dropChange()
	t.state.Notes = append(t.state.Notes, "Conflict markers remained in "+ShortList(markers)+", so the change is not published.")
}

// adoptBackup makes the last backup, less any protected path, the change of a turn that ends before it has its workspace back.
func (t *turn) adoptBackup(ctx context.Context) error {
	start := t.coder.Start
	if t.coder.backup == nil || start == "" {
		return nil
	}
	stored := t.coder.backup.state()
	captured := t.state.Tree != "" && t.state.Tree != start
	if stored.tree == "" || stored.tree == start || captured && len(stored.since) > 0 {
		return nil // The backup has nothing, or may be the older of the two.
	}
	tree, err := stored.restore(ctx, t.repo, start)
	if err != nil {
		return err
	}
	if tree, _, err = revertProtected(ctx, t.repo, t.job.Policy, start, tree); err != nil {
		return err
	}
	return t.adopt(ctx, tree)
}

// explain gives any error a reason and a remedy.
func explain(err error) *task.Problem {
	if problem, ok := errors.AsType[*task.Problem](err); ok {
		return problem
	}
	return &task.Problem{Reason: sentence(err.Error()), Remedy: "Try again; if it happens again, tell whoever runs agentfix."}
}

// ShortList names the first few of a list.
func ShortList(names []string) string { return markup.ShortList(names, 8) }

func sentence(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + Clause(text[size:]) + "."
}

// Clause returns text without its final period, to stand inside a sentence.
func Clause(text string) string { return strings.TrimRight(text, ".\n ") }
