package proof

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/testreport"
)

const (
	environmentRemedy = "Give the tests what they need with `setup_command` or `service_command` in `.ai/config.yaml`."
	service           = `(database|db|postgres\w*|mysql|mariadb|redis|mongo\w*|docker)\b`
)

var (
	missingService = regexp.MustCompile(`(?i)connection ?refused|ECONNREFUSED|ENOTFOUND|EAI_AGAIN|(not|can't|unable to|failed to) (connect|reach)|` +
		`no such host|name resolution|unknownhost|unreachable|unavailable|not (available|running|installed|configured|set\b)|` +
		`no (database|db|server|network|docker)\b|OperationalError|no module named|cannot find (module|package)|command not found|(database|db)_url|` +
		`(needs?|requires?) (a |the )?(running )?` + service + `|KeyError: '(?-i:[A-Z_]+)'|environment variable`)
	namesService  = regexp.MustCompile(`(?i)\b` + service + `|\.sock\b`)
	mistakeInCode = regexp.MustCompile(`(?i)cannot import name|undefined|not defined|cannot find (function|value|symbol|type)|no attribute|` +
		`unresolved import|mismatched types|syntax ?error|(Assertion|Type|Value|Indentation)Error`)
	skippedForNeed = regexp.MustCompile(`(?i)\b(needs?|requires?|required|missing|set|database|db|postgres\w*|mysql|redis|docker|network|integration|import)\b`)
)

// lacksSomething reports whether a test's message blames the environment rather than the code.
func lacksSomething(t testreport.Test) bool {
	return missingService.MatchString(t.Message) ||
		t.Outcome == testreport.Skipped && skippedForNeed.MatchString(t.Message) ||
		(t.Outcome == testreport.Broken || namesService.MatchString(t.Message)) && !mistakeInCode.MatchString(t.Message)
}

// findObstacle looks for a reason why green would mean nothing here.
func (e *exam) findObstacle(ctx context.Context, content missingContent) (*doubt, error) {
	if len(content.tests) > 0 {
		return content.doubt(e.after), nil
	}
	if e.base.unexplained() && e.after.unexplained() {
		return &doubt{
			Reason: "With and without the change, " + cmp.Or(e.after.OtherFailure, otherSteps.ID) + " fails, and there is only its exit status to go by.",
			Remedy: "Repair the failing tests, or set a `test_command` in `.ai/config.yaml` that passes here or writes JUnit XML.",
			Log:    e.after.Log,
		}, nil
	}
	cannotRun := func(t testreport.Test) bool {
		return !e.base.passed(t) && e.after.has(t) && !e.after.passed(t) && lacksSomething(e.after.byID[t.ID])
	}
	if !slices.ContainsFunc(e.base.Tests, cannotRun) {
		return nil, nil
	}
	groups, err := e.testsAround(ctx)
	for _, tests := range groups {
		if len(tests) > 0 && all(tests, cannotRun) {
			return &doubt{
				Reason: "The tests around the changed code cannot run here: " + some(ids(tests)) + ".",
				Remedy: environmentRemedy,
				Log:    explain(e.after, tests),
			}, nil
		}
	}
	return nil, err
}

// testsAround groups the base's tests by the changed file that they belong to.
func (e *exam) testsAround(ctx context.Context) ([][]testreport.Test, error) {
	base, err := e.Repo.Files(ctx, e.change.base)
	if err != nil {
		return nil, err
	}
	defer base.Close()

	groups := [][]testreport.Test{e.base.Tests}
	imports := importsOf(base, e.base.Tests)
	for _, f := range e.change.tests {
		groups = append(groups, filter(e.base.Tests, func(t testreport.Test) bool { return defines(f.Path, f.old, t) }))
	}
	for _, f := range filter(e.change.source, isCode) {
		if path.Ext(f.Path) != ".go" {
			groups = append(groups, namesakes(f, e.base.Tests), importers(f, e.base.Tests, imports))
			continue
		}
		sibling := strings.TrimSuffix(f.Path, ".go") + "_test.go"
		content, err := fs.ReadFile(base, sibling)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		inPackage := namesakes(f, e.base.Tests)
		groups = append(groups, inPackage, filter(inPackage, func(t testreport.Test) bool { return defines(sibling, string(content), t) }))
	}
	return groups, nil
}

// namesakes are the tests that are named after a source file, or are of its Go package.
func namesakes(f file, tests []testreport.Test) []testreport.Test {
	if path.Ext(f.Path) == ".go" {
		return filter(tests, func(t testreport.Test) bool { return t.In(strings.TrimSuffix(f.Path, ".go") + "_test.go") })
	}
	name := regexp.QuoteMeta(strings.ToValidUTF8(stem(f.Path), ""))
	namesake := regexp.MustCompile(`(?i)\b(test_?` + name + `|` + name + `([._]?tests?|\.spec|::tests))\b`)
	return filter(tests, func(t testreport.Test) bool { return namesake.MatchString(t.ID) })
}

// importers are the tests whose file imports a source file.
func importers(f file, tests []testreport.Test, imports map[string]string) []testreport.Test {
	return filter(tests, func(t testreport.Test) bool { return strings.Contains(imports[t.Path], words(stem(f.Path))) })
}

var importLine = regexp.MustCompile(`(?m)^.*\b(import\b|from ['"]|require\().*`)

// importsOf returns, for each file that holds tests, the words of its imports.
func importsOf(files fs.FS, tests []testreport.Test) map[string]string {
	imports := map[string]string{}
	for _, t := range tests {
		if _, known := imports[t.Path]; !known {
			content, _ := fs.ReadFile(files, t.Path) // Not every runner names a file.
			imports[t.Path] = words(strings.Join(importLine.FindAllString(string(content), -1), " "))
		}
	}
	return imports
}
