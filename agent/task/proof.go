package task

import "fmt"

// Status is the result of one check, or of a whole proof.
type Status string

// Unknown means that the check could not be made, which is never a pass.
const (
	Pass    Status = "pass"
	Fail    Status = "fail"
	Unknown Status = "unverified"
)

// Proof is what agentfix saw when it ran the repository's tests itself.
type Proof struct {
	// Status is Fail if any check failed, else Unknown if any could not be made.
	Status Status `json:"status"`
	// Command is the test command, pinned before the work began.
	Command string `json:"command,omitempty"`
	// PerTest is false when there was only the exit status to go by.
	PerTest bool    `json:"per_test"`
	Checks  []Check `json:"checks"`
	// Reason and Remedy explain an Unknown status.
	Reason string `json:"reason,omitempty"`
	Remedy string `json:"remedy,omitempty"`
	// Warnings are what a reviewer must know, whatever the status. The model hears of each once.
	Warnings []Warning `json:"warnings,omitempty"`

	// Proving names the tests that fail without the change and pass with it.
	Proving []string `json:"proving,omitempty"`
	// CompileOnly means that they failed only by not building, which is weaker evidence.
	CompileOnly bool `json:"compile_only,omitempty"`
	// Failing names the tests that block the change.
	Failing []string `json:"failing,omitempty"`
	// AlreadyFailing names the tests that fail on the base too, and do not block.
	AlreadyFailing []string `json:"already_failing,omitempty"`
	// Flaky names the tests that were seen both to pass and to fail without the change.
	Flaky        []string      `json:"flaky,omitempty"`
	ChangedTests []ChangedTest `json:"changed_tests,omitempty"`
	// UntestedHunks could each be reverted without a proving test noticing.
	UntestedHunks []Hunk `json:"untested_hunks,omitempty"`
	// HunksTried of HunksTotal were reverted within the time budget.
	HunksTried int `json:"hunks_tried,omitempty"`
	HunksTotal int `json:"hunks_total,omitempty"`
}

// Check is one row of a proof.
type Check struct {
	// ID is the same for the same check in every proof of a run.
	ID     string `json:"id"`
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Detail is one plain sentence on what was seen.
	Detail string `json:"detail,omitempty"`
	// Log is a short tail of the output.
	Log string `json:"log,omitempty"`
}

// Warning is a weakness of a change or its proof that the model may be able to remove.
type Warning struct {
	// ID names the kind of weakness.
	ID   string `json:"id"`
	Text string `json:"text"`
	// Names are the tests or files that it concerns.
	Names []string `json:"names,omitempty"`
}

// The IDs of the checks that other packages look for.
const (
	CheckFailsBefore = "fails-before"
	CheckPassesAfter = "passes-after"
)

// Hunk is a range of lines in the changed tree.
type Hunk struct {
	Path      string `json:"path"`
	StartLine int    `json:"start_line"`
	EndLine   int    `json:"end_line"`
}

// String is "path:line", or "path:first-last".
func (h Hunk) String() string {
	if h.EndLine <= h.StartLine {
		return fmt.Sprintf("%s:%d", h.Path, h.StartLine)
	}
	return fmt.Sprintf("%s:%d-%d", h.Path, h.StartLine, h.EndLine)
}

// The IDs of the criteria that other packages look for.
const (
	// CriterionFeedback is that each point of the feedback is addressed or answered.
	CriterionFeedback = "feedback"
	// CriterionKind is that a change of KindOther really needs no failing test.
	CriterionKind = "kind"
)

// Judgement is the grader's verdict on one criterion.
type Judgement struct {
	ID        string `json:"id"`
	Criterion string `json:"criterion"`
	Pass      bool   `json:"pass"`
	Evidence  string `json:"evidence"`
	// Overridden means that it passes only on a maintainer's explicit instruction.
	Overridden bool `json:"overridden,omitempty"`
}
