package proof

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/agentfix/agentfix/internal/testreport"
)

// result is what one run showed.
type result struct {
	testreport.Report
	byID map[string]testreport.Test
	// groups are the files, packages and builds that broke as a whole.
	groups []testreport.Test
	took   time.Duration
	only   []string
	// unready says how the tree broke setup or the service, so that nothing ran.
	unready      string
	blockedHosts []string
}

func newResult(report testreport.Report, took time.Duration) result {
	r := result{Report: report, took: took, byID: map[string]testreport.Test{}}
	for _, test := range report.Tests {
		r.byID[test.ID] = test
		if test.Stops(test) {
			r.groups = append(r.groups, test)
		}
	}
	return r
}

func (r result) has(t testreport.Test) bool    { return r.byID[t.ID].Outcome != "" }
func (r result) passed(t testreport.Test) bool { return r.byID[t.ID].Outcome == testreport.Passed }
func (r result) red(t testreport.Test) bool    { return r.byID[t.ID].Outcome.Red() }

func (r result) passing() []testreport.Test { return filter(r.Tests, r.passed) }
func (r result) failing() []testreport.Test { return filter(r.Tests, r.red) }

// covers reports whether the run was asked to include the test.
func (r result) covers(t testreport.Test) bool {
	return r.only == nil || r.has(t) || slices.ContainsFunc(r.only, t.In)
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

// unexplained reports whether the command failed with no test to account for it.
func (r result) unexplained() bool { return !r.green() && !r.empty() && len(r.failing()) == 0 }

// ending says how a run that was not green ended, to follow "the command".
func (r result) ending() string {
	switch {
	case r.unready != "":
		return "could not be started (" + r.unready + ")"
	case r.Exit.TimedOut:
		return "did not finish within the time limit"
	case r.cutShort():
		return "was stopped (" + r.Exit.Limit + ")"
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
