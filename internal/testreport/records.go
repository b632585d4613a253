package testreport

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
)

// Records have these outcomes too.
const (
	// A test that started, and has neither ended nor a result, hung or took its process down.
	started lang.Outcome = "started"
	ended   lang.Outcome = "ended"
	// withdrawn takes back the results of a file, once a test of it is found to be the cause.
	withdrawn lang.Outcome = "withdrawn"
	// opened and closed go around a run of tests. The ID names what is unseen if it never closes.
	opened lang.Outcome = "opened"
	closed lang.Outcome = "closed"
	// died names a runner that ended without a report.
	died lang.Outcome = "died"
)

// parseRecords reads the lines that the hooks write for a runner
// with no report of its own: one entry each, with absolute paths.
func parseRecords(file io.Reader, root string) lang.Results {
	found := lang.Results{Silent: true}
	running, settled, open := map[string]lang.Entry{}, map[string]bool{}, map[string]bool{}
	for e := range lang.JSONLines[lang.Entry](file) {
		e.ID, e.Path, e.Message = lang.TrimRoot(e.ID, root), lang.TrimRoot(e.Path, root), lang.TrimRoot(e.Message, root)
		found.Silent = found.Silent && e.Outcome == died
		switch key := fmt.Sprint(e.ID, e.Place); e.Outcome {
		case started:
			running[key] = e
		case ended:
			delete(running, key)
		case withdrawn:
			found.Tests = slices.DeleteFunc(found.Tests, func(earlier lang.Entry) bool { return earlier.ID == e.ID })
		case opened, died:
			open[e.ID] = true
		case closed:
			delete(open, e.ID)
		default:
			settled[key] = true
			found.Tests = append(found.Tests, e)
		}
	}
	for key, e := range running {
		if !settled[key] {
			e.Outcome, e.Message = lang.Failed, strings.TrimSpace(lang.NeverEnded+"\n"+e.Message)
			found.Tests = append(found.Tests, e)
		}
	}
	found.Unseen = slices.Collect(maps.Keys(open))
	return found
}
