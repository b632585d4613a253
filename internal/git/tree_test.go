package git_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/git/gittest"
)

type files = map[string]string

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestFilesBehaveLikeAFileSystem(t *testing.T) {
	repo, base := gittest.New(t, files{"CLAUDE.md": "rules", "a/b/c.txt": "c", "a.txt": "", "run": "#!/bin/sh\n", "é.txt": "x"})
	base = gittest.Put(t, repo, base, gittest.Symlink(t, repo, "AGENTS.md", "CLAUDE.md"), git.Entry{Path: "lib", Mode: git.ModeSubmodule, ID: base})
	view := must(repo.Files(t.Context(), base))
	defer view.Close()
	check(t, fstest.TestFS(view, "AGENTS.md", "a/b/c.txt", "a.txt", "run", "é.txt", "lib"))
	equal(t, must(view.Paths()), []string{"AGENTS.md", "CLAUDE.md", "a.txt", "a/b/c.txt", "run", "é.txt"})
}

func TestFilesFollowOnlySymlinksThatStayInside(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "secret")
	check(t, os.WriteFile(outside, []byte("secret"), 0o600))
	repo, base := gittest.New(t, files{"docs/rules.md": "rules"})
	var links []git.Entry
	for path, target := range (files{"a/up": "../docs/rules.md", "dir": "docs/", "chain": "a/up", "absolute": outside, "above": "../docs/rules.md", "loop": "loop", "dangling": "none"}) {
		links = append(links, gittest.Symlink(t, repo, path, target))
	}
	view := must(repo.Files(t.Context(), gittest.Put(t, repo, base, links...)))
	defer view.Close()
	for _, path := range []string{"a/up", "dir/rules.md", "chain"} {
		equal(t, string(must(view.ReadFile(path))), "rules")
	}
	for _, path := range []string{"absolute", "above", "loop", "dangling", "docs/rules.md/x"} {
		if _, err := view.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: got %v, want no such file", path, err)
		}
	}
}

func TestPatchCarriesEveryByte(t *testing.T) {
	ctx := t.Context()
	repo, base := gittest.New(t, files{".gitattributes": "* text=auto eol=lf\n", "crlf": "a\r\nb\r\n", "gone": "x", "was-file": "x", "dir/x": "x"})
	head := gittest.Change(t, repo, base, files{
		"crlf": "a\r\nc \r\n", "gone": "", "latin": "caf\xe9", "bin": "\x00\x01", "-é\n*": "#!x", "was-file": "", "was-file/x": "y", "dir/x": "", "dir": "z",
	})
	head = gittest.Put(t, repo, head, gittest.Symlink(t, repo, "link", "/etc/passwd"))
	equal(t, must(repo.Apply(ctx, base, must(repo.Patch(ctx, base, head)))), must(repo.Tree(ctx, head)))
	if _, err := repo.Apply(ctx, head, must(repo.Patch(ctx, base, head))); err == nil {
		t.Error("a patch that does not fit was applied")
	}
	if diff := string(must(repo.Diff(ctx, base, head, "bin"))); !strings.Contains(diff, "Binary files") || strings.Contains(diff, "crlf") {
		t.Errorf("diff of one binary file:\n%s", diff)
	}
	equal(t, string(must(repo.Diff(ctx, base, head, "*"))), "")
}

func TestOverlayTakesOnlyTheChosenPaths(t *testing.T) {
	repo, base := gittest.New(t, files{"a": "1", "b": "1", "t/old": "1", "x": "1"})
	head := gittest.Change(t, repo, base, files{"a": "2", "b": "2", "t/old": "", "t/new": "2", "x": "", "x/y": "2"})
	tree := must(repo.Overlay(t.Context(), base, head, []string{"a", "t", "x/y", "*", "unknown"}))
	equal(t, gittest.Read(t, repo, tree), files{"a": "2", "b": "1", "t/new": "2", "x/y": "2"})
}

func TestEditedTreeIsTheOneGitMakesOfThePatch(t *testing.T) {
	t.Parallel()
	path := rapid.StringMatching(`(a|a\.|é)(/(a|b)){0,2}`)
	repo, _ := gittest.New(t, nil)
	for seed := range 20 {
		base := gittest.Change(t, repo, git.EmptyTree, rapid.MapOf(path, rapid.Just("old")).Example(seed))
		head := gittest.Change(t, repo, base, rapid.MapOf(path, rapid.SampledFrom([]string{"", "new", "#!"})).Example(seed+100))
		var entries []git.Entry
		for _, change := range must(repo.Changes(t.Context(), base, head)) {
			entries = append(entries, change.After())
		}
		want := must(repo.Apply(t.Context(), base, must(repo.Patch(t.Context(), base, head))))
		equal(t, must(repo.WithEntries(t.Context(), base, entries)), want)
	}
	shell(t, repo.Dir, "git fsck --strict --no-dangling")
	if _, err := repo.WithEntries(t.Context(), git.EmptyTree, []git.Entry{{Path: "a", Mode: git.ModeFile, ID: strings.Repeat("1", 40)}}); err == nil {
		t.Error("a tree was made of a blob that is not there")
	}
}

