package lang

import (
	"path"
	"strings"
)

// Outcome is how one test ended.
type Outcome string

// The outcomes. A test that started and never ended has Failed.
const (
	Passed  Outcome = "passed"
	Skipped Outcome = "skipped"
	Failed  Outcome = "failed"
	// Broken means that nothing ran, because it could not be compiled, imported or collected.
	Broken Outcome = "broken"
)

// Red reports whether the outcome makes a suite fail.
func (o Outcome) Red() bool { return o == Failed || o == Broken }

// Test is the result of one test, or of a group that broke as a whole.
type Test struct {
	// ID is unique in a report, the same in every run, and fit to be shown.
	// The second test of a name has " #2" at its end.
	ID string `json:"id"`
	// Name is the test's own name, after those of the classes or blocks around it.
	// It is empty for a whole file, package or build.
	Name []string `json:"name,omitempty"`
	// Path is the file that holds the test, from the repository's root. It is
	// DIR/*SUFFIX when the runner names only a directory, and empty when the runner does not say.
	Path    string  `json:"path,omitempty"`
	Outcome Outcome `json:"outcome"`
	// Message says why the test failed or was skipped.
	Message string `json:"message,omitempty"`
	// ByExitStatus is set for a test that is a whole program, which passes even if it is ended early with status 0.
	ByExitStatus bool `json:"by_exit_status,omitempty"`
}

// In reports whether the test may be defined in the file, or under the directory.
func (t Test) In(file string) bool {
	if dir, name := path.Split(t.Path); strings.HasPrefix(name, "*") {
		fileDir, fileName := path.Split(file)
		return fileDir == dir && strings.HasSuffix(fileName, name[1:])
	}
	return t.Path == file || strings.HasPrefix(t.Path, file+"/")
}

// Stops reports whether t is a broken group that keeps the other test from running.
func (t Test) Stops(other Test) bool {
	return t.Outcome == Broken && len(t.Name) == 0 && (t.Path == "" || other.In(t.Path))
}

// Selection is what a run is narrowed to. An empty list narrows nothing.
type Selection struct {
	Files []string
	// Tests all have names.
	Tests []Test
}

// Results are what one run of a runner showed, or one XML report.
type Results struct {
	// Tests holds a test more than once if it had several phases or tries.
	Tests  []Entry
	Unseen []string
	// Silent is set when the runner died before it had anything to report.
	Silent bool
}

// Entry is one result of a test.
type Entry struct {
	Test
	// Place tells apart the tests of a run that share an ID, and sorts them as they were defined.
	Place []int `json:"place"`
}

// InOrder is for a runner that lists each test once, in the order of definition.
func InOrder(tests []Test) []Entry {
	entries := make([]Entry, len(tests))
	for i, test := range tests {
		entries[i] = Entry{test, []int{i}}
	}
	return entries
}

// NeverEnded is the message of a test that hung or took its process down.
const NeverEnded = "The test started and never ended."

// RestOf names the tests of a group that a crash kept from running.
func RestOf(group string) string { return "the rest of " + group }
