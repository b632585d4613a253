package proof

import (
	"regexp"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
	"github.com/agentfix/agentfix/internal/source"
)

// definedTests lists the tests that a file's text defines.
func definedTests(file, text string) (names []string) {
	for _, match := range languages.Regexp(lang.TestDefinition).FindAllStringSubmatch(source.Code(file, text), -1) {
		names = append(names, strings.Join(match[1:], ""))
	}
	return names
}

var (
	// parameters are what runners add to the name of each case.
	parameters  = regexp.MustCompile(`^(\w+)[\[({].*`)
	varyingPart = regexp.MustCompile(`\[.*|(0x)?[0-9a-f]*[0-9][0-9a-f]*`)
)

func withoutParameters(name string) string { return parameters.ReplaceAllString(name, "$1") }

// testFamily is a test's ID without its parameters and numbers.
func testFamily(t test) string { return varyingPart.ReplaceAllString(t.ID, "") }

// nameInSource is the name to look for in the file that defines a named test.
func nameInSource(file string, t test) string {
	if languages.Of(file).Proof.SubtestsAreInline {
		return t.Name[0]
	}
	return withoutParameters(t.Name[len(t.Name)-1])
}

// locateTest returns a check for the files that may hold a test. Tests with the same key have the same files.
func locateTest(t test) (key string, holds func(file string) bool) {
	if t.Path != "" || !isNamed(t) {
		return t.Path, t.In
	}
	for _, language := range languages.All {
		if locate := language.Proof.LocateTest; locate != nil {
			if key, holds = locate(t); holds != nil {
				return key, holds
			}
		}
	}
	return t.Name[0], func(file string) bool { return stem(file) == t.Name[0] }
}

// siblingTestFile is where a source file's tests belong, in a language that has such a rule. Otherwise it is empty.
func siblingTestFile(file string) string {
	if rule := languages.Of(file).Proof.SiblingTests; rule != nil {
		return rule(file)
	}
	return ""
}

// testsNamedAfter are the tests that are named after a source file, or are beside its sibling test file.
func testsNamedAfter(f file, tests []test) []test {
	if sibling := siblingTestFile(f.Path); sibling != "" {
		return filter(tests, func(t test) bool { return t.In(sibling) })
	}
	name := regexp.QuoteMeta(strings.ToValidUTF8(stem(f.Path), ""))
	pattern := regexp.MustCompile(`(?i)\b(test_?` + name + `|` + name + `([._]?tests?|\.spec|::tests))\b`)
	return filter(tests, func(t test) bool { return pattern.MatchString(t.ID) })
}
