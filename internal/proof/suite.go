package proof

import (
	"context"
	"fmt"
	"slices"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/testreport"
)

const exitStatusOnly = " Only the exit status could be read."

// suite runs the whole test command on the change's trees, and fills in seen.
type suite struct {
	runner   *runner
	flakes   flakeFilter
	change   *change
	declared declarations
	seen     *results
}

// start completes the change's classification with the baseline's
// tests, and starts the test runs that nearly every proof goes on to need.
func (s suite) start(ctx context.Context, needsEvidence bool) error {
	r, c, base := s.runner, s.change, s.seen.base
	if err := c.reclassify(ctx, r.repo, base.Tests); err != nil {
		return fmt.Errorf("reading the change: %w", err)
	}
	r.note("Running the tests with and without the change.")
	jobs := []job{r.suiteJob(c.after), r.suiteJob(c.oldHarness), s.oldTestsJob()}
	if needsEvidence && c.before != c.base && c.before != c.oldHarness {
		jobs = append(jobs, r.oldCodeJob(c.before, base.took).onlyFiles(filesToRun(c, base, nil)))
	}
	for _, command := range r.checkCommands {
		jobs = append(jobs, r.checkJob(command, c.after))
	}
	for _, j := range jobs {
		r.cache.start(ctx, j)
	}
	return nil
}

// runChange runs the tests on the change as it is. A new failure is final.
func (s suite) runChange(ctx context.Context, missingSubmodules []string) (_ finding, err error) {
	j := s.runner.suiteJob(s.change.after)
	if err := s.flakes.settleBase(ctx, j, s.change.hasLiteralName); err != nil {
		return finding{}, err
	}
	if s.seen.after, err = s.flakes.run(ctx, j); err != nil {
		return finding{}, err
	}
	content, err := findMissingContent(ctx, s.runner.repo, s.change, s.seen, missingSubmodules)
	if err != nil {
		return finding{}, err
	}
	s.seen.inconclusive, err = findEnvironmentGap(s.change, s.seen, content)
	return judgeNewFailures(s.seen, content.tests), err
}

// judgeNewFailures objects to what fails only with the change, unless the environment is to blame.
func judgeNewFailures(seen *results, lackingContent []test) finding {
	base, after := seen.base, seen.after
	blocking := filter(seen.newFailures(after), func(t test) bool {
		return seen.inconclusive == nil || base.passed(t) || !blamesEnvironment(t) && !includes(lackingContent, t)
	})
	turnedRed := after.unexplained() && !base.unexplained() || base.green() && !after.green() && seen.inconclusive == nil
	switch {
	case len(blocking) > 0 && !after.cutShort():
		return passesAfter.fail("Failing with the change: "+listTests(blocking)+".", failureLog(after, blocking), blocking...).asFinal()
	case after.cutShort() || turnedRed:
		return passesAfter.fail("With the change, the test command "+after.howItEnded()+".", after.Log, blocking...).asFinal()
	}
	return finding{}
}

// runOldHarness runs the change with the base's harness. Where the change needs its own build
// settings, and the tests are seen to pass with those, it is unverified rather than wrong.
func (s suite) runOldHarness(ctx context.Context) (err error) {
	c, seen := s.change, s.seen
	if c.oldHarness == c.after {
		seen.oldHarness = seen.after
		return nil
	}
	if seen.oldHarness, err = s.flakes.run(ctx, s.runner.suiteJob(c.oldHarness)); err != nil {
		return err
	}
	hidden, commandFails := hiddenByHarness(s.declared, seen), seen.commandFailsOnlyIn(seen.oldHarness)
	seenToPass := func(t test) bool {
		return seen.after.outcome(t) == lang.Passed && (isNamed(t) || seen.after.PerTest)
	}
	if len(hidden) == 0 && !commandFails || !all(c.harness, isBuildScript) || !all(hidden, seenToPass) || seen.stoppedRunningTests() {
		return nil
	}
	if commandFails {
		if runs, err := s.newHarnessRunsTests(ctx); !runs {
			return err
		}
	}
	why := needsOwnBuild(c)
	why.Log, seen.inconclusive = failureLog(seen.oldHarness, hidden), &why
	c.oldHarness, seen.oldHarness = c.after, seen.after
	c.oldTests, err = rebuild(ctx, s.runner.repo, c.after, oldVersions(c.tests), nil)
	return err
}

func needsOwnBuild(c *change) doubt {
	return doubt{
		Reason: "The tests pass only with the change's own " + listFiles(c.harness) + ", and no run can tell a fix to the build from a way round the tests.",
		Remedy: "Review that edit by hand.",
	}
}

// maxDamagedFiles bounds the test runs that it takes to see whether a new harness still runs each test file.
const maxDamagedFiles = 6

