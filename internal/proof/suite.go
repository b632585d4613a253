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
	if err := e.settleBase(ctx); err != nil {
		return false, err
	}
	if e.after, err = e.runSteadily(ctx, e.suite(e.change.after)); err != nil {
		return false, err
	}
	after := e.after
	e.proof.PerTest = after.PerTest
	e.proof.AlreadyFailing = ids(filter(after.failing(), e.base.red))
	content, err := e.findMissingContent(ctx)
	if err != nil {
		return false, err
	}
	if e.obstacle, err = e.findObstacle(ctx, content); err != nil {
		return false, err
	}
	blocking := filter(e.newFailures(after), func(t testreport.Test) bool {
		return e.obstacle == nil || e.base.passed(t) || !lacksSomething(t) && !slices.ContainsFunc(content.tests, same(t))
	})
	e.proof.Failing = ids(blocking)
	switch {
	case after.cutShort():
		e.fail(passesAfter, "With the change, the test command "+after.ending()+".", after.Log)
	case len(blocking) > 0:
		e.fail(passesAfter, "Failing with the change: "+some(e.proof.Failing)+".", explain(after, blocking))
	case after.unexplained() && !e.base.unexplained(), e.base.green() && !after.green() && e.obstacle == nil:
		e.fail(passesAfter, "With the change, the test command "+after.ending()+".", after.Log)
	default:
		return true, nil
	}
	return false, nil
}

func (e *exam) newFailures(r result) []testreport.Test {
	return filter(r.failing(), func(t testreport.Test) bool { return !e.base.red(t) })
}

// settleBase makes the base's result one that others can be compared with: names that
// vary from run to run are made steady, and a failure stands only if it happens every time.
func (e *exam) settleBase(ctx context.Context) error {
	after, err := e.run(ctx, e.suite(e.change.after))
	if err != nil {
		return err
	}
	if err := e.learnAliases(ctx, e.base, after, e.change.spellsOut); err != nil {
		return err
	}
	if e.baseRuns, err = e.confirmFailures(ctx, e.aliases.apply(e.base)); err != nil {
		return err
	}
	flaky := filter(e.baseRuns[0].failures(), func(t testreport.Test) bool { return e.baseRuns.passes(t) > 0 })
	e.proof.Flaky = append(e.proof.Flaky, ids(flaky)...)
	e.base = e.baseRuns.excusing(flaky)
	return nil
}

// runSteadily runs a job, and looks closer when only what worked on the base went wrong in it.
func (e *exam) runSteadily(ctx context.Context, j job) (result, error) {
	first, err := e.run(ctx, j)
	if err != nil || first.cutShort() {
		return first, err
	}
	suspects := filter(first.failures(), func(t testreport.Test) bool { return !e.base.outcome(t).Red() })
	if !all(suspects, e.workedOnBase) {
		return first, nil
	}
	return e.excuseFlaky(ctx, first, suspects)
}

func (e *exam) workedOnBase(t testreport.Test) bool {
	return e.base.passed(t) || t.ID == otherSteps.ID && !e.base.unexplained() || slices.Contains(e.proof.Flaky, t.ID)
}

// excuseFlaky returns the run with those suspects passed that the change cannot be blamed for.
func (e *exam) excuseFlaky(ctx context.Context, first result, suspects []testreport.Test) (result, error) {
	c, err := e.compareWithBase(ctx, series{first}, suspects)
	if err != nil {
		return result{}, err
	}
	return c.changed.excusing(filter(suspects, func(t testreport.Test) bool { return !c.blames(t) })), nil
}

// compareWithBase settles the suspects, and records those that are flaky or unclear.
func (e *exam) compareWithBase(ctx context.Context, seen series, suspects []testreport.Test) (*comparison, error) {
	c := &comparison{runner: e.runner, base: e.baseRuns, changed: seen}
	if err := c.settle(ctx, suspects); err != nil {
		return c, err
	}
	e.baseRuns = c.base
	flaky, unclear := filter(suspects, c.flaky), filter(suspects, c.unclear)
	e.proof.Flaky = append(e.proof.Flaky, ids(flaky)...)
	if len(unclear) > 0 {
		t := unclear[0]
		e.unknown(passesAfter, doubt{
			Reason: fmt.Sprintf("Chance and the change cannot be told apart for %s: it failed %s with the change, and %s on the base.",
				t.ID, c.changed.tally(t), c.base.tally(t)),
			Remedy: "Make that test steady, or ask again.",
			Log:    explain(c.changed.firstFailure(t), unclear),
		})
	}
	return c, nil
}

// checkPassesAfter judges a suite that showed nothing new: it must have run
// something, and must not owe its result to an edited harness.
func (e *exam) checkPassesAfter(context.Context) error {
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
