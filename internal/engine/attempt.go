package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/grader"
	"github.com/agentfix/agentfix/internal/loop"
	"github.com/agentfix/agentfix/internal/prompt"
	"github.com/agentfix/agentfix/internal/proof"
	"github.com/agentfix/agentfix/sandbox"
)

// objection is why a change is not accepted. The zero value accepts it.
type objection struct {
	// forModel says what to put right, and forPeople ends the sentence "the last attempt failed because".
	forModel, forPeople string
}

func (o objection) raised() bool { return o != objection{} }

// attempt checks a change that the model calls finished.
func (t *turn) attempt(ctx context.Context, claim task.Claim) (loop.Reply, error) {
	t.claim(claim)
	last := t.ledger.Attempts+1 >= t.maxAttempts
	fault, err := t.inspect(ctx, last)
	if err == nil && !fault.raised() && t.ledger.Outcome == "" {
		if err = t.prove(ctx); err != nil {
			return loop.Reply{}, err
		}
		if warnings := t.newWarnings(); len(warnings) > 0 && t.ledger.Proof.Status != task.Fail {
			for _, warning := range warnings {
				t.emit(task.Event{Kind: task.EventNote, Text: "Sent back at no attempt's cost. " + warning.Text + " " + ShortList(warning.Names) + "."})
			}
			t.phase(task.PhaseWork)
			return loop.Reply{Text: prompt.Warned(proof.Explain(warnings))}, nil
		}
		fault, err = t.judge(ctx)
	}
	if err != nil {
		return loop.Reply{}, err
	}
	if t.ledger.Outcome != task.Unverified {
		t.ledger.Attempts++
	}
	switch {
	case !fault.raised():
		return t.done(), nil
	case last:
		err = t.runOut(ctx, fault)
		return t.done(), err
	}
	t.emit(task.Event{Kind: task.EventNote, Text: "Sent back because " + fault.forPeople + "."})
	t.phase(task.PhaseWork)
	dropped := t.ledger.Dropped
	if proven := t.ledger.Proof; proven != nil && proven.Status == task.Fail {
		dropped = slices.DeleteFunc(slices.Clone(dropped), func(path string) bool { return slices.Contains(t.ledger.Authored, path) }) // A warning names those.
	}
	return loop.Reply{Text: prompt.SentBack(fault.forModel, dropped, t.maxAttempts-t.ledger.Attempts)}, nil
}

// maxWarnings keeps a model that earns ever new warnings from going round for ever.
const maxWarnings = 8

// newWarnings returns the proof's warnings that the model has not heard, and notes them as heard.
func (t *turn) newWarnings() []task.Warning {
	if len(t.ledger.Heard) >= maxWarnings {
		return nil
	}
	unheard := slices.DeleteFunc(slices.Clone(t.ledger.Proof.Warnings), func(w task.Warning) bool {
		return slices.ContainsFunc(t.ledger.Heard, func(heard task.Warning) bool {
			return heard.ID == w.ID && !slices.ContainsFunc(w.Names, func(name string) bool { return !slices.Contains(heard.Names, name) })
		})
	})
	t.ledger.Heard = append(t.ledger.Heard, unheard...)
	return unheard
}

// claim records the model's words, and forgets the checks made of its last ones.
func (t *turn) claim(claim task.Claim) {
	t.ledger.Claim = t.inherit(claim)
	t.ledger.Proof, t.ledger.Criteria = nil, nil
	if t.ledger.Kind.NeedsFailingTest() {
		t.ledger.StrictKind = t.ledger.Kind
	}
}

// inspect takes the change out of the workspace, and looks for faults that need no test run.
func (t *turn) inspect(ctx context.Context, last bool) (objection, error) {
	found, err := t.capture(ctx)
	if found.refused != nil {
		err = found.refused
	}
	if problem, ok := asProblem(err); ok {
		return objection{problem.Error(), "the change could not be taken from the sandbox: " + Clause(problem.Reason)}, nil
	}
	switch {
	case err != nil:
		return objection{}, err
	case len(found.markers) > 0:
		if len(t.Conflicts) > 0 {
			t.dropChange() // Half of a merge must not reach the branch.
		}
		return objection{prompt.Markers(found.markers), "conflict markers remained in " + ShortList(found.markers)}, nil
	case len(t.ledger.Withheld) > 0 && !t.ledger.Warned && !last:
		t.ledger.Warned = true
		return objection{prompt.Protected(t.ledger.Withheld), "it changed protected paths: " + ShortList(t.ledger.Withheld)}, nil
	case !found.empty:
		return objection{}, nil
	case len(t.ledger.Withheld) > 0:
		t.end(task.GaveUp, "The whole change is to protected paths, which agentfix never pushes: "+ShortList(t.ledger.Withheld)+".",
			"Review the withheld patch, and apply it yourself.")
		return objection{}, nil
	case t.Task.Unaccepted:
		// What was amiss may have been put right outside the change: in the configuration, say, or by an instruction.
		return objection{}, t.adopt(ctx, t.startTree)
	default:
		return objection{prompt.Unchanged(), "no file was changed"}, nil
	}
}