func TestWithFilesKeepsModes(t *testing.T) {
	repo, base := gittest.New(t, files{"run": "#!/bin/sh\n"})
	tree := must(repo.WithFiles(t.Context(), base, []git.File{{Path: "run", Content: []byte("x")}, {Path: "d/new"}}))
	var got []string
	for _, change := range must(repo.Changes(t.Context(), base, tree)) {
		got = append(got, string(change.Status)+" "+string(change.Mode)+" "+change.Path)
	}
	equal(t, got, []string{"A 100644 d/new", "M 100755 run"})
}

func TestPathsOutsideTheTreeAreRefused(t *testing.T) {
	repo, base := gittest.New(t, files{".github/x": "1", "a.git/.gitignore": "1"})
	for _, path := range []string{"", "/a", "../a", "a//b", "a/./b", ".git/config", "a/.GIT/hooks/x", "git~1/x", ".git. /x", ".g\u200cit/x", `a\.git\x`, "a\x00b"} {
		if _, err := repo.WithFiles(t.Context(), base, []git.File{{Path: path}}); err == nil {
			t.Errorf("%q was accepted", path)
		}
	}
}

func TestMergeAndReplay(t *testing.T) {
	ctx := t.Context()
	repo, base := gittest.New(t, files{"a": "1\n", "é": "1\n"})
	ours := gittest.Change(t, repo, base, files{"a": "2\n"})
	theirs := gittest.Change(t, repo, base, files{"é": "3\n"})
	clash := gittest.Change(t, repo, ours, files{"é": "4\n"})

	tree, conflicts, err := repo.Merge(ctx, ours, theirs)
	check(t, err)
	equal(t, conflicts, nil)
	equal(t, gittest.Read(t, repo, tree), files{"a": "2\n", "é": "3\n"})

	tree, conflicts, err = repo.Replay(ctx, must(repo.Tree(ctx, ours)), clash, theirs)
	check(t, err)
	equal(t, conflicts, []string{"é"})
	if got := gittest.Read(t, repo, tree); got["a"] != "1\n" || !strings.HasPrefix(got["é"], "<<<<<<<") {
		t.Errorf("replayed %q", got)
	}
	if _, _, err := repo.Merge(ctx, ours, strings.Repeat("1", 40)); err == nil {
		t.Error("merged an unknown commit")
	}
}

func TestHistory(t *testing.T) {
	ctx := t.Context()
	repo, base := gittest.New(t, files{"a": "1"})
	side := gittest.Change(t, repo, base, files{"b": "1", "é": "1"})
	bot := git.Identity{Name: "bot[bot]", Email: "bot@example.com"}
	empty := must(repo.Commit(ctx, git.CommitSpec{Tree: side, Parents: []string{side}, Author: bot}))
	merge := must(repo.Commit(ctx, git.CommitSpec{Tree: side, Parents: []string{base, empty}, Author: bot, Message: "Merge\x00\n\nWhy."}))
	equal(t, must(repo.Log(ctx, base, merge)), []git.LogEntry{
		{Commit: merge, AuthorName: bot.Name, AuthorEmail: bot.Email, Subject: "Merge", Merge: true},
		{Commit: empty, AuthorName: bot.Name, AuthorEmail: bot.Email},
		{Commit: side, AuthorName: "maintainer", AuthorEmail: "maintainer@example.com", Subject: "Change some files", Paths: []string{"b", "é"}},
	})
	equal(t, must(repo.MergeBase(ctx, side, gittest.Change(t, repo, base, files{"a": "2"}))), base)
	equal(t, []bool{must(repo.IsAncestor(ctx, base, side)), must(repo.IsAncestor(ctx, side, base))}, []bool{true, false})
	equal(t, []bool{repo.Has(ctx, side), repo.Has(ctx, strings.Repeat("1", 40)), repo.Has(ctx, "--help")}, []bool{true, false, false})
	if _, err := repo.MergeBase(ctx, base, gittest.Change(t, repo, git.EmptyTree, files{"z": "1"})); !errors.Is(err, git.ErrUnrelated) {
		t.Errorf("unrelated commits: %v", err)
	}
}

func TestReadsGoOnAfterACancelledOneAndSeeNewObjects(t *testing.T) {
	repo, first := gittest.New(t, map[string]string{"a": "1"})
	held, err := repo.Files(t.Context(), first)
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := repo.Tree(cancelled, first); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled read gave %v", err)
	}
	second := gittest.Change(t, git.Open(repo.Dir), first, map[string]string{"a": "2"})
	if !repo.Has(t.Context(), second) || repo.Has(t.Context(), git.BlobID([]byte("never stored"))) {
		t.Error("Has is out of step with the repository")
	}
	if data, err := held.ReadFile("a"); string(data) != "1" {
		t.Errorf("the open tree read %q, %v", data, err)
	}
}
