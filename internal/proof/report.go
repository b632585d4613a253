package proof

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/markup"
)

const (
	maxLogBytes   = 4000
	maxNamesShown = 5
)

// check identifies one row of a proof.
type check struct{ id, name string }

var (
	failsBefore   = check{task.CheckFailsBefore, "A test fails without the change"}
	passesAfter   = check{task.CheckPassesAfter, "The tests pass with the change"}
	oldTestsHold  = check{"existing-tests", "The existing tests still hold"}
	runsToTheEnd  = check{"runs-to-the-end", "The tests run to their end"}
	nothingHidden = check{"nothing-hidden", "No old failure hides a new one"}
	parses        = check{"syntax", "The changed files parse"}
	reached       = check{"reached", "The tests reach the changed code"}
)

// The warnings. Their advice is in sendback.go.
var (
	leftOut          = task.Warning{ID: "left-out", Text: "These files were written, but are not part of the change:"}
	notRun           = task.Warning{ID: "not-run", Text: "These new tests did not run:"}
	nameOnly         = task.Warning{ID: "weak", Text: "Weak evidence: the test only checks that a new name exists, not what the code does:"}
	failsDifferently = task.Warning{ID: "fails-differently", Text: "These fail on the base too, but with the change they fail in another place or way:"}
)

// finding is what one step concluded. The zero value says nothing.
type finding struct {
	check               check
	status              task.Status
	detail, remedy, log string
	// failing are the tests to blame, and changedTests the old tests that the change alters.
	failing      []test
	changedTests []task.ChangedTest
	warning      task.Warning
	// final makes the steps that follow pointless.
	final bool
}

// doubt says why a check could not be made, and what would allow it.
type doubt struct{ Reason, Remedy, Log string }

func (c check) pass(detail string) finding {
	return finding{check: c, status: task.Pass, detail: detail}
}

func (c check) fail(detail, log string, failing ...test) finding {
	return finding{check: c, status: task.Fail, detail: detail, log: log, failing: failing}
}

func (c check) unknown(why doubt) finding {
	return finding{check: c, status: task.Unknown, detail: why.Reason, remedy: why.Remedy, log: why.Log}
}

// warn adds a warning about the names, if there are any.
func (f finding) warn(warning task.Warning, names []string) finding {
	f.warning, f.warning.Names = warning, names
	return f
}

func (f finding) asFinal() finding {
	f.final = true
	return f
}

// step is one part of a proof.
type step func() (finding, error)

// report gathers the findings of a proof.
type report struct{ proof task.Proof }

// run adds the steps' findings in order, up to the first that is final.
func (r *report) run(steps ...step) error {
	for _, step := range steps {
		f, err := step()
		if r.add(f); err != nil || f.final {
			return err
		}
	}
	return nil
}

// unlessFailed skips a step if some check has failed by the time it is due.
func (r *report) unlessFailed(s step) step { return r.noWorseThan(task.Unknown, s) }

// ifPassing skips a step unless every check has passed by the time it is due.
func (r *report) ifPassing(s step) step { return r.noWorseThan(task.Pass, s) }

func (r *report) noWorseThan(limit task.Status, s step) step {
	return func() (finding, error) {
		if severity(r.status()) > severity(limit) {
			return finding{}, nil
		}
		return s()
	}
}

// add records a finding. Of two for one check, the worse stands. The first doubt explains an Unknown proof.
func (r *report) add(f finding) {
	p := &r.proof
	p.Failing, p.ChangedTests = lang.Distinct(append(p.Failing, ids(f.failing)...)), append(p.ChangedTests, f.changedTests...)
	if p.Reason == "" && f.remedy != "" {
		p.Reason, p.Remedy = f.detail, f.remedy
	}
	if len(f.warning.Names) > 0 {
		i := slices.IndexFunc(p.Warnings, func(w task.Warning) bool { return w.ID == f.warning.ID })
		if i < 0 {
			i, p.Warnings = len(p.Warnings), append(p.Warnings, f.warning)
		}
		p.Warnings[i].Names = lang.Distinct(slices.Concat(p.Warnings[i].Names, f.warning.Names))
	}
	if f.status == "" {
		return
	}
	row := task.Check{ID: f.check.id, Name: f.check.name, Status: f.status, Detail: f.detail, Log: markup.Tail(strings.TrimSpace(f.log), maxLogBytes)}
	if i := slices.IndexFunc(p.Checks, func(c task.Check) bool { return c.ID == row.ID }); i < 0 {
		p.Checks = append(p.Checks, row)
	} else if severity(row.Status) > severity(p.Checks[i].Status) {
		p.Checks[i] = row
	}
}

func severity(status task.Status) int {
	return slices.Index([]task.Status{task.Pass, task.Unknown, task.Fail}, status)
}

// status is that of the worst check so far.
func (r *report) status() task.Status {
	worst := task.Pass
	for _, check := range r.proof.Checks {
		if severity(check.Status) > severity(worst) {
			worst = check.Status
		}
	}
	return worst
}

// conclude returns the proof: the findings, and the facts that they rest on.
func (r *report) conclude(command string, seen *results, ev evidence, hunks hunkResults) task.Proof {
	p := r.proof
	if p.Status = r.status(); p.Status != task.Unknown {
		p.Reason, p.Remedy = "", ""
	}
	// The check commands are not listed, and come last.
	lastToFirst := []string{reached.id, parses.id, nothingHidden.id, runsToTheEnd.id, oldTestsHold.id, passesAfter.id, failsBefore.id}
	slices.SortStableFunc(p.Checks, func(a, b task.Check) int { return slices.Index(lastToFirst, b.ID) - slices.Index(lastToFirst, a.ID) })
	p.Command, p.PerTest = command, seen.after.PerTest && !ev.byTestCommand()
	p.AlreadyFailing, p.Flaky = ids(seen.oldFailures()), lang.Distinct(seen.flaky)
	p.Proving, p.CompileOnly = ids(ev.tests), ev.found() && ev.compileOnly
	p.HunksTotal, p.HunksTried, p.UntestedHunks = hunks.total, hunks.tried, hunks.untested
	return p
}

// listSome lists the first few names.
func listSome(names []string) string { return markup.ShortList(names, maxNamesShown) }

func listTests(tests []test) string { return listSome(ids(tests)) }
func listFiles(files []file) string { return listSome(pathsOf(files)) }

func countTests(n int) string {
	if n == 1 {
		return "1 test"
	}
	return fmt.Sprintf("%d tests", n)
}

// failureLog returns what the first few of the tests said in a run, which the end
// of a long log would miss. Without that it returns the log.
func failureLog(r result, tests []test) string {
	var parts []string
	shown := tests[:min(len(tests), 3)]
	for _, test := range shown {
		if message := r.byID[test.ID].Message; message != "" {
			parts = append(parts, test.ID+"\n"+markup.Head(message, maxLogBytes/len(shown)-200))
		}
	}
	if len(parts) == 0 {
		return r.Log
	}
	return strings.Join(parts, "\n\n")
}
