package proof

import (
	"fmt"
	"slices"
	"time"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/source"
	"github.com/agentfix/agentfix/internal/testreport"
)

// test is a test, or with no name a whole file, package or build, as a runner reported it.
type test = lang.Test

// result is what one test run showed.
type result struct {
	testreport.Report
	byID map[string]test
	// groups are the files, packages and builds that broke as a whole.
	groups []test
	took   time.Duration
	// job is what was run.
	job job
	// marks are the probes that were reached, and syntaxErrors what a job that checks syntax found.
	marks        []string
	syntaxErrors []source.SyntaxError
	// setupFailure says how the tree broke setup or the service, so that nothing ran.
	setupFailure string
	blockedHosts []string
}

// unreportedSteps stands for all in the test command that reports no tests, so that
// a bare exit status is repeated, excused and compared as a test's result is.
var unreportedSteps = test{ID: "the test command"}

func newResult(report testreport.Report, took time.Duration) result {
	return result{Report: report, took: took}.with(report.Tests)
}

// with returns the result with other tests in place of its own.
func (r result) with(tests []test) result {
	r.Tests, r.groups, r.byID = tests, nil, map[string]test{}
	for _, t := range tests {
		r.byID[t.ID] = t
		if t.Stops(t) {
			r.groups = append(r.groups, t)
		}
	}
	return r
}

// outcome is empty when the run does not tell. A group is reported only when it breaks.
func (r result) outcome(t test) lang.Outcome {
	switch {
	case t.ID == unreportedSteps.ID && r.job.narrowed():
		return ""
	case t.ID == unreportedSteps.ID && r.unexplained():
		return lang.Failed
	case t.ID == unreportedSteps.ID, !r.has(t) && !isNamed(t) && r.covers(t) && !r.unexplained():
		return lang.Passed
	}
	return r.byID[t.ID].Outcome
}

// failures are the failing tests, and unreportedSteps if those failed.
func (r result) failures() []test {
	if r.outcome(unreportedSteps).Red() {
		return append(r.failing(), unreportedSteps)
	}
	return r.failing()
}

func (r result) has(t test) bool     { return r.byID[t.ID].Outcome != "" }
func (r result) passed(t test) bool  { return r.byID[t.ID].Outcome == lang.Passed }
func (r result) red(t test) bool     { return r.byID[t.ID].Outcome.Red() }
func (r result) skipped(t test) bool { return r.byID[t.ID].Outcome == lang.Skipped }

func (r result) passing() []test { return filter(r.Tests, r.passed) }
func (r result) failing() []test { return filter(r.Tests, r.red) }

// covers reports whether the run was asked to include the test.
func (r result) covers(t test) bool {
	return !r.job.narrowed() || r.has(t) || r.job.tests == nil && slices.ContainsFunc(r.job.only, t.In)
}

// cutShort reports whether the command was stopped, or never started.
func (r result) cutShort() bool {
	return r.setupFailure != "" || r.Exit.TimedOut || r.Exit.Code != 0 && r.Exit.Limit != ""
}

func (r result) green() bool { return r.Exit.Code == 0 && !r.cutShort() }

// empty reports whether the runner found no tests, which some count as failure.
func (r result) empty() bool {
	return len(r.Tests) == 0 && !r.cutShort() && (r.PerTest && r.green() || saysNoTests(r.Log))
}

// unexplained reports whether something failed that no test accounts for.
func (r result) unexplained() bool {
	return !r.green() && !r.empty() && (r.OtherFailure != "" || len(r.failing()) == 0)
}

// howItEnded says how a run that was not green ended, to follow "the command".
func (r result) howItEnded() string {
	switch {
	case r.setupFailure != "":
		return "could not be started (" + r.setupFailure + ")"
	case r.Exit.TimedOut:
		return "did not finish within the time limit"
	case r.cutShort():
		return "was stopped (" + r.Exit.Limit + ")"
	case r.OtherFailure != "" && r.OtherFailure != unreportedSteps.ID:
		return "fails in " + r.OtherFailure
	default:
		return fmt.Sprintf("exits with status %d", r.Exit.Code)
	}
}

// results are what the whole suite showed on the trees of the same names in change.
type results struct {
	base, after, oldHarness, oldTests result
	// baseRuns are the test runs that base sums up.
	baseRuns series
	// flaky are the IDs of the tests that were seen to fail by chance.
	flaky []string
	// inconclusive is set when a green suite would prove nothing, as when the tests that matter cannot run here.
	inconclusive *doubt
}

func (s *results) isFlaky(t test) bool { return slices.Contains(s.flaky, t.ID) }

// oldFailures fail with and without the change.
func (s *results) oldFailures() []test { return filter(s.after.failing(), s.base.red) }

func (s *results) newFailures(r result) []test { return except(r.failing(), s.base.red) }

func (s *results) workedOnBase(t test) bool {
	return s.base.passed(t) || t.ID == unreportedSteps.ID && !s.base.unexplained() || s.isFlaky(t)
}

// blockedIn reports whether a test did not run in r because of a breakage that the change does not have.
func (s *results) blockedIn(r result, t test) bool {
	return !r.has(t) && slices.ContainsFunc(r.groups, func(group test) bool { return group.Stops(t) && !s.after.red(group) })
}

// failsIn reports whether a test failed in r, or could not be loaded there.
func (s *results) failsIn(r result, t test) bool { return r.red(t) || s.blockedIn(r, t) }

// failsAsItWas reports whether the base's version of a test fails on the old code and on the new.
func (s *results) failsAsItWas(t test) bool { return s.failsIn(s.base, t) && s.failsIn(s.oldTests, t) }

// commandFailsOnlyIn reports whether r has a failure that no test accounts for, and the change has none.
func (s *results) commandFailsOnlyIn(r result) bool { return r.unexplained() && !s.after.unexplained() }

// stoppedRunningTests reports whether the command ran tests until the change came.
func (s *results) stoppedRunningTests() bool {
	return s.after.empty() && !s.base.empty() ||
		len(s.after.Tests) == 0 && !s.after.unexplained() && len(s.base.Tests)+len(s.oldHarness.Tests) > 0
}

// isWrittenBy reports whether the change adds or rewrites the test.
func (s *results) isWrittenBy(c *change, t test) bool {
	return !s.base.has(t) && !s.blockedIn(s.base, t) || c.rewrites(t)
}
