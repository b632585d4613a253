// Package testreport runs a test command in a sandbox and reads the result of
// each test, whatever wrapper stands between the command and its test runner.
//
// Hooks in the sandbox's /tmp make the runners that the command starts write their
// results aside, and leave their output readable. Only the outermost runner
// reports: one that a test starts is left alone. Where no hook applies, the
// report holds the exit status and the log alone.
//
// A failing test stops nothing. A runner that has reported one exits with 0 to its
// wrapper, and one that a test takes down starts again without that test. What
// still could not run is named, and so is a failure that is no test's.
package testreport

import (
	"path"
	"regexp"
	"strings"

	"github.com/agentfix/agentfix/sandbox"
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
	// DIR/*_test.go for Go, and empty when the runner does not say.
	Path    string  `json:"path,omitempty"`
	Outcome Outcome `json:"outcome"`
	// Message says why the test failed or was skipped.
	Message string `json:"message,omitempty"`
}

// In reports whether the test may be defined in the file, or under the directory.
func (t Test) In(file string) bool {
	if dir, name := path.Split(t.Path); name == goTestFiles {
		fileDir, fileName := path.Split(file)
		return fileDir == dir && strings.HasSuffix(fileName, "_test.go")
	}
	return t.Path == file || strings.HasPrefix(t.Path, file+"/")
}

// Stops reports whether t is a broken group that keeps the other test from running.
func (t Test) Stops(other Test) bool {
	return t.Outcome == Broken && len(t.Name) == 0 && (t.Path == "" || other.In(t.Path))
}

// Report is what one run of a command showed.
type Report struct {
	// Exit has a Code other than 0 whenever a test is red or anything else failed.
	Exit sandbox.Exit `json:"exit"`
	// PerTest is set when a runner reported, even if it found no tests.
	PerTest bool `json:"per_test"`
	// Tests are sorted by ID.
	Tests []Test `json:"tests,omitempty"`
	// OtherFailure names what failed that no test's result accounts for, even beside
	// failing tests: "the step `sh tests/a.sh`", or "the test command".
	OtherFailure string `json:"other_failure,omitempty"`
	// Unseen names what a failure kept from running. It is empty when everything ran.
	Unseen []string `json:"unseen,omitempty"`
	// PassedOver names each failure of a step that a script file paid no heed to. It may
	// be expected, as in a test of an error message, so it means something only beside another run.
	PassedOver []string `json:"passed_over,omitempty"`
	// Log is the end of the command's output, as plain text.
	Log string `json:"log,omitempty"`
}

var (
	isolatedFile = regexp.MustCompile(`(_test\.go|\.(test|spec)\.[cm]?[jt]sx?)$`)
	sharedFile   = regexp.MustCompile(`^(test_.*\.py|.*_test\.py|.*Tests?\.java)$`)
)

// Selectable reports whether a file is one of tests that Options.Only can name,
// rather than a helper or a fixture that any test might use.
func Selectable(file string) bool {
	return Isolated(file) || sharedFile.MatchString(path.Base(file))
}

// Isolated reports whether a file's tests run apart from those that Options.Only
// would leave out, so that neither can change the other's results.
func Isolated(file string) bool { return isolatedFile.MatchString(file) }
