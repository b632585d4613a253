package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/grader"
	"github.com/agentfix/agentfix/internal/prompt"
	"github.com/agentfix/agentfix/internal/proof"
	"github.com/agentfix/agentfix/sandbox"
)

// Change is a tree to compare with a project's base, and what its author says of it.
type Change struct {
	Tree  string
	Claim task.Claim
	// StrictKind, if set, is a kind that needs a failing test and was claimed for it before.
	StrictKind task.Kind
	// LeftOut are files that the author wrote and Tree lacks.
	LeftOut []string
	// Attempts were spent before this one.
	Attempts int
}

// Grader is the model that grades a change. Its other fields are optional.
type Grader struct {
	Model llm.Model
	// Steering and Withheld are as in prompt.Grading.
	Steering []task.Comment
	Withheld []string
	// Journal keeps the conversation. Rejection is part of its name there.
	Journal   task.Journal
	Rejection string
	// Before sees the verdict of a proof that has not failed, and says whether to grade.
	Before func(Verdict) bool
}

// Verdict is what Verify found. Its Claim is the change's, less an excuse that was not needed or a weaker kind
// that was not proven. Only a graded change with no objection has an Outcome: Satisfied, Unverified or GraderFailed.
type Verdict struct {
	task.Result
	// Objection is raised when the proof or the grade has failed.
	Objection Objection
}

// Objection is why a change is not accepted. The zero value accepts it.
type Objection struct {
	// ForCoder says what to put right, and ForPeople ends the sentence "the attempt failed because".
	ForCoder, ForPeople string
}

// Raised reports whether the change is refused.
func (o Objection) Raised() bool { return o != Objection{} }

// workflowKinds are the workflows whose very name says what kind of change is wanted.
var workflowKinds = map[string]task.Kind{"fix-bug": task.KindFix, "add-feature": task.KindFeature}

// Verify proves a change, and then grades it unless the proof has failed. With a nil grader, no
// model is needed. Beside an error, the verdict has the proof if that was made. The job must not be PlanOnly.
func (p *Project) Verify(ctx context.Context, change Change, g *Grader) (Verdict, error) {
	p.phase(task.PhaseProof, change.Attempts)
	resume := p.budget.Pause()
	proven, err := p.ready.Prover.Prove(ctx, proof.Request{
		Tree: change.Tree, Claim: change.Claim, LeftOut: change.LeftOut,
		Expected: cmp.Or(workflowKinds[p.job.Task.Workflow], change.StrictKind),
	})
	resume()
	if err != nil {
		return Verdict{}, err
	}
	if proven.Status == task.Pass {
		change.Claim.Untestable = ""
	}
	verdict := Verdict{task.Result{Tree: change.Tree, Claim: change.Claim, Proof: &proven}, proofObjection(proven)}
	if verdict.Objection.Raised() || g == nil || g.Before != nil && !g.Before(verdict) {
		return verdict, nil
	}
	p.phase(task.PhaseGrade, change.Attempts)
	verdict.Criteria, err = p.grade(ctx, change, proven, g)
	if proven.Status != task.Pass && change.StrictKind != "" {
		verdict.Kind = change.StrictKind // Or the next turn would inherit the weaker kind, and pass by it.
	}
	return verdict.graded(err)
}

func (p *Project) grade(ctx context.Context, change Change, proven task.Proof, g *Grader) ([]task.Judgement, error) {
	grading := prompt.Grading{
		Brief: p.brief, Criteria: p.criteria, Steering: g.Steering, Withheld: g.Withheld,
		Proof: proven, Claim: change.Claim, Weakened: change.StrictKind != "" && !change.Claim.Kind.NeedsFailingTest(),
	}
	paths, err := ChangedPaths(ctx, p.repo, p.job.Base, change.Tree)
	if err != nil {
		return nil, err
	}
	if grading.Diff, err = p.diff(ctx, change.Tree); err != nil {
		return nil, err
	}
	if grading.Nested, err = p.nestedRules(ctx, paths); err != nil {
		return nil, err
	}
	// The proof is left out of the name, since its timings differ when it is run again after a crash.
	name := sha256.Sum256(fmt.Append(nil, change.Attempts, change.Tree, change.Claim, g.Steering, g.Rejection, proven.Status))
	return grader.Grade(ctx, grader.Input{
		Grading: grading, Model: g.Model, Budget: p.budget, Journal: g.Journal, Name: hex.EncodeToString(name[:8]), Emit: p.job.Observer,
		Open: func(ctx context.Context) (sandbox.Sandbox, error) {
			defer p.budget.Pause()()
			return p.env.Open(ctx, change.Tree)
		},
	})
}

func proofObjection(proven task.Proof) Objection {
	if proven.Status != task.Fail {
		return Objection{}
	}
	names := lo.FilterMap(proven.Checks, func(c task.Check, _ int) (string, bool) { return strconv.Quote(c.Name), c.Status == task.Fail })
	return Objection{proof.SendBack(proven), "the proof did not hold, on the check " + ShortList(names)}
}

// graded completes a verdict from its criteria, or from the error with which grading ended.
func (v Verdict) graded(err error) (Verdict, error) {
	failed := lo.Reject(v.Criteria, func(j task.Judgement, _ int) bool { return j.Pass })
	ids := lo.Map(failed, func(j task.Judgement, _ int) string { return j.ID })
	switch {
	case errors.Is(err, grader.ErrNoVerdict):
		v.Outcome, v.Reason, v.Remedy = task.GraderFailed, sentence(err.Error()), "The change can be reviewed without a grade."
		if v.Proof.Status != task.Pass {
			v.Reason += " The change is not proven either. " + v.Proof.Reason
		}
	case err != nil:
		return v, err
	case len(failed) > 0:
		v.Objection = Objection{prompt.Rejected(failed), "the grader rejected it on " + ShortList(ids)}
	case v.Proof.Status == task.Pass:
		v.Outcome = task.Satisfied
	default:
		v.Outcome, v.Reason, v.Remedy = task.Unverified, v.Proof.Reason, v.Proof.Remedy
	}
	return v, nil
}
