package rust

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/lang/scan"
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

var testAttribute = regexp.MustCompile(`^#\[\s*(cfg\(\s*(all\(\s*)?test\b|(\w+::)*(test|rstest)\b)`)

// splitTests separates from the code the top-level items that exist only under test, with their attributes.
// All that follows an unmatched bracket is code.
func splitTests(text string) (code, tests string) {
	f := scan.Parse(&rustSyntax, "", text)
	if f == nil {
		return text, ""
	}
	copied := 0 // text[:copied] is in code or in tests
	start, isTest := 0, false
	for i := 0; i < len(f.Tokens) && (f.Token(i).Partner > int32(i) || !f.OneOf(i, "( [ { } ] )")); i = f.After(i) {
		isTest = isTest || f.At(i) == "#" && testAttribute.MatchString(text[f.Token(i).Start:])
		innerAttribute := f.At(i) == "[" && f.At(i-1) == "!" && f.At(i-2) == "#"
		if f.At(i) != ";" && !innerAttribute && (f.At(i) != "{" || f.At(f.After(i)) == ";") {
			continue
		}
		end := f.Token(f.After(i) - 1).End()
		if isTest {
			for _, c := range f.Comments {
				if start <= c.Start && c.End <= f.Token(i).Start && strings.HasPrefix(text[c.Start:], "//!") {
					start = c.End // It documents the file, not the item.
				}
			}
			code += text[copied:start]
			tests += "\n" + strings.TrimSpace(text[start:end]) + "\n"
			copied = end
		}
		start, isTest = end, false
	}
	return code + text[copied:], tests
}
