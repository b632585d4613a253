package proof

import (
	"context"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/testreport"
)

// evidenceSearch looks for a test that fails without the change and passes with it.
type evidenceSearch struct {
	runner *runner
	change *change
	seen   *results
}

// find returns the evidence, or a finding that says why there is none.
func (s evidenceSearch) find(ctx context.Context, claim task.Claim) (evidence, finding, error) {
	if claim.Untestable != "" {
		return evidence{}, failsBefore.unknown(doubt{
			Reason: "No test shows that the change works, because it was declared untestable.",
			Remedy: "Check the change by hand.",
		}), nil
	}
	if !needsEvidence(claim) {
		return evidence{}, finding{}, nil
	}
	ev, err := s.onTree(ctx, s.change.before, false)
	if err == nil && !ev.found() && len(s.change.harness) > 0 {
		ev, err = s.underNewHarness(ctx)
	}
	if err == nil && !ev.found() {
		ev, err = s.fromCheckCommands(ctx)
	}
	if err != nil {
		return ev, finding{}, err
	}
	if !ev.found() {
		why, err := s.explainAbsence(ctx)
		return ev, why, err
	}

	// Drop the tests that fail only for want of a new file or dependency.
	if helpers := newHelpers(s.change, ev); claim.Kind != task.KindFeature && len(helpers) > 0 {
		tree, err := rebuild(ctx, s.runner.repo, ev.tree, newVersions(helpers), nil)
		if err == nil {
			ev, err = s.onTree(ctx, tree, ev.newHarness)
		}
		if err != nil || !ev.found() {
			return ev, failsBefore.fail("The tests fail on the base only for want of "+listFiles(helpers)+
				". They pass without any of the edits to existing code, so they do not show the fix.", ""), err
		}
	}
	return dropTextSearches(ctx, s.runner, s.change, s.seen.after, ev)
}

// onTree runs the tests on a tree that lacks the change's code.
func (s evidenceSearch) onTree(ctx context.Context, tree string, newHarness bool) (evidence, error) {
	r, c, seen := s.runner, s.change, s.seen
	if tree == c.after || tree == c.oldHarness {
		return evidence{}, nil // The tree lacks nothing of the change.
	}
	fixed := filter(seen.after.passing(), func(t test) bool { return seen.failsIn(seen.base, t) })
	turnedGreen := len(fixed) > 0 || seen.base.unexplained() && seen.after.green()
	if tree == c.base && !turnedGreen {
		// No test run can add to the baseline, and only tests that came with their source file are left.
		tests := filter(seen.oldHarness.passing(), func(t test) bool { return isInNewSourceFile(c, seen, t) })
		return evidence{tree: tree, newHarness: newHarness, before: seen.base, tests: tests, compileOnly: true}, nil
	}
	j := r.oldCodeJob(tree, seen.base.took)
	if !newHarness {
		j.only = filesToRun(c, seen.base, fixed)
	}
	before, err := r.run(ctx, j)
	if err != nil {
		return evidence{}, err
	}
	trusted, err := s.isTrustworthy(ctx, before)
	if err == nil && !trusted {
		j = j.again().whole()
		j.timeout = r.timeout
		before, err = r.run(ctx, j)
	}
	if err != nil || before.setupFailure != "" && newHarness || merelySlow(before, seen.after) {
		return evidence{}, err
	}
	return pickEvidence(c, seen, before, newHarness), nil
}

// filesToRun returns the files of the changed tests and of the given ones,
// or nil when any test at all might be affected.
func filesToRun(c *change, base result, tests []test) []string {
	paths := pathsOf(except(c.tests, file.deleted))
	for _, t := range tests {
		if !slices.ContainsFunc(paths, t.In) {
			paths = append(paths, t.Path)
		}
	}
	if !base.PerTest || len(c.inline) > 0 || !all(paths, testreport.Selectable) {
		return nil
	}
	return paths
}

// merelySlow reports whether a test run timed out under a limit that the change itself comes close to.
func merelySlow(before, after result) bool {
	return before.Exit.TimedOut && after.took > before.job.timeout/2
}

