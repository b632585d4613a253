package testreport

import (
	"io"
	"strings"
)

// started is recorded when a test begins, so that one which hangs or takes
// its process down is seen to fail.
const started Outcome = "started"

const neverEnded = "The test started and never ended."

// parseRecords reads the lines that our hooks for pytest, unittest, node:test
// and Mocha write: one Test each, with absolute paths.
func parseRecords(file io.Reader, root string) []Test {
	var tests []Test
	running := map[string]Test{}
	for test := range jsonLines[Test](file) {
		test.ID, test.Path, test.Message = relative(test.ID, root), relative(test.Path, root), relative(test.Message, root)
		if test.Outcome == started {
			running[test.ID] = test
			continue
		}
		delete(running, test.ID)
		tests = append(tests, test)
	}
	for _, test := range running {
		test.Outcome, test.Message = Failed, neverEnded
		tests = append(tests, test)
	}
	return tests
}

// titled returns a test of a runner that names tests by their nested titles.
func titled(file string, titles []string) Test {
	return Test{ID: strings.Join(append([]string{file}, titles...), " > "), Name: titles, Path: file}
}
