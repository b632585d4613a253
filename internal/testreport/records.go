package testreport

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// Records have these outcomes too.
const (
	// A test that started, and has neither ended nor a result, hung or took its process down.
	started Outcome = "started"
	ended   Outcome = "ended"
	// withdrawn takes back the results of a file, once a test of it is found to be the cause.
	withdrawn Outcome = "withdrawn"
	// opened and closed go around a run of tests. The ID names what is unseen if it never closes.
	opened Outcome = "opened"
	closed Outcome = "closed"
	// died names a runner that ended without a report.
	died Outcome = "died"
)

const neverEnded = "The test started and never ended."

func restOf(group string) string { return "the rest of " + group }

// parseRecords reads the lines that our hooks for pytest, unittest, node:test
// and Mocha write: one entry each, with absolute paths.
func parseRecords(file io.Reader, root string) results {
	found := results{silent: true}
	running, settled, open := map[string]entry{}, map[string]bool{}, map[string]bool{}
	for e := range jsonLines[entry](file) {
		e.ID, e.Path, e.Message = relative(e.ID, root), relative(e.Path, root), relative(e.Message, root)
		found.silent = found.silent && e.Outcome == died
		switch key := fmt.Sprint(e.ID, e.Place); e.Outcome {
		case started:
			running[key] = e
		case ended:
			delete(running, key)
		case withdrawn:
			found.tests = slices.DeleteFunc(found.tests, func(earlier entry) bool { return earlier.ID == e.ID })
		case opened, died:
			open[e.ID] = true
		case closed:
			delete(open, e.ID)
		default:
			settled[key] = true
			found.tests = append(found.tests, e)
		}
	}
	for key, e := range running {
		if !settled[key] {
			e.Outcome, e.Message = Failed, strings.TrimSpace(neverEnded+"\n"+e.Message)
			found.tests = append(found.tests, e)
		}
	}
	found.unseen = slices.Collect(maps.Keys(open))
	return found
}

// titled returns a test of a runner that names tests by their nested titles.
func titled(file string, titles []string) Test {
	return Test{ID: strings.Join(append([]string{file}, titles...), " > "), Name: titles, Path: file}
}
