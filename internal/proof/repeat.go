package proof

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/agentfix/agentfix/internal/lang"
)

// Repeats says how often a proving test has to fail without the change, and pass with it.
type Repeats struct {
	Without, With int
	// Old is how often a failure on the base is seen before it counts as an old one, unless the runs are slow.
	Old int
	// New is how often a test has to fail with the change, and never on the base, to count as broken by it.
	New int
}

// DefaultRepeats is what Start gives a Prover. A coin toss fits it once in 4,096 tries, and a coin of any bias less than once in 2,000.
var DefaultRepeats = Repeats{Without: 4, With: 8, Old: 6, New: 5}

// repeatable is the longest test run that is worth repeating for the sake of the old tests in it.
const repeatable = 10 * time.Second

// repeater repeats the test runs that a proof rests on, and drops the evidence that does not hold up.
type repeater struct {
	runner   *runner
	flakes   flakeFilter
	seen     *results
	times    Repeats
	evidence *evidence
}

func (r repeater) ruleOutChance(ctx context.Context, c *change) (finding, error) {
	ev := r.evidence
	own := filter(r.seen.after.passing(), func(t test) bool { return r.seen.isWrittenBy(c, t) || includes(ev.tests, t) })
	if r.seen.inconclusive != nil || len(c.behaviorFiles())+len(own) == 0 && !ev.found() {
		return finding{}, nil
	}
	j, err := r.chooseJob(ctx, c, own)
	if err != nil || !j.narrowed() && r.seen.after.took > repeatable && !ev.found() {
		return finding{}, err
	}
	r.runner.note("Repeating the tests, to rule out chance.")
	if ev.found() {
		if f, err := r.withoutChange(ctx, j); err != nil || !ev.found() {
			return f, err
		}
	}
	if ev.byCheckCommand() {
		runs, err := r.runner.runWhile(ctx, r.runner.checkJob(ev.before.job.command, c.after).times(r.times.With), result.green)
		if err != nil || !all(runs, result.green) {
			return passesAfter.fail("With the change, the check that proves it passed at first and then failed.", runs[len(runs)-1].Log), err
		}
	}
	return r.withChange(ctx, j, own)
}

// chooseJob picks what to repeat with the change. It is as much as is quick, since the change may
// make an old test flaky: the suite, the tests around the change, or else its own.
func (r repeater) chooseJob(ctx context.Context, c *change, own []test) (job, error) {
	after, best := r.seen.after, r.runner.suiteJob(c.after)
	if after.took <= quickRun || !after.PerTest || r.evidence.byTestCommand() {
		return best, nil
	}
	imports := c.afterFiles.importsOf(after.Tests)
	named, importing := slices.Clone(own), []test(nil)
	for _, f := range filter(c.source, isCode) {
		named = append(named, testsNamedAfter(f, after.passing())...)
		importing = append(importing, testsImporting(f, after.passing(), imports)...)
	}
	if after.took*time.Duration(len(importing)) > repeatable*time.Duration(len(after.Tests)) {
		importing = nil // By their share of the suite, they are too slow to try.
	}
	byFile := func(tests []test) job {
		if paths := filesOf(tests); paths != nil {
			return best.onlyFiles(paths)
		}
		return best.narrowedTo(tests)
	}
	for _, j := range filter([]job{byFile(slices.Concat(named, importing)), byFile(named), best.narrowedTo(own)}, job.narrowed) {
		run, err := r.runner.run(ctx, j.again())
		if err != nil || !all(own, run.passed) {
			return best, err // They depend on the other tests, or cannot be chosen.
		}
		if best = j; run.took <= repeatable {
			break
		}
	}
	return best, nil
}

// withoutChange keeps the evidence that fails every time on the old code.
func (r repeater) withoutChange(ctx context.Context, withChange job) (finding, error) {
	first := *r.evidence
	j := first.before.job
	if withChange.tests != nil && !j.plain {
		j = j.narrowedTo(first.tests)
	}
	if first.before.Exit.TimedOut {
		j.timeout = min(j.timeout, 5*time.Second+4*r.seen.after.took)
	}
	runs, err := r.runner.runWhile(ctx, j.again().times(r.times.Without-1), func(run result) bool {
		*r.evidence = r.evidence.keeping(func(t test) bool { return run.outcome(t).Red() || run.outcome(t) == "" })
		return r.evidence.found()
	})
	r.seen.flaky = append(r.seen.flaky, ids(filter(first.tests, func(t test) bool { return runs.passes(t) > 0 }))...)
	if err != nil || r.evidence.found() {
		return finding{}, err
	}
	return failsBefore.fail("Without the change, "+listTests(first.subjects())+" failed at first and then passed. "+
		"A test that depends on chance proves nothing: it has to fail every time on the old code.", ""), nil
}

// withChange demands that what passed with the change passes every time.
func (r repeater) withChange(ctx context.Context, j job, own []test) (finding, error) {
	// Nothing excuses a new test, or the last of the evidence. The others are compared with the base afterwards.
	seen, first := r.seen, *r.evidence
	var failed []test
	runs, err := r.runner.runWhile(ctx, j.again().times(r.times.With-1), func(run result) bool {
		passed := func(t test) bool { return run.outcome(t) == lang.Passed }
		failed = filter(own, func(t test) bool { return !seen.base.has(t) && !passed(t) })
		if first.found() && !first.byCheckCommand() {
			if *r.evidence = r.evidence.keeping(passed); !r.evidence.found() {
				failed = first.subjects()
			}
		}
		return len(failed) == 0
	})
	if err != nil {
		return finding{}, err
	}
	if len(failed) > 0 {
		*r.evidence = evidence{}
		return dependsOnChance(runs[len(runs)-1], failed, fmt.Sprintf("passed at first, and did not in run %d", len(runs)+1)), nil
	}

	r.evidence.repeated = true
	runs = slices.Concat(series{seen.after}, runs)
	suspects := filter(append(seen.after.passing(), unreportedSteps), func(t test) bool {
		return runs.fails(t) > 0 && seen.workedOnBase(t) && !seen.isFlaky(t)
	})
	c, err := r.flakes.compareWithBase(ctx, runs, suspects)
	if err != nil {
		return finding{}, err
	}
	if broken := filter(suspects, c.blames); len(broken) > 0 {
		return dependsOnChance(c.changed.firstFailure(broken[0]), broken, "failed "+c.changed.failureRate(broken[0])+", and never on the base"), nil
	}
	return finding{}, nil
}

func dependsOnChance(run result, tests []test, how string) finding {
	return passesAfter.fail("With the change, "+listTests(tests)+" "+how+". The result depends on chance, such as random numbers, "+
		"the order of a set or map, or timing.", failureLog(run, tests), tests...)
}
