package github_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/localhub/hubtest"
)

const (
	maintainer = "maintainer"
	reporter   = "reporter"
	mintPath   = `/access_tokens$`
)

// fixture is a private repository with one issue, and the App's client for it.
type fixture struct {
	*testing.T
	hub    *localhub.Hub
	remote *localhub.Repo
	app    *github.App
	client *github.Repo
	issue  int
}

func setUp(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	f := &fixture{T: t, hub: hubtest.New(t)}
	f.remote = f.hub.CreateRepo(localhub.RepoSpec{
		Private: true, Writers: []string{maintainer}, Files: map[string]string{"list.txt": "one\ntwo\nthree\nfour\n"},
	})
	f.issue = f.remote.OpenIssue(reporter, "The list is wrong", "")
	f.app = must(github.NewApp(f.hub.Settings()))(f)
	f.app.Hurry()
	f.client = f.clientFor(f.remote)
	return f
}

func (f *fixture) clientFor(r *localhub.Repo) *github.Repo {
	return f.app.Repo(r.InstallationID(), r.ID, r.Owner(), r.Name())
}

func (f *fixture) pushBranch(branch string) string {
	return f.remote.Push(maintainer, localhub.Commit{Branch: branch, Files: map[string]string{"list.txt": "one\n2\n3\n4\n"}})
}

func (f *fixture) openPull(branch string) github.Pull {
	f.Helper()
	f.pushBranch(branch)
	return must(f.client.CreatePull(f.Context(), github.NewPull{Title: "Fix the list", Body: "Fixes #1", Head: branch, Base: "main"}))(f)
}

// must(call())(f) is the call's value, and ends the test on its error.
func must[T any](value T, err error) func(*fixture) T {
	return func(f *fixture) T {
		f.Helper()
		f.ok(err)
		return value
	}
}

func failure[T any](_ T, err error) error { return err }

func (f *fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) equal(what string, got, want any) {
	f.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		f.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (f *fixture) is(err, want error) {
	f.Helper()
	if !errors.Is(err, want) {
		f.Errorf("got error %v, want %v", err, want)
	}
}

func (f *fixture) says(err error, words string) {
	f.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		f.Errorf("got error %v, want one that says %q", err, words)
	}
}

func pluck[T, U any](items []T, field func(T) U) (fields []U) {
	for _, item := range items {
		fields = append(fields, field(item))
	}
	return fields
}