// checkAsItStands proves and grades the job's own change, with no worker.
func (t *turn) checkAsItStands(ctx context.Context) error {
	t.claim(*t.Claim)
	if err := t.adopt(ctx, t.startTree); err != nil {
		return err
	}
	if err := t.prove(ctx); err != nil {
		return err
	}
	fault, err := t.judge(ctx)
	t.ledger.Rejection = fault.forModel
	return err
}

// judge goes by the proof, and then by the grade. With no objection, the turn has its outcome.
func (t *turn) judge(ctx context.Context) (objection, error) {
	proven := *t.ledger.Proof
	if proven.Status == task.Fail {
		return objection{proof.SendBack(proven), "the proof did not hold, on the check " + ShortList(failedChecks(proven))}, nil
	}

	err := t.grade(ctx)
	if proven.Status != task.Pass && t.ledger.StrictKind != "" {
		t.ledger.Kind = t.ledger.StrictKind // Or the next turn would inherit the weaker kind, and pass by it.
	}
	if errors.Is(err, grader.ErrNoVerdict) {
		reason := sentence(err.Error())
		if proven.Status != task.Pass {
			reason += " The change is not proven either. " + proven.Reason
		}
		t.end(task.GraderFailed, reason, "The change can be reviewed without a grade.")
		return objection{}, nil
	}
	if err != nil {
		return objection{}, err
	}
	failed := slices.DeleteFunc(slices.Clone(t.ledger.Criteria), func(j task.Judgement) bool { return j.Pass })
	switch {
	case len(failed) > 0:
		return objection{prompt.Rejected(failed), "the grader rejected it on " + ShortList(criterionIDs(failed))}, nil
	case proven.Status == task.Pass:
		t.end(task.Satisfied, "", "")
	default:
		t.end(task.Unverified, proven.Reason, proven.Remedy)
	}
	return objection{}, nil
}

// workflowKinds are the workflows whose very name says what kind of change is wanted.
var workflowKinds = map[string]task.Kind{"fix-bug": task.KindFix, "add-feature": task.KindFeature}

func (t *turn) prove(ctx context.Context) error {
	defer t.budget.Pause()()
	t.phase(task.PhaseProof)
	proven, err := t.prover.Prove(ctx, proof.Request{
		Tree: t.ledger.Tree, Claim: t.ledger.Claim, LeftOut: t.ledger.Authored,
		Expected: cmp.Or(workflowKinds[t.Task.Workflow], t.ledger.StrictKind),
	})
	if err != nil {
		return err
	}
	t.ledger.Proof = &proven
	if proven.Status == task.Pass {
		t.ledger.Untestable = "" // the excuse was not needed
	}
	return nil
}

func (t *turn) grade(ctx context.Context) (err error) {
	t.phase(task.PhaseGrade)
	state := &t.ledger.progress
	grading := prompt.Grading{
		Brief: t.brief, Criteria: t.criteria, Steering: state.Steering, Withheld: state.Withheld,
		Proof: *state.Proof, Claim: state.Claim, Weakened: state.StrictKind != "" && !state.Kind.NeedsFailingTest(),
	}
	if grading.Diff, err = t.diff(ctx, state.Tree); err != nil {
		return err
	}
	if grading.Nested, err = t.nestedRules(ctx, state.ChangedFiles); err != nil {
		return err
	}
	// The proof is left out of the name, since its timings differ when it is run again after a crash.
	name := sha256.Sum256(fmt.Append(nil, state.Attempts, state.Tree, state.Claim, state.Steering, state.Rejection, state.Proof.Status))
	state.Criteria, err = grader.Grade(ctx, grader.Input{
		Grading: grading, Model: t.grader, Budget: t.budget, Journal: t.ledger, Name: hex.EncodeToString(name[:8]), Emit: t.emit,
		Open: func(ctx context.Context) (sandbox.Sandbox, error) {
			defer t.budget.Pause()()
			return t.env.Open(ctx, state.Tree)
		},
	})
	return err
}

func failedChecks(proven task.Proof) []string {
	var names []string
	for _, check := range proven.Checks {
		if check.Status == task.Fail {
			names = append(names, fmt.Sprintf("%q", check.Name))
		}
	}
	return names
}

func criterionIDs(judgements []task.Judgement) []string {
	var ids []string
	for _, judgement := range judgements {
		ids = append(ids, judgement.ID)
	}
	return ids
}
