package proof

import (
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/source"
	"github.com/agentfix/agentfix/internal/testreport"
)

var (
	// plainString matches a string in which no code can stand, such as a title or a message.
	plainString = regexp.MustCompile(`"[^"\n{$]*"|'[^'\n{$]*'`)
	call        = regexp.MustCompile(`(\w+)!?\(`)
	shellCall   = regexp.MustCompile("(?m)(?:^|\\$\\(|[;|`!]|&&|\\b(?:if|then|do)\\b)\\s*([\\w./-]+)")
	// inspects matches the calls that define a test, assert something or look a name up, and so run none of the project's code.
	inspects = regexp.MustCompile(`(?i)^(test\w*|it|describe|suite|func|function|def|fn|if|then|fi|not|in|assert\w*|expect|to[A-Z]\w*|ok|is|` +
		`(not)?(deep)?(strict)?equal|fail\w*|fatalf?|errorf?|hasattr|getattr|callable|dir|vars|isinstance|isfunction|type(of)?|valueof|isnil|keys|includes|hasown\w*|` +
		`require|import(_module)?|respond_to|command|cd|dirname|printf|declare|typeset|exit|echo|source|set|grep|true|false|\.)$`)
)

// warnOfBareNames marks a fix whose tests show only that it declares a name: they run
// no code, or all that they miss when it is reverted is a value that nothing else uses.
func (e *exam) warnOfBareNames() {
	if !e.evidence.found() || e.evidence.before.job.plain || e.claim.Kind == task.KindFeature && e.expected != task.KindFix {
		return
	}
	tests, runsCode := e.provingText()
	noticed := filter(e.change.edits, func(ed edit) bool { return isHunk(ed) && !slices.Contains(e.proof.UntestedHunks, ed.location()) })
	for _, f := range e.change.source {
		old := source.Declared(f.Path, f.old)
		for _, name := range source.Declared(f.Path, f.new) {
			if slices.Contains(old, name) || !mentions(tests, name) {
				continue
			}
			onlyDeclares := func(ed edit) bool {
				return len(ed.removed) == 0 && all(filter(ed.addedCode, notBlank), func(line string) bool { return mentions(line, name) })
			}
			if !runsCode || len(noticed) > 0 && all(noticed, onlyDeclares) && isUnusedValue(f, name, tests) {
				e.warn(onlyAName, []string{name})
				return
			}
		}
	}
}

// isUnusedValue reports whether a name stands just once in its file, and is neither a function nor called by the tests.
func isUnusedValue(f file, name, tests string) bool {
	return len(filter(word.FindAllString(source.Code(f.Path, f.new), -1), func(w string) bool { return w == name })) == 1 &&
		!strings.Contains(tests, name+"(") && !strings.Contains(tests, name+".") &&
		!slices.ContainsFunc(source.Functions(f.Path, f.new), func(function source.Function) bool { return function.Name == name })
}

// provingText returns the code of the proving tests, and whether it calls anything but the test framework.
func (e *exam) provingText() (_ string, runsCode bool) {
	var tests strings.Builder
	for _, f := range e.change.testSide() {
		text, calls := ownLines(f, e.evidence.tests), call
		if tripwire(f.Path, f.new) == tripwires[".sh"] {
			calls = shellCall
		}
		for _, match := range calls.FindAllStringSubmatch(plainString.ReplaceAllString(text, `""`), -1) {
			isTest := slices.ContainsFunc(e.evidence.tests, func(t testreport.Test) bool { return slices.Contains(t.Name, match[1]) })
			runsCode = runsCode || !isTest && !inspects.MatchString(match[1])
		}
		tests.WriteString(text)
	}
	return tests.String(), runsCode
}

// ownLines returns the code of the tests in a file or, when none can be named, the lines that the change adds to it.
func ownLines(f file, tests []testreport.Test) string {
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
