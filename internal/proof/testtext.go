package proof

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/source"
	"github.com/agentfix/agentfix/internal/testreport"
)

// testTexts finds the source text of a tree's tests.
type testTexts struct {
	git.FS
	paths []string
	// homes has the files that may hold the tests of a path or class, and contents the text of those.
	homes    map[string][]string
	contents map[string]string
}

func openTestTexts(ctx context.Context, repo *git.Repo, tree string) (*testTexts, error) {
	files, err := repo.Files(ctx, tree)
	if err != nil {
		return nil, err
	}
	paths, err := files.Paths()
	if err != nil {
		files.Close()
		return nil, err
	}
	return &testTexts{FS: files, paths: paths, homes: map[string][]string{}, contents: map[string]string{}}, nil
}

// cargoTarget is the file that a Rust test's ID names.
var cargoTarget = regexp.MustCompile(`^\S+ \((\S+\.rs)\)`)

func (x *testTexts) home(t testreport.Test) []string {
	key, belongs := t.Path, t.In
	if target := cargoTarget.FindStringSubmatch(t.ID); t.Path == "" && len(t.Name) > 0 {
		key, belongs = t.Name[0], func(file string) bool { return stem(file) == t.Name[0] }
		if target != nil {
			key += target[1]
			belongs = func(file string) bool {
				return path.Ext(file) == ".rs" && (stem(file) == t.Name[0] || strings.HasSuffix("/"+file, "/"+target[1]))
			}
		}
	}
	if _, known := x.homes[key]; !known && key != "" {
		x.homes[key] = filter(x.paths, belongs)
	}
	return x.homes[key]
}

func (x *testTexts) read(file string) string {
	if _, known := x.contents[file]; !known {
		content, _ := x.ReadFile(file) // A dangling link holds no test.
		x.contents[file] = string(content)
	}
	return x.contents[file]
}

// of returns a test's own lines, or all of its files for a group.
func (x *testTexts) of(t testreport.Test) string {
	var text strings.Builder
	for _, file := range x.home(t) {
		if len(t.Name) == 0 {
			text.WriteString(x.read(file))
		} else {
			text.WriteString(definition(file, x.read(file), t))
		}
	}
	return text.String()
}

// mentions reports whether text has the name as a word.
func mentions(text, name string) bool {
	return strings.Contains(text, name) && slices.Contains(word.FindAllString(text, -1), name)
}

// testDefinition captures the name or title of a test, in the usual frameworks.
var testDefinition = regexp.MustCompile(`(?m)^\s*(?:async )?def (test\w*)\(|^func (Test(?:[A-Z_]\w*)?)\(\w+ \*testing\.T\)|` +
	`^\s*x?(?:it|test)(?:\.(?:skip|todo|only))?\(\s*(?:'([^'\\%$]+)'|"([^"\\%$]+)")\s*[,)]|` +
	`#\[(?:\w+::)?test\][^{}]*?fn (\w+)|@Test\b[^{};]*?(?:void|fun) (\w+)`)

// definedTests lists the tests that a file's text defines.
func definedTests(file, text string) (names []string) {
	for _, match := range testDefinition.FindAllStringSubmatch(source.Code(file, text), -1) {
		names = append(names, strings.Join(match[1:], ""))
	}
	return names
}
