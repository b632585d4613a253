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
)

// salvageTimeout bounds the saving of a failed turn's work.
const salvageTimeout = time.Minute

func (t *turn) end(outcome task.Outcome, reason, remedy string) {
	t.ledger.Outcome, t.ledger.Reason, t.ledger.Remedy = outcome, reason, remedy
}

// endWithoutChange takes the model's word that there is nothing to publish.
// Its edits are kept for the next turn, unless it ends with a plan.
func (t *turn) endWithoutChange(call finishCall) {
	if call.Outcome == task.Planned {
		t.ledger.Withheld, t.ledger.WithheldPatch = nil, ""
	}
	if call.Outcome == task.Planned || !t.hasEdits() {
		t.dropChange()
		if call.Outcome != task.GaveUp {
			t.ledger.Dropped = nil
		}
	} else {
		for i := range call.Replies {
			call.Replies[i].Resolved = false
		}
	}
	// What was said of a change that is not published must not bind later turns.
	t.ledger.Claim = task.Claim{
		Title: call.Title, Summary: call.Summary, Replies: call.Replies, Draft: call.Draft,
		Kind: t.Task.Kind, ChangedTests: t.Task.ChangedTests,
	}
	if call.Outcome == task.Planned {
		t.ledger.Plan = call.Summary
	}
	t.end(call.Outcome, "", "")
}

// hasEdits reports whether the recorded change holds a model's unpublished work, and not just a merge.
func (t *turn) hasEdits() bool {
	return t.ledger.Tree != "" && (t.ledger.Tree != t.startTree || t.Unfinished || t.Claim != nil)
}

// runOut ends a turn whose last attempt failed.
func (t *turn) runOut(ctx context.Context, fault objection) error {
	t.end(task.MaxIterationsReached,
		fmt.Sprintf("Attempt %d of %d failed because %s.", t.ledger.Attempts, t.maxAttempts, fault.forPeople),
		"A hint may help, or a higher max_iterations in .ai/config.yaml.")
	if t.ledger.Proof == nil {
		// The fault came before the proof, and an earlier change may stand.
		if t.ledger.Tree == "" {
			t.salvageToPublish(ctx)
		}
		return t.proveUngraded(ctx)
	}
	if !slices.ContainsFunc(t.ledger.Criteria, func(j task.Judgement) bool { return j.ID == task.CriterionKind && j.Pass }) {
		t.ledger.Kind = cmp.Or(t.ledger.StrictKind, t.ledger.Kind)
	}
	return nil
}

// stopShort ends a turn that hit a cap or got stuck: its change is kept and
// proven, but not graded. Any other cause is returned.
func (t *turn) stopShort(ctx context.Context, cause error) error {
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
		t.end(task.LimitReached, limit.Reason, limit.Remedy)
	case t.ledger.Tree != "":
		t.end(task.LimitReached, sentence(cause.Error()), "A hint may help, or a stronger model.")
	default:
		t.end(task.GaveUp, sentence(cause.Error()), "A hint may help, or a stronger model.")
	}
	return ctx.Err()
}

// proveUngraded proves a change that no grader will see, so excuses that need one are void.
func (t *turn) proveUngraded(ctx context.Context) error {
	state := &t.ledger.progress
	if state.Tree == "" {
		return nil
	}
	if kind := cmp.Or(state.StrictKind, state.Kind); kind != state.Kind || state.Untestable != "" {
		state.Kind, state.Untestable, state.Proof, state.Criteria = kind, "", nil, nil
	}
	if state.Proof != nil {
		return nil
	}
	return t.prove(ctx)
}

// interrupted ends a turn that was cancelled or failed, saving its work if it can.
func (t *turn) interrupted(ctx context.Context, cause error) {
	EndOnError(ctx, &t.ledger.Result, cause)
	timeout := salvageTimeout
	if ctx.Err() != nil {
		timeout = cancelGrace
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	if t.workspace != nil {
		t.salvage(ctx)
	} else if err := t.adoptBackup(ctx); err != nil {
		t.noteUnsaved(err)
	}
}

// EndOnError gives a result the outcome for an error: cancelled if ctx has ended, else failed.
func EndOnError(ctx context.Context, result *task.Result, cause error) {
	outcome, problem := task.Failed, explain(cause)
	if ctx.Err() != nil {
		outcome, problem = task.Cancelled, &task.Problem{Reason: "The work was stopped."}
	}
	result.Outcome, result.Reason, result.Remedy, result.Log = outcome, problem.Reason, problem.Remedy, problem.Log
}

// salvage captures the workspace's change if it can; otherwise the last one captured stands.
func (t *turn) salvage(ctx context.Context) findings {
	if t.Task.PlanOnly || t.workspace == nil {
		return findings{}
	}
	found, err := t.capture(ctx)
	if err != nil {
		t.noteUnsaved(err)
	} else if found.refused != nil {
		t.ledger.Notes = append(t.ledger.Notes, "Part of the change could not be saved: "+Clause(found.refused.Reason)+".")
	}
	return found
}

func (t *turn) noteUnsaved(cause error) {
	t.ledger.Notes = append(t.ledger.Notes, "The latest edits could not be saved: "+Clause(explain(cause).Reason)+".")
}

// salvageToPublish is salvage for an outcome that publishes. Edits with conflict markers are set aside.
func (t *turn) salvageToPublish(ctx context.Context) {
	found := t.salvage(ctx)
	if len(found.markers) == 0 {
		return
	}
	if t.hasEdits() {
		t.ledger.UnresolvedTree = t.ledger.Tree
	}
	t.dropChange()
	t.ledger.Notes = append(t.ledger.Notes, "Conflict markers remained in "+ShortList(found.markers)+", so the change is not published.")
}

func (t *turn) result() task.Result {
	result := t.ledger.Result
	result.Usage = t.budget.Usage()
	result.ChangedFiles = append([]string{}, result.ChangedFiles...) // a list in JSON, never null
	result.TestsPassed = result.Proof != nil && slices.ContainsFunc(result.Proof.Checks, func(c task.Check) bool {
		return c.ID == task.CheckPassesAfter && c.Status == task.Pass
	})
	result.Notes = slices.Concat(t.Policy.Warnings, result.Notes)
	if dropped := t.ledger.Dropped; len(dropped) > 0 {
		result.Notes = append(result.Notes, "Left out as ignored files, scratch files or build output: "+ShortList(dropped)+".")
	}
	if t.env != nil {
		result.BlockedHosts = t.env.BlockedHosts()
		result.Notes = append(result.Notes, t.env.Notes()...)
	}
	return result
}

func asProblem(err error) (*task.Problem, bool) { return errors.AsType[*task.Problem](err) }

// explain gives any error a reason and a remedy.
func explain(err error) *task.Problem {
	if problem, ok := asProblem(err); ok {
		return problem
	}
	return &task.Problem{Reason: sentence(err.Error()), Remedy: "Try again; if it happens again, tell whoever runs agentfix."}
}

// some names the first few of a list.
func ShortList(names []string) string {
	const shown = 8
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

func sentence(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + Clause(text[size:]) + "."
}

func Clause(text string) string { return strings.TrimRight(text, ".\n ") }
