package lang

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// Proof holds the rules that proving a change needs. The functions from SplitTests on are used only for the language's own Code.
type Proof struct {
	// TrustedHarness returns what can be trusted of a harness file that the language knows: the
	// old content, except for what the new code needs in order to build, such as dependencies.
	TrustedHarness func(HarnessEdit) (text string, known bool)
	// ChangesHooks reports whether an edit makes a test's helper part of the harness.
	ChangesHooks func(HarnessEdit) bool
	// Tripwires holds, by extension, a line that fails the script that reaches it.
	Tripwires map[string]string
	// LocateTest returns a check for the files that may hold a named test that has no Path, or
	// nil if it is another language's. Tests with the same key have the same files.
	LocateTest func(Test) (key string, holds func(file string) bool)

	// SplitTests separates a source file's code from the tests that it holds.
	SplitTests func(text string) (code, tests string)
	// IsDoctest reports whether changed lines are only documentation that may run as a test.
	IsDoctest func(removed, added []string) bool
	// HoldsOnlyTypes reports whether the compiler erases a file with these lines of code, so that it never runs.
	HoldsOnlyTypes func(file string, code []string) bool
	// SiblingTests returns the file in which a source file's tests belong.
	SiblingTests func(file string) string
	// SubtestsAreInline says that only a test's outermost name has a definition of its own.
	SubtestsAreInline bool
}

// HarnessEdit is a change to a file that may decide what the test command runs.
type HarnessEdit struct {
	// Name is the file's base name.
	Name, Old, New string
	// Decode turns a file's bytes into UTF-8 with LF line endings.
	Decode func([]byte) string
}

// NewIf returns the new content if the edit is harmless, and otherwise the old.
func (e HarnessEdit) NewIf(harmless bool) string {
	if harmless {
		return e.New
	}
	return e.Old
}

// Keeps reports whether the edit leaves all that matches as it was.
func (e HarnessEdit) Keeps(settings *regexp.Regexp) bool {
	return slices.Equal(settings.FindAllString(e.Old, -1), settings.FindAllString(e.New, -1))
}

// table is a TOML document of which only a few keys are known.
type table = map[string]any

// RestoreTOML returns the new content with the old values of some dotted keys.
func (e HarnessEdit) RestoreTOML(keys ...string) string {
	before, after := table{}, table{}
	_ = toml.Unmarshal([]byte(e.Decode([]byte(e.Old))), &before) // A missing or broken file had no settings.
	if toml.Unmarshal([]byte(e.Decode([]byte(e.New))), &after) != nil {
		return e.Old
	}
	restored := false
	for _, key := range keys {
		restored = restoreKey(before, after, strings.Split(key, ".")) || restored
	}
	if !restored {
		return e.New
	}
	text, err := toml.Marshal(after)
	if err != nil {
		return e.Old
	}
	return string(text)
}

// restoreKey gives a nested key its earlier value, and reports whether it had another.
func restoreKey(before, after table, key []string) bool {
	name := key[0]
	if len(key) == 1 {
		same := reflect.DeepEqual(before[name], after[name])
		if after[name] = before[name]; before[name] == nil {
			delete(after, name)
		}
		return !same
	}
	innerBefore, _ := before[name].(table)
	innerAfter, ok := after[name].(table)
	if !ok {
		innerAfter = table{}
	}
	if !restoreKey(innerBefore, innerAfter, key[1:]) {
		return false
	}
	after[name] = innerAfter
	return true
}
