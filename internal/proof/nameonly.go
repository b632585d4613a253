package proof

import (
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/lang/scan"
	"github.com/agentfix/agentfix/internal/source"
)

// judgeNameOnlyTests warns of a fix whose tests show only that it declares a name: they run
// no code, or all that they miss when it is reverted is a value that nothing else uses.
func judgeNameOnlyTests(c *change, ev evidence, untested []task.Hunk) finding {
	if !ev.found() || ev.byCheckCommand() {
		return finding{}
	}
	tests, runsCode := provingCode(c, ev.tests)
	noticed := filter(c.edits, func(e edit) bool { return isHunk(e) && !slices.Contains(untested, e.location()) })
	for _, f := range c.source {
		old := source.Declared(f.Path, f.old)
		for _, name := range source.Declared(f.Path, f.new) {
			if slices.Contains(old, name) || !mentions(tests, name) {
				continue
			}
			onlyDeclares := func(e edit) bool {
				return len(e.removed) == 0 && all(filter(e.addedCode, notBlank), func(line string) bool { return mentions(line, name) })
			}
			if !runsCode || len(noticed) > 0 && all(noticed, onlyDeclares) && isUnusedValue(f, name, tests) {
				return finding{}.warn(nameOnly, []string{name})
			}
		}
	}
	return finding{}
}

// isUnusedValue reports whether a name stands just once in its file, and is neither a function nor called by the tests.
func isUnusedValue(f file, name, tests string) bool {
	return len(filter(word.FindAllString(source.Code(f.Path, f.new), -1), func(w string) bool { return w == name })) == 1 &&
		!strings.Contains(tests, name+"(") && !strings.Contains(tests, name+".") &&
		!slices.ContainsFunc(source.Functions(f.Path, f.new), func(function scan.Function) bool { return function.Name == name })
}

// provingCode returns the code of the proving tests, and whether it calls anything but the test framework.
func provingCode(c *change, tests []test) (_ string, runsCode bool) {
	isTest := func(name string) bool {
		return slices.ContainsFunc(tests, func(t test) bool { return slices.Contains(t.Name, name) })
	}
	var code strings.Builder
	for _, f := range c.filesWithTests() {
		text := ownLines(f, tests)
		runsCode = runsCode || !all(projectCalls(f, text), isTest)
		code.WriteString(text)
	}
	return code.String(), runsCode
}

// ownLines returns the code of the tests in a file or, when none can be named, the lines that the change adds to it.
func ownLines(f file, tests []test) string {
	code := source.Code(f.Path, f.new)
	var text strings.Builder
	for _, t := range tests {
		text.WriteString(definition(f.Path, code, t))
	}
	if len(tests) == 0 {
		old := strings.Split(source.Code(f.Path, f.old), "\n")
		text.WriteString(strings.Join(filter(strings.Split(code, "\n"), func(line string) bool { return !slices.Contains(old, line) }), "\n"))
	}
	return text.String()
}
