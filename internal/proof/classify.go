package proof

import (
	"path"
	"regexp"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
)

// What a file is, going by its path.
var (
	isFixture = regexp.MustCompile(`(^|/)(testdata|_*fixtures?_*)/`).MatchString
	// suggestsTests takes a base name. It is looser than Plan.IsTest, and never decides alone that a file is a test.
	suggestsTests = regexp.MustCompile(`(?i)^(test|spec|check)s?[_.-]|[_.-](test|spec|check)s?\.|Tests?\.`).MatchString
	// isLoadedByRunner matches code that only a test runner loads. Taken for source,
	// it could pass a test in the source's place, so test_paths cannot leave it out.
	isLoadedByRunner = regexp.MustCompile(`(?i)` + languages.Pattern(lang.LoadedByRunner)).MatchString
	// isDocument takes a text file for data, unless its name or its place says otherwise.
	isDocument = regexp.MustCompile(`(?i)\.(md|mdx|rst|adoc)$|(^|/)(docs?|changelog(\.d)?|changes|news(fragments)?)/.*\.txt$|` +
		`(^|/)((readme|changelog|changes|news|history|licen[cs]e|authors|notice|notes)(\.txt)?|\.gitignore)$`).MatchString

	topLevelOrDocs = regexp.MustCompile(`(?i)^([^/]*|docs?/.*)$`)
)

func isCodeFile(file string) bool { return languages.Is(file, lang.Code, lang.OtherCode) }

// isOnlyForReaders reports whether a file is a document that no program is expected to load.
func isOnlyForReaders(file string) bool { return isDocument(file) && topLevelOrDocs.MatchString(file) }

// isBuildScript tells the harness files that also say how the product is built from those that only configure the tests.
func isBuildScript(f file) bool { return languages.Is(strings.ToLower(f.Path), lang.BuildScript) }

// moduleName is what other code calls a file when it imports it.
func moduleName(file string) string {
	if languages.Is(stem(file), lang.DirModule) {
		return path.Base(path.Dir(file))
	}
	return stem(file)
}

// holdsOnlyTypes reports whether a file is erased by the compiler, and so never runs.
func holdsOnlyTypes(f file) bool {
	rule := languages.Of(f.Path).Proof.HoldsOnlyTypes
	return rule != nil && rule(f.Path, codeLines(f.Path, f.new))
}

var (
	shellScript    = regexp.MustCompile(`^#!.*\b(ba|da)?sh\b`)
	runnerSettings = regexp.MustCompile(`\.(config|conf|workspace)\.|(^|/)\.\w+rc`)
)

// tripwire returns a line that fails the script that reaches it, or "" for a file that is not a script.
func tripwire(file, content string) string {
	if path.Ext(file) == "" && shellScript.MatchString(content) {
		file += ".sh"
	}
	for _, language := range languages.All {
		if line := language.Proof.Tripwires[path.Ext(file)]; line != "" {
			return line
		}
	}
	return ""
}

// isScript reports whether a file is a program that can hold checks, rather than settings or data.
func isScript(f file) bool {
	return tripwire(f.Path, f.new+f.old) != "" && !runnerSettings.MatchString(f.Path) && !languages.Is(f.Path, lang.RunnerSetup)
}
