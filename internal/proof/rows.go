package proof

import (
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
)

func rank(check task.Check) int {
	order := []string{failsBefore.id, passesAfter.id, existingTests.id, runsToTheEnd.id}
	if i := slices.Index(order, check.ID); i >= 0 {
		return i
	}
	return len(order)
}

func (e *exam) add(r row, status task.Status, detail, log string) {
	e.proof.Checks = append(e.proof.Checks, task.Check{
		ID: r.id, Name: r.name, Status: status, Detail: detail, Log: markup.Tail(strings.TrimSpace(log), maxLogBytes),
	})
}

func (e *exam) pass(r row, detail string) { e.add(r, task.Pass, detail, "") }

func (e *exam) fail(r row, detail, log string) { e.add(r, task.Fail, detail, log) }

// doubt says why a check could not be made, and what would allow it.
type doubt struct{ Reason, Remedy, Log string }

// unknown records a check that could not be made. The first one explains the proof.
func (e *exam) unknown(r row, why doubt) {
	e.add(r, task.Unknown, why.Reason, why.Log)
	if e.proof.Reason == "" {
		e.proof.Reason, e.proof.Remedy = why.Reason, why.Remedy
	}
}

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
