package testreport

import (
	"cmp"
	"io"
	"strconv"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
)

// eventLog is what the hooks noted while the command ran, in order. They write it to the file "journal".
type eventLog struct {
	// runs holds the start of each hooked runner, by the name of its file of results.
	runs     map[string]runStart
	began    map[int]bool
	failures []failure
	// masked is the first status that was kept from a wrapper, so that the wrapper went on.
	masked int
	// lenient is set when a build tool was told to succeed over failing tests.
	lenient bool
}

type runStart struct {
	order int
	// retry is set for a run that only took place because another failed.
	retry bool
}

// failure is a step that failed.
type failure struct {
	step, status int
	// reports are the XML files that held failures by then, and own those that the step wrote.
	reports, own []string
}

func parseEventLog(file io.Reader) eventLog {
	events, retrying := eventLog{runs: map[string]runStart{}, began: map[int]bool{}}, 0
	for line := range lang.Lines(file) {
		event, rest, _ := strings.Cut(line, " ")
		number, _ := strconv.Atoi(rest)
		switch event {
		case "run":
			events.runs[rest] = runStart{order: len(events.runs), retry: retrying > 0}
		case "retry":
			retrying++
		case "retried":
			retrying--
		case "began":
			events.began[number] = true
		case "masked":
			events.masked = cmp.Or(events.masked, number)
		case "lenient":
			events.lenient = true
		case "failed":
			if fields := strings.Split(rest, "\t"); len(fields) == 3 {
				events.failures = append(events.failures, parseFailure(fields[0], fields[1], fields[2]))
			}
		}
	}
	return events
}

func parseFailure(numbers, reports, own string) failure {
	isBar := func(r rune) bool { return r == '|' }
	f := failure{reports: strings.FieldsFunc(reports, isBar), own: strings.FieldsFunc(own, isBar)}
	step, status, _ := strings.Cut(numbers, " ")
	f.step, _ = strconv.Atoi(step)
	f.status, _ = strconv.Atoi(status)
	return f
}
