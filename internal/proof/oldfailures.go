package proof

import (
	"path"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/lang/scan"
	"github.com/agentfix/agentfix/internal/source"
)

// judgeOldFailures demands that what fails on the base fails in the same place and way with the change.
func judgeOldFailures(c *change, seen *results) finding {
	changedLines := map[string]bool{}
	for _, f := range c.source {
		for line := range strings.Lines(f.old + "\n" + f.new) {
			changedLines[strings.TrimSpace(line)] = true
		}
	}
	// The test as it was is the one to compare, since its lines have not moved.
	resultToCompare := func(t test) (run result, moved []file) {
		if seen.oldTests.red(t) {
			return seen.oldTests, c.source
		}
		return seen.after, slices.Concat(c.source, c.tests)
	}
	different := filter(seen.oldFailures(), func(t test) bool {
		run, moved := resultToCompare(t)
		reader := failureReader{changedLines: changedLines, isUnmoved: func(name string) bool {
			return (name == path.Base(t.Path) || suggestsTests(name)) && !slices.ContainsFunc(moved, func(f file) bool { return path.Base(f.Path) == name })
		}}
		message := func(r result) string { return r.byID[t.ID].Message }
		return reader.differs(message(run), collect(filter(seen.baseRuns, func(r result) bool { return r.red(t) }), message))
	})
	if len(different) == 0 {
		return finding{}
	}
	run, _ := resultToCompare(different[0])
	return nothingHidden.unknown(doubt{
		Reason: "These fail on the base too, but with the change they fail in another place or way, which may be a regression: " + listTests(different) + ".",
		Remedy: "Compare the two failures, or make those tests pass on the base.",
		Log:    "On the base: " + failureLog(seen.base, different[:1]) + "\n\nWith the change: " + failureLog(run, different[:1]),
	}).warn(failsDifferently, ids(different))
}

// failureReader reduces a failing test's message to what says where and how it failed.
type failureReader struct {
	// isUnmoved reports whether a file of that name is a test file whose lines have not moved.
	isUnmoved func(name string) bool
	// changedLines are the trimmed lines of the changed files, which tracebacks quote.
	changedLines map[string]bool
}

func (f failureReader) facts(message string) (facts []string) {
	for line := range strings.Lines(message) {
		line = strings.TrimSpace(line)
		for _, match := range place.FindAllStringSubmatch(line, -1) {
			if f.isUnmoved(match[1]) {
				facts = append(facts, match[1]+":"+match[2])
			}
		}
		if alphanumeric.MatchString(line) && !isStackFrame(line) && !f.changedLines[codeMargin.ReplaceAllString(line, "")] {
			facts = append(facts, place.ReplaceAllString(withoutVolatile(line), ""))
		}
	}
	return lang.Distinct(facts)
}

// differs reports whether a message says something that none on the base did.
// What varies between those is noise, and as much of it is allowed.
func (f failureReader) differs(message string, onBase []string) bool {
	known := collect(onBase, f.facts)
	countNew := func(facts []string, others [][]string) int {
		return len(lo.Without(facts, slices.Concat(others...)...))
	}
	noise := 0
	for i := 1; i < len(known); i++ {
		noise = max(noise, countNew(known[i], known[i-1:i]))
	}
	return countNew(f.facts(message), known) > noise
}

// judgeUnseen names what an old failure kept from running.
func judgeUnseen(after result) finding {
	if len(after.Unseen) == 0 {
		return finding{}
	}
	return nothingHidden.unknown(doubt{
		Reason: "An old failure kept this from running: " + listSome(after.Unseen) + ".",
		Remedy: "Repair or skip the failing tests on the base: " + listTests(after.failing()) + ".",
		Log:    after.Log,
	})
}

// judgeEditsUnderOldFailures finds an edited function whose only tests pass neither before nor after.
func judgeEditsUnderOldFailures(c *change, seen *results) finding {
	neverPass := filter(seen.after.Tests, func(t test) bool {
		return seen.base.has(t) && !seen.base.passed(t) && (t.Outcome.Red() || t.Outcome == lang.Skipped && blamesEnvironment(t))
	})
	if len(neverPass) == 0 {
		return finding{}
	}
	for _, f := range filter(c.source, file.modified) {
		functions := source.Functions(f.Path, f.new)
		for _, edited := range editedNames(f, functions, c.editsOf(f)) {
			names := withCallers(edited, functions, codeLines(f.Path, f.new))
			uses := func(t test) bool {
				text := c.afterFiles.textOf(t)
				return slices.ContainsFunc(names, func(name string) bool { return mentions(text, name) })
			}
			if its := filter(neverPass, uses); len(its) > 0 && !slices.ContainsFunc(seen.after.passing(), uses) {
				return nothingHidden.unknown(doubt{
					Reason: "The change edits " + edited + " in " + f.Path + ", whose only tests do not pass on the base either: " + listTests(its) + ".",
					Remedy: "Check that edit by hand, or make those tests pass. " + environmentRemedy,
					Log:    failureLog(seen.after, its),
				})
			}
		}
	}
	return finding{}
}

// withCallers returns a name, and those of the functions in its file that lead to it.
func withCallers(name string, functions []scan.Function, code []string) []string {
	names := []string{name}
	for i := 0; i < len(names); i++ {
		for _, f := range functions {
			if !slices.Contains(names, f.Name) && slices.ContainsFunc(code[f.Start-1:min(f.End, len(code))], func(line string) bool { return mentions(line, names[i]) }) {
				names = append(names, f.Name)
			}
		}
	}
	return names
}

// editedNames names the innermost function around each line of code that the edits change, or else the value that it sets.
func editedNames(f file, functions []scan.Function, edits []edit) (names []string) {
	code, old := codeLines(f.Path, f.new), source.Declared(f.Path, f.old)
	for _, line := range changedLines(edits) {
		if function := enclosing(functions, line); function != nil {
			names = append(names, function.Name)
		} else if !line.gap {
			if match := findAssignment(code[line.number-1]); match != nil && slices.Contains(old, match[1]) {
				names = append(names, match[1])
			}
		}
	}
	return lang.Distinct(names)
}
