package localhub_test

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/localhub"
)

// clone is the App's mirror of the fixture's repository.
type clone struct {
	fixture
	mirror *git.Repo
	remote git.Remote
	main   string
}

func (f fixture) clone() *clone {
	f.Helper()
	mirror, err := git.Init(f.Context(), f.TempDir())
	f.ok(err)
	client := f.client()
	c := &clone{fixture: f, mirror: mirror, remote: git.Remote{URL: client.GitURL(), Token: client.Token}}
	commits, err := mirror.Fetch(f.Context(), c.remote, "main")
	f.ok(err)
	c.main = commits[0]
	return c
}

func (c *clone) commit(path, content string) string {
	c.Helper()
	tree, err := c.mirror.WithFiles(c.Context(), c.main, []git.File{{Path: path, Content: []byte(content)}})
	c.ok(err)
	commit, err := c.mirror.Commit(c.Context(), git.CommitSpec{
		Tree: tree, Parents: []string{c.main}, Message: "Change", Author: git.Identity{Name: "bot", Email: "bot@example.com"}, When: time.Now(),
	})
	c.ok(err)
	return commit
}

// push gives the kind of the refusal, or nothing.
func (c *clone) push(commit, branch string) git.PushKind {
	c.Helper()
	err := c.mirror.Push(c.Context(), c.remote, commit, branch)
	if refusal, ok := errors.AsType[*git.PushError](err); ok {
		return refusal.Kind
	}
	c.ok(err)
	return ""
}

const accepted git.PushKind = ""

func TestLargePushArrivesWithARenewedToken(t *testing.T) {
	f := setUp(t)
	c := f.clone()
	noise := make([]byte, 2<<20) // beyond git's buffer, so that it is sent in chunks
	rand.Read(noise)
	commit := c.commit("noise", string(noise))
	f.hub.Advance(61 * time.Minute)

	f.equal("push", c.push(commit, "fix"), accepted)
	f.equal("pushes", f.repo.Pushes(), []localhub.Push{{By: localhub.Bot, Branch: "fix", After: commit}})
	content, _ := f.repo.File("fix", "noise")
	f.equal("content, tokens", []any{content == string(noise), len(f.hub.Tokens())}, []any{true, 2})
}

func TestPushesAreRefusedAsOnGitHub(t *testing.T) {
	f := setUp(t)
	c := f.clone()
	commit := c.commit("b.txt", "b")
	f.equal("changed workflow", c.push(c.commit(workflow, "on: issues\n"), "fix"), git.Workflow)

	f.repo.RejectPushes(localhub.SignedCommits)
	f.equal("unsigned", c.push(commit, "fix"), git.Signature)
	f.repo.RejectPushes("Cannot create ref due to creations being restricted.")
	f.equal("ruleset", c.push(commit, "fix"), git.Rule)
	f.repo.RejectPushes("")

	f.repo.Push(maintainer, localhub.Commit{Files: map[string]string{workflow: "on: pull_request\n"}})
	f.equal("behind on a workflow", c.push(commit, "fix"), git.Workflow)
	f.hub.SetPermission(localhub.Owner, "workflows", localhub.Write)
	f.equal("with the permission", c.withNewToken().push(commit, "fix"), accepted)

	f.hub.SetPermission(localhub.Owner, "contents", localhub.Read)
	f.equal("read-only", c.withNewToken().push(commit, "other"), git.Denied)
	f.equal("branches", len(f.repo.Branches()), 2)
}

func (c *clone) withNewToken() *clone {
	c.remote.Token = c.client().Token
	return c
}

func TestPrivateRepositoryCannotBeFetchedByAStranger(t *testing.T) {
	f := setUp(t)
	c := f.clone()
	c.remote.Token = func(context.Context, bool) (string, error) { return f.hub.PersonalToken(reporter), nil }
	if _, err := c.mirror.Fetch(t.Context(), c.remote, "main"); err == nil || !strings.Contains(err.Error(), "not found") {
		t.Errorf("got %v, want the repository hidden", err)
	}
}

func TestPeopleCommitFilesExactly(t *testing.T) {
	f := setUp(t)
	files := map[string]string{"empty": "", "run.sh": "#!/bin/sh\n", "dir/\"odd\" é\\.txt": "one\r\n\xe9"}
	f.repo.Push(maintainer, localhub.Commit{Message: "Add files", Files: files})

	copied := f.hub.CreateRepo(localhub.RepoSpec{Name: "copy", CloneOf: f.repo.Dir})
	for path, want := range files {
		content, found := copied.File("main", path)
		f.equal(path, []any{content, found}, []any{want, true})
	}
	f.equal("script's mode", copied.Git("ls-tree", "main", "run.sh")[:6], "100755")
	f.equal("log", copied.Git("log", "--format=%an: %s"), "maintainer: Add files\nexample: Start the project")
}

func TestPullRequestFollowsItsBranches(t *testing.T) {
	f := setUp(t)
	number := f.openPull("")
	f.repo.RenameBranch("fix", "renamed")
	f.repo.RenameBranch("main", "trunk")
	head := f.repo.Push(maintainer, localhub.Commit{Branch: "renamed", From: "trunk"})

	pull := f.repo.Pull(number)
	f.equal("ends", []string{pull.Head, pull.Base, pull.HeadSHA, f.repo.Git("rev-parse", "pull/1/head")}, []string{"renamed", "trunk", head, head})
	f.equal("forced", f.repo.Pushes()[1].Forced, true)

	f.repo.DeleteBranch(maintainer, "renamed")
	f.equal("closed, merged", []bool{f.repo.Pulls()[0].Closed, f.repo.Pulls()[0].Merged}, []bool{true, false})
}

func TestMergeLandsTheChangeAndClosesTheIssue(t *testing.T) {
	f := setUp(t)
	fixed, other := f.repo.OpenIssue(reporter, "One", ""), f.repo.OpenIssue(reporter, "Two", "")
	f.repo.Merge(maintainer, f.openPull("Fixes #1, but see #2"))
	content, _ := f.repo.File("main", "a.txt")
	f.equal("content, closed", []any{content, f.repo.Issue(fixed).Closed, f.repo.Issue(other).Closed}, []any{"fix\n", true, false})
}
