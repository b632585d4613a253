package proof

import (
	"slices"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/testreport"
)

// ran makes a result from words: "a" passed, "-a" failed and "~a" was skipped.
func ran(outcomes string) result {
	report := testreport.Report{PerTest: true}
	for word := range strings.FieldsSeq(outcomes) {
		name := strings.TrimLeft(word, "-~")
		t := test{ID: name, Name: []string{name}, Outcome: lang.Passed}
		switch word[0] {
		case '-':
			t.Outcome, report.Exit.Code = lang.Failed, 1
		case '~':
			t.Outcome = lang.Skipped
		}
		report.Tests = append(report.Tests, t)
	}
	return newResult(report, 0)
}

func TestJudgingTheSuite(t *testing.T) {
	for name, tc := range map[string]struct {
		base, after, oldHarness, oldTests string
		declared                          string
		status                            task.Status
		says                              string
	}{
		"all pass":                      {"a", "a b", "a b", "a", "", task.Pass, "2 tests passed."},
		"an old failure":                {"a -b", "a -b", "a -b", "a -b", "", task.Pass, "1 failed, as on the base"},
		"a regression":                  {"a b", "a -b", "a -b", "a -b", "", task.Fail, "Failing with the change: b."},
		"a removed test":                {"a b", "a", "a", "a b", "", task.Fail, "b (gone)"},
		"a declared removal":            {"a b", "a", "a", "a b", "b", task.Pass, "except those declared"},
		"a skipped test":                {"a b", "a ~b", "a ~b", "a b", "", task.Fail, "b (skipped)"},
		"a weakened test":               {"a b", "a b", "a b", "a -b", "", task.Fail, "b (no longer passes in its original form)"},
		"a failure the harness hides":   {"a", "a", "a -b", "a", "", task.Fail, "these fail: b."},
		"no test passes on either side": {"-a", "-a", "-a", "-a", "", task.Unknown, "ran no test that passes"},
	} {
		t.Run(name, func(t *testing.T) {
			c, rep := &change{}, &report{}
			seen := &results{base: ran(tc.base), after: ran(tc.after), oldHarness: ran(tc.oldHarness), oldTests: ran(tc.oldTests)}
			declared := declarations{entries: []task.ChangedTest{{Name: tc.declared}}, change: c}
			rep.add(judgeNewFailures(seen, nil))
			rep.add(judgeExistingTests(c, declared, seen))
			rep.add(judgePassesAfter(c, declared, seen, true))
			says := func(row task.Check) bool { return strings.Contains(row.Detail, tc.says) }
			if rep.status() != tc.status || !slices.ContainsFunc(rep.proof.Checks, says) {
				t.Errorf("got %s, want %s with %q: %+v", rep.status(), tc.status, tc.says, rep.proof.Checks)
			}
		})
	}
}

func TestPickingEvidence(t *testing.T) {
	for name, tc := range map[string]struct{ before, flaky, want string }{
		"a new test fails":                  {before: "old -new", want: "new"},
		"a new test goes before an old one": {before: "-old -new", want: "new"},
		"only an old test fails":            {before: "-old new", want: "old"},
		"nothing fails":                     {before: "old new"},
		"a skipped test shows nothing":      {before: "old ~new"},
		"a flaky test shows nothing":        {before: "old -new", flaky: "new"},
	} {
		seen := &results{base: ran("old"), after: ran("old new"), oldHarness: ran("old new"), flaky: []string{tc.flaky}}
		if ev := pickEvidence(&change{}, seen, ran(tc.before), false); listTests(ev.subjects()) != tc.want {
			t.Errorf("%s: got %q, want %q", name, listTests(ev.subjects()), tc.want)
		}
	}
}

func TestStepsStopAtAFinalFinding(t *testing.T) {
	finds := func(f finding) step { return func() (finding, error) { return f, nil } }
	rep := &report{}
	err := rep.run(
		finds(reached.unknown(doubt{Reason: "unknown"})),
		rep.ifPassing(finds(parses.fail("skipped", ""))),
		rep.unlessFailed(finds(passesAfter.fail("failed", ""))),
		rep.unlessFailed(finds(parses.fail("skipped", ""))),
		finds(failsBefore.pass("final").asFinal()),
		finds(parses.fail("never reached", "")),
	)
	rows := rep.conclude("", &results{}, evidence{}, hunkResults{}).Checks
	got := collect(rows, func(row task.Check) string { return row.Detail })
	if want := []string{"final", "failed", "unknown"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and error %v, want %q", got, err, want)
	}
}
