package proof

import (
	"context"
	"strings"

	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/lang"
)

// treeFiles reads the files of a tree, and finds the source text of its tests.
type treeFiles struct {
	git.FS
	paths []string
	// testFiles caches the files that may hold the tests of a path or class, and contents the text of files.
	testFiles map[string][]string
	contents  map[string]string
}

func openTree(ctx context.Context, repo *git.Repo, tree string) (*treeFiles, error) {
	files, err := repo.Files(ctx, tree)
	if err != nil {
		return nil, err
	}
	paths, err := files.Paths()
	if err != nil {
		files.Close()
		return nil, err
	}
	return &treeFiles{FS: files, paths: paths, testFiles: map[string][]string{}, contents: map[string]string{}}, nil
}

// filesOf returns the files that may hold a test.
func (x *treeFiles) filesOf(t test) []string {
	key, holds := locateTest(t)
	if _, known := x.testFiles[key]; !known && key != "" {
		x.testFiles[key] = filter(x.paths, holds)
	}
	return x.testFiles[key]
}

func (x *treeFiles) read(file string) string {
	if _, known := x.contents[file]; !known {
		content, _ := x.ReadFile(file) // A dangling link has no text, and not every runner names a file.
		x.contents[file] = string(content)
	}
	return x.contents[file]
}

// textOf returns a test's own lines, or all of its files for a group.
func (x *treeFiles) textOf(t test) string {
	var text strings.Builder
	for _, file := range x.filesOf(t) {
		if !isNamed(t) {
			text.WriteString(x.read(file))
		} else {
			text.WriteString(definition(file, x.read(file), t))
		}
	}
	return text.String()
}

// importsOf returns, for each file that holds tests, the words of its imports.
func (x *treeFiles) importsOf(tests []test) map[string]string {
	imports := map[string]string{}
	for _, file := range lang.Distinct(collect(tests, func(t test) string { return t.Path })) {
		imports[file] = words(strings.Join(findImports(x.read(file), -1), " "))
	}
	return imports
}

// rebuild returns the tree with the entries, and then the files, put in.
func rebuild(ctx context.Context, repo *git.Repo, tree string, entries []git.Entry, files []git.File) (_ string, err error) {
	if len(entries) > 0 {
		tree, err = repo.WithEntries(ctx, tree, entries)
	}
	if err != nil || len(files) == 0 {
		return tree, err
	}
	return repo.WithFiles(ctx, tree, files)
}

func newVersions(files []file) []git.Entry { return collect(files, file.After) }

func oldVersions(files []file) []git.Entry {
	return collect(files, func(f file) git.Entry { return git.Entry{Path: f.Path, Mode: f.OldMode, ID: f.OldID} })
}

func textFile(path, text string) git.File { return git.File{Path: path, Content: []byte(text)} }