// isTrustworthy reports whether the failures of a first test run can be put down to the old
// code, rather than to the tests and time that were cut from it, or to a mishap in setup.
func (s evidenceSearch) isTrustworthy(ctx context.Context, before result) (bool, error) {
	only, after := before.job.only, s.seen.after
	brokenByNarrowing := only != nil && before.unexplained() && !before.Exit.TimedOut
	if merelySlow(before, after) || before.setupFailure != "" || brokenByNarrowing {
		return false, nil
	}
	failed := filter(before.failing(), func(t test) bool { return after.passed(t) || t.Stops(t) && !after.has(t) })
	if all(after.Tests, before.covers) || len(failed) == 0 || all(only, testreport.Isolated) {
		return true, nil
	}
	// These tests share a process with those left out, and may need them to have run.
	alone, err := s.runner.run(ctx, s.runner.suiteJob(s.change.oldHarness).onlyFiles(only))
	return !slices.ContainsFunc(failed, alone.red), err
}

// underNewHarness covers a test that only runs once the change lists or configures it.
func (s evidenceSearch) underNewHarness(ctx context.Context) (evidence, error) {
	c := s.change
	tree, err := rebuild(ctx, s.runner.repo, c.before, newVersions(slices.Concat(c.tests, c.harness)), nil)
	if err != nil {
		return evidence{}, err
	}
	ev, err := s.onTree(ctx, tree, true)
	if err != nil || !ev.byExit || !s.seen.after.PerTest && slices.ContainsFunc(c.harness, isScript) {
		return ev, err
	}

	// The failure must come from the tests, and not from the edit that lists them.
	emptied := collect(filter(c.tests, isScript), func(f file) git.File { return git.File{Path: f.Path} })
	if len(emptied) == 0 {
		ev.byExit = slices.ContainsFunc(c.tests, func(listed file) bool {
			return slices.ContainsFunc(c.harness, func(f file) bool { return strings.Contains(f.new, stem(listed.Path)) })
		})
		return ev, nil
	}
	control, err := s.runner.runSuiteWithFiles(ctx, tree, emptied)
	ev.byExit = !control.unexplained()
	return ev, err
}

// fromCheckCommands covers a fix that only a type checker or linter can see.
func (s evidenceSearch) fromCheckCommands(ctx context.Context) (evidence, error) {
	r, c := s.runner, s.change
	for _, command := range r.checkCommands {
		runs, err := r.runWhile(ctx, []job{r.checkJob(command, c.after), r.checkJob(command, c.oldHarness), r.checkJob(command, c.before)}, result.green)
		if err != nil {
			return evidence{}, err
		}
		if len(runs) == 3 && runs[2].unexplained() && !slices.ContainsFunc(runs, couldNotCheck) {
			return evidence{tree: c.before, before: runs[2], byExit: true}, nil
		}
	}
	return evidence{}, nil
}

// explainAbsence says why there is no evidence. That is a failure only if the change is to blame.
func (s evidenceSearch) explainAbsence(ctx context.Context) (finding, error) {
	c, seen := s.change, s.seen
	if seen.inconclusive != nil || seen.after.empty() && !seen.stoppedRunningTests() {
		return failsBefore.unknown(doubt{Reason: "No test could show this here."}), nil
	}
	if all(c.harness, isBuildScript) && slices.ContainsFunc(seen.after.passing(), func(t test) bool { return seen.failsIn(seen.oldHarness, t) }) {
		return failsBefore.unknown(needsOwnBuild(c)), nil
	}
	if never, err := neverRun(ctx, s.runner, c, seen, true); err != nil || len(never) > 0 {
		return finding{}, err // checkChangedTestsRun says so.
	}
	return judgeNoEvidence(c, seen), nil
}

// newHelpers are the new files and dependencies that a fix's test may fail for want
// of, when the fix itself lies in existing code.
func newHelpers(c *change, ev evidence) []file {
	code := filter(c.source, isCode)
	if ev.byCheckCommand() || !slices.ContainsFunc(code, file.modified) {
		return nil
	}
	added := filter(code, file.added)
	if ev.compileOnly {
		return slices.Concat(added,
			filter(c.source, func(f file) bool { return ecosystem.IsBuildFile(f.Path) && !isCode(f) }),
			filter(c.harness, func(f file) bool { return f.trusted == f.new && !f.deleted() }))
	}
	missesOne := func(t test) bool {
		return slices.ContainsFunc(added, func(f file) bool { return strings.Contains(ev.before.byID[t.ID].Message, stem(f.Path)) })
	}
	if !all(ev.tests, missesOne) {
		return nil
	}
	return added
}
