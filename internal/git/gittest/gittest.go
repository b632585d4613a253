// Package gittest makes small, real repositories for tests.
package gittest

import (
	"strings"
	"testing"
	"time"

	"github.com/agentfix/agentfix/internal/git"
)

// New returns a repository that lasts for the test, and its one commit, which
// holds files. A file that starts with "#!" is executable.
func New(t testing.TB, files map[string]string) (*git.Repo, string) {
	t.Helper()
	repo, err := git.Init(t.Context(), t.TempDir())
	check(t, err)
	return repo, Change(t, repo, git.EmptyTree, files)
}

// Change returns a commit on top of parent that writes files. Empty content deletes a file.
func Change(t testing.TB, repo *git.Repo, parent string, files map[string]string) string {
	t.Helper()
	var entries []git.Entry
	var contents [][]byte
	for path, content := range files {
		entry := git.Entry{Path: path, Mode: git.ModeFile}
		switch {
		case content == "" && parent != git.EmptyTree:
			entry.Mode = git.ModeAbsent
		case strings.HasPrefix(content, "#!"):
			entry.Mode = git.ModeExecutable
		}
		entries, contents = append(entries, entry), append(contents, []byte(content))
	}
	ids, err := repo.WriteBlobs(t.Context(), contents)
	check(t, err)
	for i, id := range ids {
		entries[i].ID = id
	}
	return Put(t, repo, parent, entries...)
}

// Read returns every file of a commit or tree. A symlink's content is its target.
func Read(t testing.TB, repo *git.Repo, rev string) map[string]string {
	t.Helper()
	view, err := repo.Files(t.Context(), rev)
	check(t, err)
	defer view.Close()
	paths, err := view.Paths()
	check(t, err)
	files := map[string]string{}
	for _, path := range paths {
		if files[path], err = view.ReadLink(path); err == nil {
			continue
		}
		content, err := view.ReadFile(path)
		check(t, err)
		files[path] = string(content)
	}
	return files
}

// Put returns a commit on top of parent that holds the entries, for what Change
// cannot say: symlinks and submodules. With git.EmptyTree it has no parent.
func Put(t testing.TB, repo *git.Repo, parent string, entries ...git.Entry) string {
	t.Helper()
	tree, err := repo.WithEntries(t.Context(), parent, entries)
	check(t, err)
	spec := git.CommitSpec{
		Tree:    tree,
		Message: "Add the first files",
		Author:  git.Identity{Name: "maintainer", Email: "maintainer@example.com"},
		When:    time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC),
	}
	if parent != git.EmptyTree {
		spec.Parents, spec.Message = []string{parent}, "Change some files"
	}
	id, err := repo.Commit(t.Context(), spec)
	check(t, err)
	return id
}

// Symlink returns an entry for Put.
func Symlink(t testing.TB, repo *git.Repo, path, target string) git.Entry {
	t.Helper()
	ids, err := repo.WriteBlobs(t.Context(), [][]byte{[]byte(target)})
	check(t, err)
	return git.Entry{Path: path, Mode: git.ModeSymlink, ID: ids[0]}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
