package proof

import (
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/languages"
)

// swapInlineTests returns a source file's old code with its new tests, and its
// new code with its old tests. A file without changed tests comes back as it is.
func swapInlineTests(f file, edits []edit) (oldCodeNewTests, newCodeOldTests string) {
	oldCodeNewTests, newCodeOldTests = f.old, f.new
	if !f.modified() {
		return oldCodeNewTests, newCodeOldTests
	}
	for _, e := range slices.Backward(edits) {
		if e.file.Path == f.Path && isDoctest(e) {
			oldCodeNewTests = e.apply(oldCodeNewTests)
		}
	}
	if split := languages.Of(f.Path).Proof.SplitTests; split != nil {
		oldCode, oldTests := split(oldCodeNewTests)
		newCode, newTests := split(f.new)
		if oldTests != newTests {
			return oldCode + newTests, newCode + oldTests
		}
	}
	return oldCodeNewTests, newCodeOldTests
}

// isInlineTest reports whether an edit lies within the tests of a source file.
func isInlineTest(e edit) bool {
	split := languages.Of(e.file.Path).Proof.SplitTests
	if split == nil {
		return isDoctest(e)
	}
	with, _ := split(e.file.new)
	without, _ := split(e.reverted())
	return slices.Equal(strings.Fields(with), strings.Fields(without))
}

// definesInline reports whether a source file holds the test in a module beside its code.
func definesInline(f file, t test) bool {
	split := languages.Of(f.Path).Proof.SplitTests
	if split == nil || !strings.Contains(t.ID, "::") {
		return false
	}
	_, tests := split(f.new)
	return definition(f.Path, tests, t) != ""
}

// isDoctest reports whether an edit touches only documentation that may run as a test.
func isDoctest(e edit) bool {
	rule := languages.Of(e.file.Path).Proof.IsDoctest
	return rule != nil && rule(e.removed, e.added)
}
