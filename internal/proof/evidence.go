package proof

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/markup"
)

// evidence is what fails on a tree that lacks the change's code, and passes with the change.
type evidence struct {
	tree string
	// newHarness means that the tree has the change's harness files.
	newHarness bool
	before     result
	// tests did not pass in before, and pass with the change.
	tests       []test
	compileOnly bool
	// byExit means that a command failed and no test can be named.
	byExit bool
	// repeated means that chance has been ruled out.
	repeated bool
}

func (ev evidence) found() bool          { return len(ev.tests) > 0 || ev.byExit }
func (ev evidence) byCheckCommand() bool { return ev.before.job.plain }
func (ev evidence) byTestCommand() bool  { return ev.byExit && !ev.byCheckCommand() }

// keeping returns the evidence with only the tests, or the exit status, for which keep holds.
func (ev evidence) keeping(keep func(test) bool) evidence {
	ev.tests, ev.byExit = filter(ev.tests, keep), ev.byExit && keep(unreportedSteps)
	return ev
}

// subjects are the tests, or the command.
func (ev evidence) subjects() []test {
	if ev.byExit {
		return []test{unreportedSteps}
	}
	return ev.tests
}

// pickEvidence returns the best evidence that a test run on the old code offers.
func pickEvidence(c *change, seen *results, before result, newHarness bool) evidence {
	crashed := seen.commandFailsOnlyIn(before)
	// A test that is new, rewritten or was not passing says more than a bystander.
	isOwn := func(t test) bool { return !seen.base.passed(t) || c.rewrites(t) }
	var failed, unloadable, bystanders []test
	for _, t := range seen.after.passing() {
		// Under the new harness only the tests count that the base's could not run.
		if seen.oldHarness.passed(t) == newHarness || seen.isFlaky(t) || seen.failsAsItWas(t) {
			continue
		}
		switch outcome := before.byID[t.ID].Outcome; {
		case outcome == lang.Passed, outcome == lang.Skipped:
		case outcome == lang.Failed && isOwn(t):
			failed = append(failed, t)
		case outcome == lang.Failed:
			bystanders = append(bystanders, t)
		case (seen.failsIn(before, t) || crashed && !newHarness || isInNewSourceFile(c, seen, t)) && isOwn(t):
			unloadable = append(unloadable, t)
		}
	}
	ev := evidence{tree: before.job.tree, newHarness: newHarness, before: before}
	switch {
	case len(failed) > 0:
		ev.tests = failed
	case len(unloadable) > 0:
		ev.tests, ev.compileOnly = unloadable, true
	case len(bystanders) > 0:
		ev.tests = bystanders
	default:
		ev.byExit = crashed && (seen.after.PerTest || !before.PerTest) && (newHarness || !seen.oldHarness.unexplained()) && !seen.isFlaky(unreportedSteps)
	}
	return ev
}

// isInNewSourceFile reports whether a passing test lives in a new source file, and so cannot exist without it.
func isInNewSourceFile(c *change, seen *results, t test) bool {
	return !seen.base.has(t) && seen.after.passed(t) && slices.ContainsFunc(c.source, func(f file) bool { return f.added() && definesInline(f, t) })
}

// judgeEvidence describes the evidence, if there is any.
func judgeEvidence(ev evidence, times Repeats) finding {
	before := ev.before
	f := failsBefore.pass(countTests(len(ev.tests)) + " failed without the change and passed with it.")
	switch {
	case !ev.found():
		return finding{}
	case ev.byCheckCommand():
		f.detail = "Without the change, the check " + markup.Code(before.job.command) + " " + before.howItEnded() + ". With it, the check passes."
	case ev.byExit:
		f.detail = "Without the change, the test command " + before.howItEnded() + "." + exitStatusOnly
	case ev.compileOnly:
		f.detail = countTests(len(ev.tests)) + " did not compile or load without the change, which is weaker evidence than a failed assertion."
	}
	if ev.repeated {
		f.detail += fmt.Sprintf(" That held in %d runs without the change and %d with it.", times.Without, times.With)
	}
	f.log = failureLog(before, slices.Concat(filter(ev.tests, before.red), before.groups))
	return f
}

// judgeNoEvidence says why the tests that ran prove nothing: there is none, it still fails, or it passes on the old code.
func judgeNoEvidence(c *change, seen *results) finding {
	after, own := seen.after, filter(seen.after.Tests, func(t test) bool { return seen.isWrittenBy(c, t) })
	passing, failing := filter(own, after.passed), filter(own, after.red)
	var reasons []string
	describe := func(fate string, tests []test) {
		if len(tests) > 0 {
			reasons = append(reasons, fate+": "+listTests(tests)+".")
		}
	}
	describe("These pass on the old code too", except(except(passing, seen.failsAsItWas), seen.isFlaky))
	describe("These still fail in their original form", filter(passing, seen.failsAsItWas))
	describe("These still fail", failing)
	describe("These did not run, being skipped or expected to fail", filter(own, after.skipped))
	describe("These are flaky on the base, and so prove nothing", filter(after.passing(), seen.isFlaky))

	summary, log := "No test both fails without the change and passes with it.", ""
	if files := c.filesWithTests(); len(files) == 0 {
		summary = "The change adds no test, and no existing test goes from failing to passing."
		describe("These still fail", after.failing())
	} else if len(reasons) == 0 {
		summary += " Those in " + listFiles(files) + " pass on the old code too."
	}
	if len(failing) > 0 {
		log = failureLog(after, failing)
	}
	return failsBefore.fail(strings.Join(slices.Insert(reasons, 0, summary), " "), log)
}
