package proof

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/testreport"
)

// Repeats says how often a proving test has to fail without the change, and pass with it.
type Repeats struct{ Without, With int }

// DefaultRepeats is what Start gives a Prover. A coin toss fits it once in 4,096 tries, and a coin of any bias less than once in 2,000.
var DefaultRepeats = Repeats{Without: 4, With: 8}

// repeatable is the longest run that is worth repeating for the sake of the old tests in it.
const repeatable = 10 * time.Second

// ruleOutChance repeats the runs that the proof rests on.
func (e *exam) ruleOutChance(ctx context.Context) error {
	own := filter(e.after.passing(), func(t testreport.Test) bool { return e.isWritten(t) || slices.ContainsFunc(e.evidence.tests, same(t)) })
	if e.status() == task.Fail || e.obstacle != nil || len(e.change.acting())+len(own) == 0 && !e.evidence.found() {
		return nil
	}
	j, err := e.repeatJob(ctx, own)
	if err != nil || !j.narrowed() && e.after.took > repeatable && !e.evidence.found() {
		return err
	}
	e.Emit.Emit(task.Event{Kind: task.EventNote, Text: "Repeating the tests, to rule out chance."})
	if e.evidence.found() {
		if err := e.repeatWithout(ctx, j); err != nil || !e.evidence.found() {
			return err
		}
	}
	return e.repeatWith(ctx, j, own)
}

// repeatJob picks what to repeat with the change. It is as much as is quick, since the change may
// make an old test unsteady: the suite, the tests around the change, or else its own.
func (e *exam) repeatJob(ctx context.Context, own []testreport.Test) (job, error) {
	best := e.suite(e.change.after)
	if e.after.took <= quickRun || !e.after.PerTest || e.evidence.byExit && !e.evidence.before.job.plain {
		return best, nil
	}
	files, err := e.Repo.Files(ctx, e.change.after)
	if err != nil {
		return best, err
	}
	defer files.Close()
	imports := importsOf(files, e.after.Tests)
	named, importing := slices.Clone(own), []testreport.Test(nil)
	for _, f := range filter(e.change.source, isCode) {
		named = append(named, namesakes(f, e.after.passing())...)
		importing = append(importing, importers(f, e.after.passing(), imports)...)
	}
	if e.after.took*time.Duration(len(importing)) > repeatable*time.Duration(len(e.after.Tests)) {
		importing = nil // By their share of the suite, they are too slow to try.
	}
	byFile := func(tests []testreport.Test) job {
		j := best
		if j.only = filesOf(tests); j.only == nil {
			return best.narrowedTo(tests)
		}
		return j
	}
	for _, j := range filter([]job{byFile(slices.Concat(named, importing)), byFile(named), best.narrowedTo(own)}, job.narrowed) {
		run, err := e.run(ctx, j.again())
		if err != nil || !all(own, run.passed) {
			return best, err // They need the company of the others, or cannot be chosen.
		}
		if best = j; run.took <= repeatable {
			break
		}
	}
	return best, nil
}

// repeatWithout keeps the evidence that fails every time on the old code.
func (e *exam) repeatWithout(ctx context.Context, with job) error {
	ev := e.evidence
	j := ev.before.job
	if with.tests != nil && !j.plain {
		j = j.narrowedTo(ev.tests)
	}
	if ev.before.Exit.TimedOut {
		j.timeout = min(j.timeout, 5*time.Second+4*e.after.took)
	}
	failsIn := func(r result) func(testreport.Test) bool {
		return func(t testreport.Test) bool { return r.outcome(t).Red() || r.outcome(t) == "" }
	}
	runs, err := e.runWhile(ctx, j.again().times(e.Repeats.Without-1), func(r result) bool {
		e.evidence = e.evidence.keeping(failsIn(r))
		return e.evidence.found()
	})
	if err != nil {
		return err
	}
	unsteady := filter(ev.tests, func(t testreport.Test) bool { return runs.passes(t) > 0 })
	e.proof.Flaky = append(e.proof.Flaky, ids(unsteady)...)
	if !e.evidence.found() {
		e.fail(failsBefore, "Without the change, "+some(ids(ev.subjects()))+" failed at first and then passed. "+
			"A test that depends on chance proves nothing: it has to fail every time on the old code.", "")
	}
	return nil
}

// repeatWith demands that what passed with the change passes every time.
func (e *exam) repeatWith(ctx context.Context, j job, own []testreport.Test) error {
	if check := e.evidence.before.job; check.plain {
		runs, err := e.runWhile(ctx, e.checkJob(check.command, e.change.after).times(e.Repeats.With), result.green)
		if err != nil || !all(runs, result.green) {
			e.fail(passesAfter, "With the change, the check that proves it passed at first and then failed.", runs[len(runs)-1].Log)
			return err
		}
	}
	// Nothing excuses a new test, or the last of the evidence. The others are compared with the base afterwards.
	found := e.evidence
	var lapses []testreport.Test
	runs, err := e.runWhile(ctx, j.again().times(e.Repeats.With-1), func(r result) bool {
		lapsed := func(t testreport.Test) bool { return r.outcome(t) != testreport.Passed }
		lapses = filter(own, func(t testreport.Test) bool { return !e.base.has(t) && lapsed(t) })
		if found.found() && !found.before.job.plain {
			if e.evidence = e.evidence.keeping(func(t testreport.Test) bool { return !lapsed(t) }); !e.evidence.found() {
				lapses = found.subjects()
			}
		}
		return len(lapses) == 0
	})
	if err != nil {
		return err
	}
	if len(lapses) > 0 {
		e.evidence = evidence{}
		e.reportUnsteady(runs[len(runs)-1], lapses, fmt.Sprintf("passed at first, and did not in run %d", len(runs)+1))
		return nil
	}

	e.evidence.repeated = true
	seen := slices.Concat(series{e.after}, runs)
	suspects := filter(append(e.after.passing(), otherSteps), func(t testreport.Test) bool {
		return seen.fails(t) > 0 && e.workedOnBase(t) && !slices.Contains(e.proof.Flaky, t.ID)
	})
	c, err := e.compareWithBase(ctx, seen, suspects)
	if broken := filter(suspects, c.blames); err == nil && len(broken) > 0 {
		e.reportUnsteady(c.changed.firstFailure(broken[0]), broken, "failed "+c.changed.tally(broken[0])+", and never on the base")
	}
	return err
}

func (e *exam) reportUnsteady(run result, tests []testreport.Test, how string) {
	e.proof.Failing = append(e.proof.Failing, ids(tests)...)
	e.fail(passesAfter, "With the change, "+some(ids(tests))+" "+how+". The result depends on chance, such as random numbers, "+
		"the order of a set or map, or timing.", explain(run, tests))
}
