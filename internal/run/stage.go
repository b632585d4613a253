package run

import (
	"time"

	"github.com/agentfix/agentfix/agent/task"
)

// Stage is the step that a turn takes next. It is stored, and each step can be repeated,
// so any worker can go on with a turn after a crash.
type Stage string

// The stages, in their usual order.
const (
	// StageBrief reads from GitHub and git what there is to do.
	StageBrief Stage = "brief"
	// StageWork has the model make the change, and has it proven and graded.
	StageWork Stage = "work"
	// StageCommit decides whether the result may be published, and makes its commit.
	StageCommit Stage = "commit"
	// StagePush puts the commit on a branch. If the branches have moved, the change goes back to StageWork.
	StagePush Stage = "push"
	// StageOpen opens the pull request.
	StageOpen Stage = "open"
	// StageReport tells people the outcome, which can no longer change.
	StageReport Stage = "report"
	// StageDone is the end.
	StageDone Stage = "done"
)

// CanStop reports whether a person can still stop the turn. Once the push has landed, the pull request follows.
func (s Stage) CanStop() bool { return s != StageOpen && !s.HasOutcome() }

// HasOutcome reports whether the turn's outcome is final.
func (s Stage) HasOutcome() bool { return s == StageReport || s == StageDone }

// Next is what a stage answers: another stage, a wait, or an outcome.
// The zero value decides nothing. From a helper it means "go on", and from a stage "run me again".
type Next struct {
	Stage Stage
	// Wait puts the turn back in the queue, in the same stage.
	Wait time.Duration
	// Outcome, if set, ends the turn unpublished, in place of any outcome that it had. Why explains it.
	Outcome task.Outcome
	Why     task.Problem
}

// To moves a turn to a stage.
func To(stage Stage) Next { return Next{Stage: stage} }

// Wait has a turn try its stage again later.
func Wait(d time.Duration) Next { return Next{Wait: d} }

// End gives a turn an outcome that publishes nothing.
func End(outcome task.Outcome, why task.Problem) Next {
	return Next{Stage: StageReport, Outcome: outcome, Why: why}
}

// Decided reports whether n is anything but the zero value.
func (n Next) Decided() bool { return n != Next{} }
