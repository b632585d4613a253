package prompt

import (
	"slices"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/markup"
)

// Brief is what the coder and the grader are both told.
// Its methods give the templates its parts, cut to size.
type Brief struct {
	Task     task.Task
	Policy   config.Policy
	Workflow config.Workflow
	// Nested are AGENTS.md files from below the root.
	Nested []config.Document
	// Base is the commit that the change is compared with.
	Base string
}

// Criterion is one thing for the grader to judge.
type Criterion struct {
	ID   string
	Text string
	// Source says who wrote Text. It is empty for agentfix's own criteria.
	Source string
}

// Work is the coder's task.
type Work struct {
	Brief
	// Paths are all the files of the checkout.
	Paths       []string
	TestCommand string
	// BuildCommand is the setup, if it builds the sources.
	BuildCommand string
	// Services say how to reach each database that runs in the sandbox.
	Services []string
	// Criteria are those that people added to the usual ones.
	Criteria []Criterion
	// Diff is the change that the turn starts from.
	Diff string
	// Unfinished means that some of it is an earlier turn's work, which was never published.
	Unfinished bool
	Conflicts  []string
	// Rejection is why that change did not pass as it stands.
	Rejection string
	// SetupFailure is how setup fails on that change, if it does.
	SetupFailure string
	Attempts     int
}

// Render returns the coder's first message.
func (w Work) Render() string { return render("work", w) }

// Grading is the grader's task.
type Grading struct {
	Brief
	Criteria []Criterion
	// Steering is what maintainers said while the turn was under way.
	Steering []task.Comment
	Diff     string
	// Withheld are the protected paths that the coder changed, which Diff leaves out.
	Withheld []string
	Proof    task.Proof
	Claim    task.Claim
	// Weakened means that an earlier finish claimed a kind that needs a failing test, and Claim does not.
	Weakened bool
}

// Render returns the grader's first message.
func (g Grading) Render() string { return render("grading", g) }

// FailedBefore is the output of the proving tests without the change.
func (g Grading) FailedBefore() string {
	check, _ := lo.Find(g.Proof.Checks, func(c task.Check) bool { return c.ID == task.CheckFailsBefore })
	return markup.Tail(check.Log, limits.List)
}

// Replies holds one reply for each piece of feedback, with no body where the coder gave none.
func (g Grading) Replies() []task.Reply {
	replies := lo.Map(g.Task.Feedback, func(point task.Feedback, _ int) task.Reply {
		return lo.FindOrElse(g.Claim.Replies, task.Reply{ID: point.ID}, func(r task.Reply) bool { return r.ID == point.ID })
	})
	return fit(replies, limits.Comments, clip, func(r *task.Reply) *string { return &r.Body })
}

// Limits returns the size of each section.
func (Brief) Limits() Limits { return limits }

// Rules returns the instruction files and rules.
func (b Brief) Rules() []config.Document {
	return fit(b.Policy.Guidance.Instructions, limits.Rules, markup.Head, documentText)
}

// NestedRules returns the rules of single directories.
func (b Brief) NestedRules() []config.Document {
	return fit(b.Nested, limits.NestedRules, markup.Head, documentText)
}

func documentText(d *config.Document) *string { return &d.Text }

// Earlier returns the most recent turns.
func (b Brief) Earlier() []task.EarlierTurn {
	turns := b.Task.Earlier[max(0, len(b.Task.Earlier)-maxEarlierTurns):]
	turns = fit(turns, limits.Earlier, clip, func(t *task.EarlierTurn) *string { return &t.Asked })
	return fit(turns, limits.Earlier, clip, func(t *task.EarlierTurn) *string { return &t.Summary })
}

// LastOutcome is how the previous turn ended, if there was one.
func (b Brief) LastOutcome() task.Outcome { return lo.LastOrEmpty(b.Task.Earlier).Outcome }

// HasPull reports whether an earlier turn has opened the pull request.
func (b Brief) HasPull() bool {
	return slices.ContainsFunc(b.Task.Earlier, func(t task.EarlierTurn) bool { return t.Commit != "" })
}

// Feedback returns every point. A hunk keeps its end, where the commented line is.
func (b Brief) Feedback() []task.Feedback {
	points := fit(b.Task.Feedback, limits.Feedback, clip, func(f *task.Feedback) *string { return &f.Body })
	return fit(points, limits.Hunks, markup.Tail, func(f *task.Feedback) *string { return &f.Hunk })
}

// ThreadLimit is the room for the earlier messages of one review thread.
func (b Brief) ThreadLimit() int {
	threads := lo.CountBy(b.Task.Feedback, func(point task.Feedback) bool { return len(point.Thread) > 0 })
	return max(limits.Comments/max(threads, 1), minShare)
}

// FailedChecks returns every failed check. A log keeps its end, where the error is.
func (b Brief) FailedChecks() []task.FailedCheck {
	return fit(b.Task.FailedChecks, limits.Logs, markup.Tail, func(c *task.FailedCheck) *string { return &c.Log })
}
