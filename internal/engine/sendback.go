package engine

import (
	"context"
	"errors"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/prompt"
	"github.com/agentfix/agentfix/internal/proof"
)

// verifyJobsChange verifies the change that came with the job, if it has a claim, before any coder is called.
func (t *turn) verifyJobsChange(ctx context.Context) error {
	if t.job.Claim == nil || len(t.job.Conflicts) > 0 || t.job.Task.PlanOnly || t.state.Rejection != "" {
		return nil
	}
	t.state.setClaim(*t.job.Claim, t.job.Task)
	if err := t.adopt(ctx, t.coder.Start); err != nil {
		return err
	}
	objection, err := t.verify(ctx, false)
	t.state.Rejection = objection.ForCoder
	return err
}

// verifyFinish either gives the turn its outcome, or returns the feedback with which the coder goes on.
func (t *turn) verifyFinish(ctx context.Context, finish Finish) (feedback string, err error) {
	if finish.Outcome == Changed && t.job.Task.PlanOnly {
		// Its summary describes edits that will not be kept, so ask once for a real plan.
		if t.state.Attempts == 0 {
			t.state.Attempts++
			return prompt.PlanOnly(), nil
		}
		finish.Outcome = task.Planned
	}
	if finish.Outcome == Changed {
		return t.verifyClaim(ctx, finish.Claim)
	}
	if finish.Outcome != task.Planned {
		t.salvage(ctx)
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	if len(t.job.Task.Feedback) > 0 && finish.claimsAFix() && t.hasEdits() {
		// The reply is true only once the fix is pushed.
		return t.verifyClaim(ctx, finish.answering(t.job.Task.Feedback))
	}
	t.state.endWithoutChange(finish, t.job.Task, t.hasEdits())
	return "", nil
}

// verifyClaim is verifyFinish for a change that the coder calls finished. It counts the attempt.
func (t *turn) verifyClaim(ctx context.Context, claim task.Claim) (feedback string, err error) {
	s, p := t.state, t.project
	s.setClaim(claim, t.job.Task)
	last := s.Attempts+1 >= p.maxAttempts
	objection, err := t.inspect(ctx, last)
	if err == nil && !objection.Raised() && !s.ended() {
		objection, err = t.verify(ctx, true)
	}
	if err != nil || s.Outcome == task.Unverified || s.Outcome == task.NoChange {
		return "", err // No attempt could have ended better, so none is spent.
	}
	warnings := s.newWarnings()
	s.SentWarnings = append(s.SentWarnings, warnings...) // The objection to a failed proof tells of them too.
	if !objection.Raised() && !s.ended() {
		for _, warning := range warnings {
			p.note("Sent back at no attempt's cost. " + warning.Text + " " + ShortList(warning.Names) + ".")
		}
		p.phase(task.PhaseWork, s.Attempts)
		return prompt.Warned(proof.Explain(warnings)), nil
	}
	if s.Attempts++; s.ended() {
		return "", nil
	}
	if last {
		return "", t.endAtLastAttempt(ctx, objection)
	}
	p.note("Sent back because " + objection.ForPeople + ".")
	p.phase(task.PhaseWork, s.Attempts)
	return prompt.SentBack(objection.ForCoder, s.droppedToMention(), p.maxAttempts-s.Attempts), nil
}

// inspect takes the change out of the workspace, and looks for faults that need no test run.
func (t *turn) inspect(ctx context.Context, last bool) (Objection, error) {
	s := t.state
	edits, err := t.capture(ctx)
	if edits.Refused != nil {
		err = edits.Refused
	}
	if problem, ok := errors.AsType[*task.Problem](err); ok {
		return Objection{problem.Error(), "the change could not be taken from the sandbox: " + Clause(problem.Reason)}, nil
	}
	switch {
	case err != nil:
		return Objection{}, err
	case len(edits.Markers) > 0:
		if len(t.job.Conflicts) > 0 {
			s.dropChange() // Half of a merge must not reach the branch.
		}
		return Objection{prompt.Markers(edits.Markers), "conflict markers remained in " + ShortList(edits.Markers)}, nil
	case len(s.Withheld) > 0 && !s.Warned && !last:
		s.Warned = true
		return Objection{prompt.Protected(s.Withheld), "it changed protected paths: " + ShortList(s.Withheld)}, nil
	case !t.isEmpty(edits.Tree):
		return Objection{}, nil
	case len(s.Withheld) > 0:
		s.end(task.GaveUp, "The whole change is to protected paths, which agentfix never pushes: "+ShortList(s.Withheld)+".",
			"Review the withheld patch, and apply it yourself.")
		return Objection{}, nil
	case t.job.Task.Unaccepted:
		// What was amiss may have been put right outside the change: in the configuration, say, or by an instruction.
		return Objection{}, t.adopt(ctx, t.coder.Start)
	default:
		return Objection{prompt.Unchanged(), "no file was changed"}, nil
	}
}

// verify proves and grades the turn's change, and ends the turn unless there is an objection.
// With warnFirst, a proof whose warnings the coder has not heard is left ungraded.
func (t *turn) verify(ctx context.Context, warnFirst bool) (Objection, error) {
	s := t.state
	verdict, err := t.project.Verify(ctx, s.change(), &Grader{
		Model: t.grader, Steering: s.Steering, Withheld: s.Withheld, Journal: t.log, Rejection: s.Rejection,
		Before: func(proven Verdict) bool {
			s.record(proven)
			return !warnFirst || len(s.newWarnings()) == 0
		},
	})
	s.record(verdict)
	if err != nil || s.ended() || t.job.Needless == nil {
		return verdict.Objection, err
	}
	needless, err := t.job.Needless(ctx, t.result())
	if needless {
		s.end(task.NoChange, "", "")
	}
	return verdict.Objection, err
}
