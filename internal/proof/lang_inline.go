package proof

import (
	"path"
	"regexp"
	"slices"
	"strings"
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
	if path.Ext(f.Path) == ".rs" {
		oldCode, oldTests := splitRust(oldCodeNewTests)
		newCode, newTests := splitRust(f.new)
		if oldTests != newTests {
			return oldCode + newTests, newCode + oldTests
		}
	}
	return oldCodeNewTests, newCodeOldTests
}

// isInlineTest reports whether an edit lies within the tests of a source file.
func isInlineTest(e edit) bool {
	if path.Ext(e.file.Path) != ".rs" {
		return isDoctest(e)
	}
	with, _ := splitRust(e.file.new)
	without, _ := splitRust(e.reverted())
	return slices.Equal(strings.Fields(with), strings.Fields(without))
}

// definesInline reports whether a source file holds the test beside its code.
func definesInline(f file, t test) bool {
	if path.Ext(f.Path) != ".rs" || !strings.Contains(t.ID, "::") {
		return false
	}
	_, tests := splitRust(f.new)
	return definition(f.Path, tests, t) != ""
}

func hasDoctests(text string) bool { return strings.Contains(text, ">>> ") }

var (
	rustDocLine   = regexp.MustCompile(`^\s*//[/!]`)
	pythonDoctest = regexp.MustCompile(`^\s*>>> `)
)

// isDoctest reports whether an edit touches only documentation that may run as a test.
func isDoctest(e edit) bool {
	switch path.Ext(e.file.Path) {
	case ".rs":
		return all(slices.Concat(e.removed, e.added), rustDocLine.MatchString)
	case ".py":
		return len(e.removed) == 0 && pythonDoctest.MatchString(strings.Join(e.added, "")) &&
			!slices.ContainsFunc(e.added, func(line string) bool { return strings.Contains(line, `"""`) || strings.Contains(line, "'''") })
	default:
		return false
	}
}

var (
	rustTestAttribute = regexp.MustCompile(`^#\[\s*(cfg\(\s*(all\(\s*)?test\b|(\w+::)*(test|rstest)\b)`)
	// rustSkippable matches text in which brackets mean nothing, but for raw strings and block comments.
	rustSkippable = regexp.MustCompile(`^(?s:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\[^']*'?)'|//[^\n]*)`)
	rustRawString = regexp.MustCompile(`^r(#*)"`)
)

// splitRust separates from the code the top-level items that exist only under test, with their attributes.
func splitRust(text string) (code, tests string) {
	copied := 0 // text[:copied] is in code or in tests
	start, depth, isTest := 0, 0, false
	for i := 0; i < len(text); i++ {
		if n := rustLiteralLength(text[i:]); n > 0 {
			if depth == 0 && strings.HasPrefix(text[i:], "//!") {
				start = i + n
			}
			i += n - 1
			continue
		}
		switch text[i] {
		case '#':
			isTest = isTest || depth == 0 && rustTestAttribute.MatchString(text[i:])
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

// rustLiteralLength measures the string, character or comment that text starts with, if any.
func rustLiteralLength(text string) int {
	switch text[0] {
	case 'r':
		if open := rustRawString.FindStringSubmatch(text); open != nil {
			body, _, _ := strings.Cut(text[len(open[0]):], `"`+open[1])
			return 2*len(open[0]) - 1 + len(body)
		}
	case '/', '"', '\'':
		if !strings.HasPrefix(text, "/*") {
			return len(rustSkippable.FindString(text))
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
