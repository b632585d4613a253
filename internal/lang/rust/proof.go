package rust

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
)

func trustedHarness(e lang.HarnessEdit) (string, bool) {
	if e.Name != "Cargo.toml" {
		return "", false
	}
	return e.RestoreTOML("profile", "test", "package.autotests", "lib.test", "lib.doctest", "lib.harness"), true
}

// targetFile is the file that a test's ID names.
var targetFile = regexp.MustCompile(`^\S+ \((\S+\.rs)\)`)

// locateTest looks in the file of the test's target, and in that of its outermost module.
func locateTest(t lang.Test) (key string, holds func(file string) bool) {
	target := targetFile.FindStringSubmatch(t.ID)
	if target == nil {
		return "", nil
	}
	return t.Name[0] + target[1], func(file string) bool {
		return path.Base(file) == t.Name[0]+".rs" || strings.HasSuffix("/"+file, "/"+target[1])
	}
}

var docLine = regexp.MustCompile(`^\s*//[/!]`)

func isDoctest(removed, added []string) bool {
	return !slices.ContainsFunc(slices.Concat(removed, added), func(line string) bool { return !docLine.MatchString(line) })
}

var (
	testAttribute = regexp.MustCompile(`^#\[\s*(cfg\(\s*(all\(\s*)?test\b|(\w+::)*(test|rstest)\b)`)
	// skippable matches text in which brackets mean nothing, but for raw strings and block comments.
	skippable      = regexp.MustCompile(`^(?s:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\[^']*'?)'|//[^\n]*)`)
	rawStringStart = regexp.MustCompile(`^r(#*)"`)
)

// splitTests separates from the code the top-level items that exist only under test, with their attributes.
func splitTests(text string) (code, tests string) {
	copied := 0 // text[:copied] is in code or in tests
	start, depth, isTest := 0, 0, false
	for i := 0; i < len(text); i++ {
		if n := literalLength(text[i:]); n > 0 {
			if depth == 0 && strings.HasPrefix(text[i:], "//!") {
				start = i + n
			}
			i += n - 1
			continue
		}
		switch text[i] {
		case '#':
			isTest = isTest || depth == 0 && testAttribute.MatchString(text[i:])
		case '{', '(', '[':
			depth++
		case '}', ')', ']':
			depth--
		}
		innerAttribute := depth == 0 && text[i] == ']' && strings.HasPrefix(strings.TrimSpace(text[start:i]), "#![")
		closes := text[i] == '}' && !strings.HasPrefix(strings.TrimSpace(text[i+1:]), ";")
		if depth == 0 && (closes || text[i] == ';' || innerAttribute) {
			if isTest {
				code += text[copied:start]
				tests += "\n" + strings.TrimSpace(text[start:i+1]) + "\n"
				copied = i + 1
			}
			start, isTest = i+1, false
		}
	}
	return code + text[copied:], tests
}

// literalLength measures the string, character or comment that text starts with, if any.
func literalLength(text string) int {
	switch text[0] {
	case 'r':
		if open := rawStringStart.FindStringSubmatch(text); open != nil {
			body, _, _ := strings.Cut(text[len(open[0]):], `"`+open[1])
			return 2*len(open[0]) - 1 + len(body)
		}
	case '/', '"', '\'':
		if !strings.HasPrefix(text, "/*") {
			return len(skippable.FindString(text))
		}
		for i, depth := 0, 0; i+1 < len(text); i++ {
			if step := map[string]int{"/*": 1, "*/": -1}[text[i:i+2]]; step != 0 {
				if depth, i = depth+step, i+1; depth == 0 {
					return i + 1
				}
			}
		}
	}
	return 0
}
