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
	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
	"github.com/agentfix/agentfix/sandbox"
)

// Report is what one run of a command showed.
type Report struct {
	// Exit has a Code other than 0 whenever a test is red or anything else failed.
	Exit sandbox.Exit `json:"exit"`
	// PerTest is set when a runner reported, even if it found no tests.
	PerTest bool `json:"per_test"`
	// Tests are sorted by ID.
	Tests []lang.Test `json:"tests,omitempty"`
	// OtherFailure names what failed that no test's result accounts for, even beside
	// failing tests: "the step `sh tests/a.sh`", or "the test command".
	OtherFailure string `json:"other_failure,omitempty"`
	// Unseen names what a failure kept from running. It is empty when everything ran.
	Unseen []string `json:"unseen,omitempty"`
	// PassedOver names each failure of a step that a script file ignored. It may
	// be expected, as in a test of an error message, so it means something only beside another run.
	PassedOver []string `json:"passed_over,omitempty"`
	// Log is the end of the command's output, as plain text.
	Log string `json:"log,omitempty"`
}

// Selectable reports whether a file is one of tests that Options.Only can name,
// rather than a helper or a fixture that any test might use.
func Selectable(file string) bool {
	return languages.Is(file, lang.IsolatedTests, lang.SharedTests)
}

// Isolated reports whether a file's tests run apart from those that Options.Only
// would leave out, so that neither can change the other's results.
func Isolated(file string) bool { return languages.Is(file, lang.IsolatedTests) }
