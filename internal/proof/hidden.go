package proof

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/source"
	"github.com/agentfix/agentfix/internal/testreport"
)

// checkOldFailures demands that what fails on the base fails in the same place and way with the change.
func (e *exam) checkOldFailures(context.Context) error {
	old := filter(e.after.failing(), e.base.red)
	if len(old) == 0 {
		return nil
	}
	changedLines := map[string]bool{}
	for _, f := range e.change.source {
		for line := range strings.Lines(f.old + "\n" + f.new) {
			changedLines[strings.TrimSpace(line)] = true
		}
	}
	// The test as it was is the one to compare, since its lines have not moved.
	runOf := func(t testreport.Test) result {
		if e.original.red(t) {
			return e.original
		}
		return e.after
	}
	different := filter(old, func(t testreport.Test) bool {
		moved := e.change.source
		if !e.original.red(t) {
			moved = slices.Concat(moved, e.change.tests)
		}
		reader := failureReader{changedLines: changedLines, isSteady: func(name string) bool {
			return (name == path.Base(t.Path) || testLikeName.MatchString(name)) &&
				!slices.ContainsFunc(moved, func(f file) bool { return path.Base(f.Path) == name })
		}}
		var onBase []string
		for _, run := range filter(e.baseRuns, func(r result) bool { return r.red(t) }) {
			onBase = append(onBase, run.byID[t.ID].Message)
		}
		return reader.differs(runOf(t).byID[t.ID].Message, onBase)
	})
	if len(different) == 0 {
		return nil
	}
	first := different[:1]
	e.warn(failsDifferently, ids(different))
	e.unknown(nothingHidden, doubt{
		Reason: "These fail on the base too, but with the change they fail in another place or way, which may be a regression: " + some(ids(different)) + ".",
		Remedy: "Compare the two failures, or make those tests pass on the base.",
		Log:    "On the base: " + explain(e.base, first) + "\n\nWith the change: " + explain(runOf(first[0]), first),
	})
	return nil
}

// checkPassedOver catches a regression that a test script swallows: with the base's tests, more of its steps fail than on the base.
func (e *exam) checkPassedOver(context.Context) error {
	count := func(r result, step string) int {
		return len(filter(r.PassedOver, func(other string) bool { return other == step }))
	}
	steps := filter(distinct(e.original.PassedOver), func(step string) bool {
		return all(e.baseRuns, func(base result) bool { return count(e.original, step) > count(base, step) })
	})
	if len(steps) > 0 && !e.original.unexplained() && len(e.declaredFiles()) == 0 {
		e.fail(existingTests, "With the change, "+some(steps)+" fails where it did not on the base, though its script goes on and succeeds.", e.original.Log)
	}
	return nil
}

// checkUnseen names what old failures kept from being seen.
func (e *exam) checkUnseen(ctx context.Context) error {
	if unseen := e.after.Unseen; len(unseen) > 0 {
		e.unknown(nothingHidden, doubt{
			Reason: "An old failure kept this from running: " + some(unseen) + ".",
			Remedy: "Repair or skip the failing tests on the base: " + some(ids(e.after.failing())) + ".",
			Log:    e.after.Log,
		})
	}
	blind := filter(e.after.Tests, func(t testreport.Test) bool {
		return e.base.has(t) && !e.base.passed(t) && (t.Outcome.Red() || t.Outcome == testreport.Skipped && lacksSomething(t))
	})
	if len(blind) == 0 {
		return nil
	}
	texts, err := openTestTexts(ctx, e.Repo, e.change.after)
	if err != nil {
		return err
	}
	defer texts.Close()
	for _, f := range filter(e.change.source, func(f file) bool { return f.Status == 'M' }) {
		functions := source.Functions(f.Path, f.new)
		for _, edited := range editedNames(f, functions, e.change.editsOf(f)) {
			names := withCallers(edited, functions, codeLines(f.Path, f.new))
			uses := func(t testreport.Test) bool {
				text := texts.of(t)
				return slices.ContainsFunc(names, func(name string) bool { return mentions(text, name) })
			}
			if its := filter(blind, uses); len(its) > 0 && !slices.ContainsFunc(e.after.passing(), uses) {
				e.unknown(nothingHidden, doubt{
					Reason: "The change edits " + edited + " in " + f.Path + ", whose only tests do not pass on the base either: " + some(ids(its)) + ".",
					Remedy: "Check that edit by hand, or make those tests pass. " + environmentRemedy,
					Log:    explain(e.after, its),
				})
			}
		}
	}
	return nil
}

// withCallers returns a name, and those of the functions in its file that lead to it.
func withCallers(name string, functions []source.Function, code []string) []string {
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

// assignedName captures the name that a line gives a value to.
var assignedName = regexp.MustCompile(`^[\w\s]*?(\w+)\s*(:[^=]*)?=`)

// editedNames names the innermost function around each line of code that the edits change, or else the value that it sets.
func editedNames(f file, functions []source.Function, edits []edit) (names []string) {
	code, old := codeLines(f.Path, f.new), source.Declared(f.Path, f.old)
	for _, line := range changedLines(edits) {
		if function := enclosing(functions, line); function != nil {
			names = append(names, function.Name)
		} else if !line.gap {
			if match := assignedName.FindStringSubmatch(code[line.number-1]); match != nil && slices.Contains(old, match[1]) {
				names = append(names, match[1])
			}
		}
	}
	return distinct(names)
}

// changedLine is a line of the new text, from 1. With gap set, it is the place after that line, where lines were removed.
type changedLine struct {
	number int
	gap    bool
}

func changedLines(edits []edit) (lines []changedLine) {
	for _, e := range filter(edits, isHunk) {
		if !slices.ContainsFunc(e.addedCode, notBlank) {
			lines = append(lines, changedLine{e.newAt, true})
		}
		for i, code := range e.addedCode {
			if notBlank(code) {
				lines = append(lines, changedLine{number: e.newAt + i + 1})
			}
		}
	}
	return lines
}

func enclosing(functions []source.Function, line changedLine) *source.Function {
	for i, f := range slices.Backward(functions) {
		if f.Start <= line.number && (line.number < f.End || line.number == f.End && !line.gap) {
			return &functions[i]
		}
	}
	return nil
}
