package proof

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/testreport"
)

const (
	maxLogBytes   = 4000
	maxNamesShown = 5
)

// row identifies one check of a proof.
type row struct{ id, name string }

var (
	failsBefore   = row{task.CheckFailsBefore, "A test fails without the change"}
	passesAfter   = row{task.CheckPassesAfter, "The tests pass with the change"}
	existingTests = row{"existing-tests", "The existing tests still hold"}
	runsToTheEnd  = row{"runs-to-the-end", "The tests run to their end"}
	nothingHidden = row{"nothing-hidden", "No old failure hides a new one"}
	parses        = row{"syntax", "The changed files parse"}
	reached       = row{"reached", "The tests reach the changed code"}
)

// The warnings. Their advice is in sendback.go.
var (
	leftOut          = task.Warning{ID: "left-out", Text: "These files were written, but are not part of the change:"}
	notRun           = task.Warning{ID: "not-run", Text: "These new tests did not run:"}
	onlyAName        = task.Warning{ID: "weak", Text: "Weak evidence: the test only checks that a new name exists, not what the code does:"}
	failsDifferently = task.Warning{ID: "fails-differently", Text: "These fail on the base too, but with the change they fail in another place or way:"}
)

// report gathers the rows of a proof.
type report struct{ proof task.Proof }

// add records a check. Of two results for one row, the worse stands.
func (r *report) add(row row, status task.Status, detail, log string) {
	check := task.Check{ID: row.id, Name: row.name, Status: status, Detail: detail, Log: markup.Tail(strings.TrimSpace(log), maxLogBytes)}
	i := slices.IndexFunc(r.proof.Checks, func(c task.Check) bool { return c.ID == row.id })
	if i < 0 {
		r.proof.Checks = append(r.proof.Checks, check)
	} else if severity(status) > severity(r.proof.Checks[i].Status) {
		r.proof.Checks[i] = check
	}
}

func severity(status task.Status) int {
	return slices.Index([]task.Status{task.Pass, task.Unknown, task.Fail}, status)
}

func (r *report) pass(row row, detail string) { r.add(row, task.Pass, detail, "") }

func (r *report) fail(row row, detail, log string) { r.add(row, task.Fail, detail, log) }

// doubt says why a check could not be made, and what would allow it.
type doubt struct{ Reason, Remedy, Log string }

// unknown records a check that could not be made. The first one explains the proof.
func (r *report) unknown(row row, why doubt) {
	r.add(row, task.Unknown, why.Reason, why.Log)
	if r.proof.Reason == "" {
		r.proof.Reason, r.proof.Remedy = why.Reason, why.Remedy
	}
}

func (r *report) warn(warning task.Warning, names []string) {
	i := slices.IndexFunc(r.proof.Warnings, func(w task.Warning) bool { return w.ID == warning.ID })
	if i < 0 {
		i, r.proof.Warnings = len(r.proof.Warnings), append(r.proof.Warnings, warning)
	}
	r.proof.Warnings[i].Names = distinct(slices.Concat(r.proof.Warnings[i].Names, names))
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

func (r *report) conclude() {
	if r.proof.Status = r.status(); r.proof.Status != task.Unknown {
		r.proof.Reason, r.proof.Remedy = "", ""
	}
	slices.SortStableFunc(r.proof.Checks, func(a, b task.Check) int { return cmp.Compare(rank(a), rank(b)) })
	r.proof.Failing, r.proof.Flaky = distinct(r.proof.Failing), distinct(r.proof.Flaky)
}

func rank(check task.Check) int {
	order := []row{failsBefore, passesAfter, existingTests, runsToTheEnd, nothingHidden, parses, reached}
	if i := slices.IndexFunc(order, func(r row) bool { return r.id == check.ID }); i >= 0 {
		return i
	}
	return len(order)
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func ids(tests []testreport.Test) []string {
	var names []string
	for _, test := range tests {
		names = append(names, test.ID)
	}
	return names
}

// some lists the first few names.
func some(names []string) string {
	if len(names) <= maxNamesShown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamesShown], ", "), len(names)-maxNamesShown)
}

func countTests(n int) string {
	if n == 1 {
		return "1 test"
	}
	return fmt.Sprintf("%d tests", n)
}

// explain returns what the first few of the tests said in a run, which the end
// of a long log would miss. Without that it returns the log.
func explain(r result, tests []testreport.Test) string {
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