// newHarnessRunsTests reports whether the change's harness still runs the
// old tests. Where no runner lists them, it must notice damage to their files.
func (s suite) newHarnessRunsTests(ctx context.Context) (bool, error) {
	if s.seen.after.PerTest {
		return all(s.seen.base.passing(), s.seen.after.passed), nil
	}
	tests := filter(s.change.afterFiles.paths, func(p string) bool { return s.change.plan.IsTest(p) && isCodeFile(p) && !isFixture(p) })
	for _, path := range tests[:min(len(tests), maxDamagedFiles)] {
		if noticed, err := noticesDamage(ctx, s.runner, s.seen, path); !noticed {
			return false, err
		}
	}
	return len(tests) > 0, nil
}

// oldTestsJob runs the base's tests on the new code. Where test files cannot
// affect one another, the untouched ones are already covered by the full test run.
func (s suite) oldTestsJob() job {
	c := s.change
	j := s.runner.suiteJob(c.oldTests)
	onlyTestsDiffer := c.oldTests != c.base && c.oldHarness == c.after && len(c.inline) == 0
	if paths := pathsOf(c.tests); s.seen.base.PerTest && onlyTestsDiffer && all(paths, testreport.Isolated) {
		j.only = paths
	}
	return j
}

// runOldTests sets seen.oldTests.
func (s suite) runOldTests(ctx context.Context) (err error) {
	c, seen, j := s.change, s.seen, s.oldTestsJob()
	if j.tree == c.after {
		seen.oldTests = seen.after
		return nil
	}
	seen.oldTests, err = s.runner.run(ctx, j)
	if err == nil && seen.oldTests.job.narrowed() && seen.oldTests.unexplained() {
		// Narrowing the job may be what broke it.
		seen.oldTests, err = s.runner.run(ctx, j.whole())
	}
	if err != nil || seen.oldTests.cutShort() {
		return err
	}
	// Further test runs can only clear a test that has no plain reason to fail.
	suspects := filter(lostTests(c, s.declared, seen), func(t test) bool {
		return seen.after.passed(t) && !s.declared.cover(t) && seen.oldTests.red(t) && !c.rewrites(t)
	})
	if oldTestsFailUnnamed(c, seen) && len(s.declared.aboutFiles()) == 0 && !seen.base.unexplained() {
		suspects = append(suspects, unreportedSteps)
	}
	seen.oldTests, err = s.flakes.excuse(ctx, seen.oldTests, suspects)
	return err
}

// judgePassesAfter judges a suite that showed nothing new: it must have run
// something, and must not owe its result to an edited harness.
func judgePassesAfter(c *change, declared declarations, seen *results, needsEvidence bool) finding {
	after, oldHarness, passing := seen.after, seen.oldHarness, len(seen.after.passing())
	hidden := hiddenByHarness(declared, seen)
	// The harness may be, or list, the very test that the change has to alter. Some other test must then fail first.
	editIsDeclared := needsEvidence && seen.oldTests.unexplained() && len(declared.aboutFiles()) > 0
	withOldHarness, note := "With the base's "+listFiles(c.harness), ""
	if c.oldHarness != c.after && !oldHarness.unexplained() {
		note = " The tests were also run with the base's " + listFiles(c.harness) + "."
	}
	switch failing := len(seen.oldFailures()); {
	case len(hidden) > 0:
		return passesAfter.fail(withOldHarness+", these fail: "+listTests(hidden)+".", failureLog(oldHarness, hidden), hidden...)
	case seen.commandFailsOnlyIn(oldHarness) && !editIsDeclared:
		return passesAfter.fail(withOldHarness+", the test command "+oldHarness.howItEnded()+".", oldHarness.Log)
	case seen.stoppedRunningTests():
		return passesAfter.fail("With the change, the test command no longer runs any tests.", after.Log)
	case seen.inconclusive != nil:
		return passesAfter.unknown(*seen.inconclusive)
	case after.empty() || after.PerTest && passing == 0:
		return passesAfter.unknown(doubt{
			Reason: "The test command ran no test that passes.",
			Remedy: "Check `test_command` and `setup_command` in `.ai/config.yaml`, or add tests.",
			Log:    after.Log,
		})
	case !after.PerTest:
		return passesAfter.pass("The test command exits with status 0." + exitStatusOnly + note)
	case failing > 0:
		return passesAfter.pass(fmt.Sprintf("%s passed; %d failed, as on the base.", countTests(passing), failing) + note)
	}
	return passesAfter.pass(countTests(passing) + " passed." + note)
}

// hiddenByHarness returns the tests that fail under the base's harness and not under the change's.
func hiddenByHarness(declared declarations, seen *results) []test {
	return filter(seen.newFailures(seen.oldHarness), func(t test) bool {
		// A new test may need a new setting merely to load.
		loadsNow := t.Outcome == lang.Broken && slices.ContainsFunc(seen.after.passing(), func(other test) bool {
			return other.ID == t.ID || t.Stops(other)
		})
		dropped := seen.base.passed(t) && !seen.after.passed(t) && declared.cover(t)
		return !seen.after.red(t) && !loadsNow && !dropped
	})
}
