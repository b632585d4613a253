package proof

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/agentfix/agentfix/internal/testreport"
)

// trial is a tree that lacks the change's code, on which its tests should fail.
type trial struct {
	tree string
	// newHarness means that the tree has the change's harness files.
	newHarness bool
}

// evidence is what a trial showed.
type evidence struct {
	trial
	before result
	// tests did not pass in the trial, and pass with the change.
	tests       []testreport.Test
	compileOnly bool
	// byExit means that the command failed and no test can be named.
	byExit bool
	// repeated means that chance has been ruled out.
	repeated bool
}

func (ev evidence) found() bool { return len(ev.tests) > 0 || ev.byExit }

// keeping returns the evidence with only the tests, or the exit status, for which keep holds.
func (ev evidence) keeping(keep func(testreport.Test) bool) evidence {
	ev.tests, ev.byExit = filter(ev.tests, keep), ev.byExit && keep(otherSteps)
	return ev
}

// subjects are the tests, or the command.
func (ev evidence) subjects() []testreport.Test {
	if ev.byExit {
		return []testreport.Test{otherSteps}
	}
	return ev.tests
}

// selection returns the files of the changed tests and of the given ones,
// or nil when any test at all might be affected.
func (e *exam) selection(tests []testreport.Test) []string {
	paths := pathsOf(filter(e.change.tests, func(f file) bool { return !f.deleted() }))
	for _, t := range tests {
		if !slices.ContainsFunc(paths, t.In) {
			paths = append(paths, t.Path)
		}
	}
	if !e.base.PerTest || len(e.change.inline) > 0 || !all(paths, testreport.Selectable) {
		return nil
	}
	return paths
}

// beforeJob is a run on the old code. The bug may be a hang, so it gets far
// longer than the base needed, but not necessarily the whole time limit.
func (e *exam) beforeJob(tree string, only []string) job {
	j := e.suite(tree)
	j.only = only
	j.timeout = e.within(time.Minute + 10*e.base.took)
	return j
}

func (e *exam) within(limit time.Duration) time.Duration {
	if e.Policy.TestTimeout > 0 {
		return min(limit, e.Policy.TestTimeout)
	}
	return limit
}

func (e *exam) findEvidence(ctx context.Context, t trial) (evidence, error) {
	if t.tree == e.change.after || t.tree == e.change.pinned {
		return evidence{}, nil // The trial lacks nothing of the change.
	}
	cured := filter(e.after.passing(), func(test testreport.Test) bool { return e.failsIn(e.base, test) })
	turnedGreen := len(cured) > 0 || e.base.unexplained() && e.after.green()
	if t.tree == e.change.base && !turnedGreen {
		// No run can add to the baseline, and only tests that came with their source file are left.
		return evidence{trial: t, before: e.base, tests: filter(e.pinned.passing(), e.inNewModule), compileOnly: true}, nil
	}
	j := e.beforeJob(t.tree, e.selection(cured))
	if t.newHarness {
		j.only = nil
	}
	before, err := e.runBefore(ctx, j)
	if err != nil || before.unready != "" && t.newHarness || e.merelySlow(before) {
		return evidence{}, err
	}
	return e.compare(t, before), nil
}

// runBefore tries the short job first, and the whole suite if that cannot be trusted.
func (e *exam) runBefore(ctx context.Context, j job) (result, error) {
	before, err := e.run(ctx, j)
	if err != nil {
		return before, err
	}
	if trusted, err := e.trusts(ctx, before); trusted || err != nil {
		return before, err
	}
	j = j.again().whole()
	j.timeout = e.Policy.TestTimeout
	return e.run(ctx, j)
}

// merelySlow reports whether a run timed out under a limit that the change itself comes close to.
func (e *exam) merelySlow(before result) bool {
	return before.Exit.TimedOut && e.after.took > before.job.timeout/2
}

// trusts reports whether the failures of a first run can be put down to the old code,
// rather than to the tests and time that were cut from it, or to a mishap in setup.
func (e *exam) trusts(ctx context.Context, before result) (bool, error) {
	j := before.job
	if e.merelySlow(before) || before.unready != "" {
		return false, nil
	}
	if j.only != nil && before.unexplained() && !before.Exit.TimedOut {
		return false, nil
	}
	failed := filter(before.failing(), func(t testreport.Test) bool { return e.after.passed(t) || t.Stops(t) && !e.after.has(t) })
	leftOut := slices.ContainsFunc(e.after.Tests, func(t testreport.Test) bool { return !before.covers(t) })
	if !leftOut || len(failed) == 0 || all(j.only, testreport.Isolated) {
		return true, nil
	}
	// These tests share a process with those left out, and may need them to have run.
	control := e.suite(e.change.pinned)
	control.only = j.only
	alone, err := e.run(ctx, control)
	return !slices.ContainsFunc(failed, alone.red), err
}

// failsIn reports whether a test failed in a run, or could not be loaded there.
func (e *exam) failsIn(r result, t testreport.Test) bool { return r.red(t) || e.heldBack(r, t) }

// compare picks the best evidence that a run on the old code offers.
func (e *exam) compare(t trial, before result) evidence {
	crashed := before.unexplained() && !e.after.unexplained()
	var failed, unloadable, untouched []testreport.Test
	for _, test := range e.after.passing() {
		// Under the new harness only the tests count that the base's could not run.
		if e.pinned.passed(test) == t.newHarness || slices.Contains(e.proof.Flaky, test.ID) ||
			e.failsIn(e.base, test) && e.failsIn(e.original, test) {
			continue
		}
		switch outcome := before.byID[test.ID].Outcome; {
		case outcome == testreport.Passed, outcome == testreport.Skipped:
		case outcome == testreport.Failed && e.isOwn(test):
			failed = append(failed, test)
		case outcome == testreport.Failed:
			untouched = append(untouched, test)
		case e.failsIn(before, test) || crashed && !t.newHarness || e.inNewModule(test):
			if e.isOwn(test) {
				unloadable = append(unloadable, test)
			}
		}
	}
	ev := evidence{trial: t, before: before}
	switch {
	case len(failed) > 0:
		ev.tests = failed
	case len(unloadable) > 0:
		ev.tests, ev.compileOnly = unloadable, true
	case len(untouched) > 0:
		ev.tests = untouched
	default:
		ev.byExit = crashed && (e.after.PerTest || !before.PerTest) && (t.newHarness || !e.pinned.unexplained()) &&
			!slices.Contains(e.proof.Flaky, otherSteps.ID)
	}
	return ev
}

// isOwn reports whether a test is new, rewritten or was not passing, rather than a bystander.
func (e *exam) isOwn(t testreport.Test) bool { return !e.base.passed(t) || e.edited(t) }

// inNewModule reports whether a test lives in a new Rust source file, and so cannot exist without it.
func (e *exam) inNewModule(t testreport.Test) bool {
	return !e.base.has(t) && e.after.passed(t) && slices.ContainsFunc(e.change.source, func(f file) bool {
		if !f.added() || path.Ext(f.Path) != ".rs" {
			return false
		}
		_, tests := splitRust(f.new)
		return strings.Contains(t.ID, "::") && definition(f.Path, tests, t) != ""
	})
}
