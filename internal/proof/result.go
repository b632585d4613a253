package proof

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/agentfix/agentfix/internal/source"
	"github.com/agentfix/agentfix/internal/testreport"
)

// result is what one run showed.
type result struct {
	testreport.Report
	byID map[string]testreport.Test
	// groups are the files, packages and builds that broke as a whole.
	groups []testreport.Test
	took   time.Duration
	// job is what was run.
	job job
	// marks are the probes that were reached, and syntaxErrors what a job that checks syntax found.
	marks        []string
	syntaxErrors []source.SyntaxError
	// unready says how the tree broke setup or the service, so that nothing ran.
	unready      string
	blockedHosts []string
}

// otherSteps stands for all in the test command that reports no tests, so that
// a bare exit status is repeated, excused and compared as a test's result is.
var otherSteps = testreport.Test{ID: "the test command"}

func newResult(report testreport.Report, took time.Duration) result {
	return result{Report: report, took: took}.with(report.Tests)
}

// with returns the result with other tests in place of its own.
func (r result) with(tests []testreport.Test) result {
	r.Tests, r.groups, r.byID = tests, nil, map[string]testreport.Test{}
	for _, test := range tests {
		r.byID[test.ID] = test
		if test.Stops(test) {
			r.groups = append(r.groups, test)
		}
	}
	return r
}

// outcome is empty when the run does not tell. A group is reported only when it breaks.
func (r result) outcome(t testreport.Test) testreport.Outcome {
	switch {
	case t.ID == otherSteps.ID && r.job.narrowed():
		return ""
	case t.ID == otherSteps.ID && r.unexplained():
		return testreport.Failed
	case t.ID == otherSteps.ID, !r.has(t) && len(t.Name) == 0 && r.covers(t) && !r.unexplained():
		return testreport.Passed
	}
	return r.byID[t.ID].Outcome
}

// failures are the failing tests, and otherSteps if those failed.
func (r result) failures() []testreport.Test {
	if r.outcome(otherSteps).Red() {
		return append(r.failing(), otherSteps)
	}
	return r.failing()
}

func (r result) has(t testreport.Test) bool    { return r.byID[t.ID].Outcome != "" }
func (r result) passed(t testreport.Test) bool { return r.byID[t.ID].Outcome == testreport.Passed }
func (r result) red(t testreport.Test) bool    { return r.byID[t.ID].Outcome.Red() }

func (r result) passing() []testreport.Test { return filter(r.Tests, r.passed) }
func (r result) failing() []testreport.Test { return filter(r.Tests, r.red) }

// covers reports whether the run was asked to include the test.
func (r result) covers(t testreport.Test) bool {
	return !r.job.narrowed() || r.has(t) || r.job.tests == nil && slices.ContainsFunc(r.job.only, t.In)
}

// cutShort reports whether the command was stopped, or never started.
func (r result) cutShort() bool {
	return r.unready != "" || r.Exit.TimedOut || r.Exit.Code != 0 && r.Exit.Limit != ""
}

func (r result) green() bool { return r.Exit.Code == 0 && !r.cutShort() }

var noTestsFound = regexp.MustCompile(`(?i)no tests ran|no tests? (files )?found|\Amake: (.* is up to date|nothing to be done for .*)\.\s*\z`)

// empty reports whether the runner found no tests, which some count as failure.
func (r result) empty() bool {
	return len(r.Tests) == 0 && !r.cutShort() && (r.PerTest && r.green() || noTestsFound.MatchString(r.Log))
}

// unexplained reports whether something failed that no test accounts for.
func (r result) unexplained() bool {
	return !r.green() && !r.empty() && (r.OtherFailure != "" || len(r.failing()) == 0)
}

// ending says how a run that was not green ended, to follow "the command".
func (r result) ending() string {
	switch {
	case r.unready != "":
		return "could not be started (" + r.unready + ")"
	case r.Exit.TimedOut:
		return "did not finish within the time limit"
	case r.cutShort():
		return "was stopped (" + r.Exit.Limit + ")"
	case r.OtherFailure != "" && r.OtherFailure != otherSteps.ID:
		return "fails in " + r.OtherFailure
	default:
		return fmt.Sprintf("exits with status %d", r.Exit.Code)
	}
}

func filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}

func same(t testreport.Test) func(testreport.Test) bool {
	return func(other testreport.Test) bool { return other.ID == t.ID }
}
