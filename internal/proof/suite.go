package proof

import (
	"context"
	"fmt"
	"slices"

	"github.com/agentfix/agentfix/internal/testreport"
)

const exitStatusOnly = " Only the exit status could be read."

// runSuite runs the tests on the change as it is, and reports whether they show nothing new.
func (e *exam) runSuite(ctx context.Context) (green bool, err error) {
	if e.after, err = e.runSteadily(ctx, e.suite(e.change.after)); err != nil {
		return false, err
	}
	after := e.after
	e.proof.PerTest = after.PerTest
	e.proof.AlreadyFailing = ids(filter(after.failing(), e.base.red))
	if e.obstacle, err = e.findObstacle(ctx); err != nil {
		return false, err
	}
	blocking := filter(e.newFailures(after), func(t testreport.Test) bool {
		return e.obstacle == nil || e.base.passed(t) || !lacksSomething(t)
	})
	e.proof.Failing = ids(blocking)
	switch {
	case after.cutShort():
		e.fail(passesAfter, "With the change, the test command "+after.ending()+".", after.Log)
	case len(blocking) > 0:
		e.fail(passesAfter, "Failing with the change: "+some(e.proof.Failing)+".", explain(after, blocking))
	case after.unexplained() && !e.base.unexplained(), e.base.green() && !after.green():
		e.fail(passesAfter, "With the change, the test command "+after.ending()+".", after.Log)
	default:
		return true, nil
	}
	return false, nil
}

func (e *exam) newFailures(r result) []testreport.Test {
	return filter(r.failing(), func(t testreport.Test) bool { return !e.base.red(t) })
}

// runSteadily gives a run one more chance when only what worked on the base went wrong in it.
func (e *exam) runSteadily(ctx context.Context, j job) (result, error) {
	first, err := e.runs.run(ctx, j)
	if err != nil || first.cutShort() {
		return first, err
	}
	failures := e.newFailures(first)
	if len(failures) > 0 && all(failures, e.base.passed) || first.unexplained() && !e.base.unexplained() {
		return e.rerun(ctx, j, first)
	}
	return first, nil
}

// rerun runs the whole suite again, since a test may fail only in company. A test
// that passes in either run has passed, and one that did both is flaky.
func (e *exam) rerun(ctx context.Context, j job, first result) (result, error) {
	j.only = nil
	second, err := e.runs.run(ctx, j.again())
	if err != nil || first.only != nil {
		return second, err
	}
	if second.cutShort() {
		return first, nil
	}
	if first.unexplained() && second.green() {
		e.proof.Flaky = append(e.proof.Flaky, j.command)
	}
	merged := second.Report
	merged.Tests = slices.Clone(second.Tests)
	for i, test := range merged.Tests {
		if first.red(test) && second.passed(test) || first.passed(test) && second.red(test) {
			e.proof.Flaky = append(e.proof.Flaky, test.ID)
			merged.Tests[i].Outcome = testreport.Passed
		}
	}
	// A test that failed once and then did not run has still failed.
	merged.Tests = append(merged.Tests, filter(first.Tests, func(t testreport.Test) bool { return !second.has(t) })...)
	res := newResult(merged, second.took)
	if len(second.failing()) > 0 && len(res.failing()) == 0 && !first.unexplained() {
		res.Exit.Code = 0
	}
	return res, nil
}

// checkPassesAfter judges a suite that showed nothing new: it must have run
// something, and must not owe its result to an edited harness.
func (e *exam) checkPassesAfter(ctx context.Context) (err error) {
	if e.pinned, err = e.runSteadily(ctx, e.suite(e.change.pinned)); err != nil {
		return err
	}
	after, passing := e.after, len(e.after.passing())
	hidden := e.hiddenFailures()
	harness := "With the base's " + some(pathsOf(e.change.harness))
	switch {
	case len(hidden) > 0:
		e.proof.Failing = append(e.proof.Failing, ids(hidden)...)
		e.fail(passesAfter, harness+", these fail: "+some(ids(hidden))+".", explain(e.pinned, hidden))
	case e.pinned.unexplained() && !after.unexplained() && !e.scriptChangeIsDeclared():
		e.fail(passesAfter, harness+", the test command "+e.pinned.ending()+".", e.pinned.Log)
	case e.ranNothing():
		e.fail(passesAfter, "With the change, the test command no longer runs any tests.", after.Log)
	case e.obstacle != nil:
		e.unknown(passesAfter, *e.obstacle)
	case after.empty() || after.PerTest && passing == 0:
		e.unknown(passesAfter, doubt{
			Reason: "The test command ran no test that passes.",
			Remedy: "Check `test_command` and `setup_command` in `.ai/config.yaml`, or add tests.",
			Log:    after.Log,
		})
	case !after.PerTest:
		e.pass(passesAfter, "The test command exits with status 0."+exitStatusOnly+e.harnessNote())
	default:
		detail := countTests(passing) + " passed."
		if n := len(e.proof.AlreadyFailing); n > 0 {
			detail = fmt.Sprintf("%s passed; %d failed, as on the base.", countTests(passing), n)
		}
		e.pass(passesAfter, detail+e.harnessNote())
	}
	return nil
}

// ranNothing reports whether the command ran tests until the change came.
func (e *exam) ranNothing() bool {
	return e.after.empty() && !e.base.empty() ||
		len(e.after.Tests) == 0 && !e.after.unexplained() && len(e.base.Tests)+len(e.pinned.Tests) > 0
}

// hiddenFailures are the tests that fail under the base's harness and not under the change's.
func (e *exam) hiddenFailures() []testreport.Test {
	return filter(e.newFailures(e.pinned), func(t testreport.Test) bool {
		// A new test may need a new setting merely to load.
		loadsNow := t.Outcome == testreport.Broken && slices.ContainsFunc(e.after.passing(), func(other testreport.Test) bool {
			return other.ID == t.ID || t.Stops(other)
		})
		dropped := e.base.passed(t) && !e.after.passed(t) && e.declaration(t) != nil
		return !e.after.red(t) && !loadsNow && !dropped
	})
}

// scriptChangeIsDeclared covers a harness that is, or lists, the very test that
// the change has to alter. Some other test must then fail first.
func (e *exam) scriptChangeIsDeclared() bool {
	return e.needsEvidence() && e.original.unexplained() && len(e.declaredFiles()) > 0
}

func (e *exam) harnessNote() string {
	if e.change.pinned == e.change.after || e.pinned.unexplained() {
		return ""
	}
	return " The tests were also run with the base's " + some(pathsOf(e.change.harness)) + "."
}
