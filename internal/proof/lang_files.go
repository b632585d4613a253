package proof

import (
	"path"
	"regexp"
	"slices"
)

// What a file is, going by its path.
var (
	isCodeFile = regexp.MustCompile(`\.(go|py|pyx|[cm]?[jt]sx?|rs|java|kt|scala|groovy|c|h|cc|cpp|cxx|hpp|m|cs|fs|rb|php|swift|(ba)?sh|` +
		`vue|svelte|exs?|erl|hs|ml|clj|lua|pl|pm|dart|zig|jl|r)$`).MatchString
	isFixture = regexp.MustCompile(`(^|/)(testdata|_*fixtures?_*)/`).MatchString
	// hasTestName takes a base name.
	hasTestName = regexp.MustCompile(`(?i)^(test|spec|check)s?[_.-]|[_.-](test|spec|check)s?\.|Tests?\.`).MatchString
	// isLoadedByRunner matches code that only a test runner loads. Taken for source,
	// it could pass a test in the source's place, so test_paths cannot leave it out.
	isLoadedByRunner = regexp.MustCompile(`(?i)_test\.go$|(^|/)(conftest\.py|((jest|vitest|mocha|tests?)[._-]?setup\w*|setup[._-]?(tests?|jest|vitest))\.[cm]?[jt]sx?)$`).MatchString
	// isDocument takes a text file for data, unless its name or its place says otherwise.
	isDocument = regexp.MustCompile(`(?i)\.(md|mdx|rst|adoc)$|(^|/)(docs?|changelog(\.d)?|changes|news(fragments)?)/.*\.txt$|` +
		`(^|/)((readme|changelog|changes|news|history|licen[cs]e|authors|notice|notes)(\.txt)?|\.gitignore)$`).MatchString

	topLevelOrDocs = regexp.MustCompile(`(?i)^([^/]*|docs?/.*)$`)
	buildScript    = regexp.MustCompile(`(?i)^((gnu)?makefile|.*\.mk|justfile|cmakelists\.txt|package\.json|cargo\.toml|pom\.xml|.*\.gradle(\.kts)?|` +
		`(build|compile)\b.*|vite\.config\..*)$`)
)

// isOnlyForReaders reports whether a file is a document that no program is expected to load.
func isOnlyForReaders(file string) bool { return isDocument(file) && topLevelOrDocs.MatchString(file) }

// isBuildScript tells the harness files that also say how the product is built from those that only configure the tests.
func isBuildScript(f file) bool { return buildScript.MatchString(path.Base(f.Path)) }

// isPackageMarker reports whether a file changes what a program does merely by existing.
func isPackageMarker(file string) bool { return path.Base(file) == "__init__.py" }

// moduleName is what other code calls a file when it imports it.
func moduleName(file string) string {
	if slices.Contains([]string{"index", "__init__", "mod"}, stem(file)) {
		return path.Base(path.Dir(file))
	}
	return stem(file)
}

var (
	typeScript = regexp.MustCompile(`\.[cm]?tsx?$`)
	// typesLine matches the start of an import or a type's declaration, and the lines that go on with a statement.
	typesLine = regexp.MustCompile(`^((export )?(type|interface|declare)\b|import [^'"]|[\s})\]>|]|$)`)
)

// holdsOnlyTypes reports whether a file is erased by the compiler, and so never runs.
func holdsOnlyTypes(f file) bool {
	return path.Ext(stem(f.Path)) == ".d" || typeScript.MatchString(f.Path) && all(codeLines(f.Path, f.new), typesLine.MatchString)
}

// tripwires holds, for each scripting language, a line that fails the script that reaches it.
var tripwires = map[string]string{
	".sh": "exit 97", ".bash": "exit 97", ".py": "raise SystemExit(97)", ".rb": "exit 97", ".pl": "exit 97;",
	".js": ";process.exit(97);", ".cjs": ";process.exit(97);", ".mjs": ";process.exit(97);", ".ts": ";process.exit(97);",
}

var (
	shellScript = regexp.MustCompile(`^#!.*\b(ba|da)?sh\b`)
	runnerSetup = regexp.MustCompile(`\.(config|conf|workspace)\.|customize\.py$|conftest\.py$|(^|/)\.\w+rc|gradlew$|mvnw$`)
)

// tripwire is empty for a file that is not a script.
func tripwire(file, content string) string {
	if path.Ext(file) == "" && shellScript.MatchString(content) {
		return tripwires[".sh"]
	}
	return tripwires[path.Ext(file)]
}

// isScript reports whether a file is a program that can hold checks, rather than settings or data.
func isScript(f file) bool {
	return tripwire(f.Path, f.new+f.old) != "" && !runnerSetup.MatchString(f.Path)
}
