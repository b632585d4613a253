package testreport

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
)

const (
	wholeCommand = "the test command"
	// brokenPipe is the status of a writer whose reader had enough, as in "yes | ./test".
	brokenPipe = 141
)

// addFailures accounts for the exit status and the failed steps. Runners that reported
// their failing tests exited with 0, so a failure that is left is another one.
func (r *Report) addFailures(w *stepWatcher, found collected) {
	failures := slices.DeleteFunc(slices.Clone(found.events.failures), func(f failure) bool {
		return f.step < 0 || f.step >= len(w.steps) || f.status == brokenPipe && w.steps[f.step].writer
	})
	unclaimed := found.failingReports()
	explained := claimReports(failures, w.steps, unclaimed)

	// last is the outermost step that the command's own failure may have come from.
	var last *failure
	for i, f := range failures {
		s := w.steps[f.step]
		masked := len(f.own) > 0
		if !explained[i] && r.OtherFailure == "" && (s.counts || masked && !s.excused) {
			r.OtherFailure = s.name
			r.Log += fmt.Sprintf("agentfix: %s failed with status %d\n", s.name, f.status)
		}
		if s.passedOver && !explained[i] && !masked {
			r.PassedOver = append(r.PassedOver, s.name)
		}
		if !masked && !s.excused && !s.inFile {
			last = &failures[i]
		}
	}
	if r.Exit.Code != 0 || r.Exit.TimedOut {
		r.explainExit(w, found.events, last, last != nil && explained[slices.IndexFunc(failures, last.is)], len(unclaimed) > 0)
	}
	if r.Exit.Code == 0 && !r.Exit.TimedOut {
		r.Exit.Code = r.hiddenStatus(w, found.events.masked, failures)
	}
}

func (f *failure) is(other failure) bool { return f.step == other.step }

// claimReports tells for each failure whether failing tests in XML account for it.
// A report accounts for one step or pipeline alone, and is taken out of unclaimed.
func claimReports(failures []failure, steps []step, unclaimed map[string]bool) []bool {
	explained, groups := make([]bool, len(failures)), map[int]bool{}
	claim := func(i int, wanted func(report string) bool) {
		for report := range unclaimed {
			if wanted(report) {
				delete(unclaimed, report)
				explained[i], groups[steps[failures[i].step].group] = true, true
			}
		}
	}
	for i, f := range failures {
		claim(i, func(report string) bool { return slices.Contains(f.own, report) })
	}
	for i, f := range failures {
		s := steps[f.step]
		explained[i] = explained[i] || s.piped && groups[s.group]
		// A later command may turn a step's output into the report.
		if !explained[i] && !s.excused && (s.piped || !s.counts) {
			claim(i, func(report string) bool { return !slices.Contains(f.reports, report) })
		}
	}
	// What fails because a step within it did is explained with it.
	for i, f := range failures {
		if i > 0 && explained[i-1] && len(failures[i-1].own) == 0 && steps[failures[i-1].step].script > steps[f.step].script {
			explained[i] = true
		}
	}
	return explained
}

// explainExit names what made the command fail, and the steps that it never came to.
func (r *Report) explainExit(w *stepWatcher, events eventLog, last *failure, lastExplained, reportsLeft bool) {
	switch {
	case r.Exit.TimedOut:
		r.OtherFailure = cmp.Or(r.OtherFailure, wholeCommand)
	case len(r.Tests) == 0 && languages.Regexp(lang.NoTestFiles).MatchString(r.Log):
		r.Unseen = nil
	case slices.ContainsFunc(r.Tests, func(t lang.Test) bool { return t.ID == compilationID }), lastExplained, last == nil && reportsLeft:
	case last != nil && len(w.steps) > 1 && (w.steps[1].script == w.steps[0].script || w.steps[last.step].script != w.steps[0].script):
		r.OtherFailure = cmp.Or(r.OtherFailure, w.steps[last.step].name)
	default:
		r.OtherFailure = cmp.Or(r.OtherFailure, wholeCommand)
	}
	for _, f := range events.failures {
		if f.step < 0 || f.step >= len(w.steps) || len(f.own) > 0 || w.steps[f.step].excused || w.steps[f.step].inFile {
			continue
		}
		for i := f.step + 1; i < len(w.steps) && w.steps[i].script == w.steps[f.step].script && !events.began[i]; i++ {
			if w.steps[i].expected && !slices.Contains(r.Unseen, w.steps[i].name) {
				r.Unseen = append(r.Unseen, w.steps[i].name)
			}
		}
	}
}

// hiddenStatus is the status for a command that exited with 0.
func (r *Report) hiddenStatus(w *stepWatcher, masked int, failures []failure) int {
	if i := slices.IndexFunc(failures, func(f failure) bool { return w.steps[f.step].name == r.OtherFailure }); i >= 0 {
		return cmp.Or(failures[i].status, 1)
	}
	if r.OtherFailure != "" || slices.ContainsFunc(r.Tests, func(t lang.Test) bool { return t.Outcome.Red() }) {
		return cmp.Or(masked, 1)
	}
	return masked
}
