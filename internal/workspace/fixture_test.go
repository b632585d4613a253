package workspace

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/git/gittest"
	"github.com/agentfix/agentfix/sandbox"
	"github.com/agentfix/agentfix/sandbox/sandboxtest"
)

type files = map[string]string

// fixture is one repository, and a Manager with real sandboxes.
type fixture struct {
	testing.TB
	Source
	manager *Manager
	// setups counts the times that Prepare said it was running setup.
	setups atomic.Int32
}

func newFixture(t testing.TB, base files) *fixture {
	f := &fixture{TB: t, manager: New(sandboxtest.TempDir(t), sandboxtest.Engine(t))}
	f.Source = Source{Key: "1", BaseBranch: "main", Policy: config.DefaultPolicy(), Emit: func(e task.Event) {
		if strings.HasPrefix(e.Text, "Running setup") {
			f.setups.Add(1)
		}
	}}
	f.Repo, f.Base = gittest.New(t, base)
	return f
}

func (f *fixture) source() Source {
	view := must(f.Repo.Files(f.Context(), f.Base))
	defer view.Close()
	source := f.Source
	source.Plan = must(ecosystem.Detect(view, f.Policy))
	source.Plan.Warm = f.Plan.Warm
	return source
}

func (f *fixture) prepare() *Env {
	f.Helper()
	env, err := f.manager.Prepare(f.Context(), f.source())
	check(f, err)
	f.Cleanup(env.Close)
	return env
}

func (f *fixture) open(env *Env, tree string) *Workspace {
	f.Helper()
	w, err := env.Open(f.Context(), tree)
	return f.opened(w, err)
}

func (f *fixture) resume(env *Env, name, tree string) *Workspace {
	f.Helper()
	w, err := env.Resume(f.Context(), name, tree)
	return f.opened(w, err)
}

func (f *fixture) opened(w *Workspace, err error) *Workspace {
	f.Helper()
	check(f, err)
	f.Cleanup(func() { check(f, w.Close()) })
	return w
}

// change returns the tree of the base with other files.
func (f *fixture) change(with files) string {
	return must(f.Repo.Tree(f.Context(), gittest.Change(f, f.Repo, f.Base, with)))
}

func (f *fixture) run(w *Workspace, script string) string {
	f.Helper()
	var out strings.Builder
	exit, err := w.Exec(context.Background(), sandbox.Command{Script: "set -e\n" + script, Stdout: &out})
	if err != nil || exit.Code != 0 {
		f.Fatalf("%s\nended with %+v, %v:\n%s", script, exit, err, &out)
	}
	return strings.TrimSpace(out.String())
}

// snapshot returns how the workspace differs from the base, with "" for a deleted file.
func (f *fixture) snapshot(w *Workspace) (changed files, dropped []string) {
	f.Helper()
	snapshot, err := w.Snapshot(f.Context())
	check(f, err)
	all := gittest.Read(f, f.Repo, snapshot.Tree)
	changed = files{}
	for _, change := range must(f.Repo.Changes(f.Context(), f.Base, snapshot.Tree)) {
		changed[change.Path] = all[change.Path]
	}
	return changed, snapshot.Dropped
}

func (f *fixture) wantChange(w *Workspace, want files, wantDropped ...string) {
	f.Helper()
	changed, dropped := f.snapshot(w)
	equal(f, changed, want)
	equal(f, dropped, wantDropped)
}

func (f *fixture) wantRefusal(w *Workspace, words string) {
	f.Helper()
	snapshot, err := w.Snapshot(f.Context())
	check(f, err)
	if snapshot.Refused == nil {
		f.Fatalf("nothing was refused, want %q", words)
	}
	wantProblem(f, snapshot.Refused, words)
}

func wantProblem(t testing.TB, err error, words ...string) {
	t.Helper()
	var problem *task.Problem
	if !errors.As(err, &problem) {
		t.Fatalf("got %v, want a problem", err)
	}
	for _, word := range words {
		if !strings.Contains(problem.Error()+problem.Log, word) {
			t.Errorf("%q is not in %+v\n%s", word, problem, problem.Log)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if problem := (*task.Problem)(nil); errors.As(err, &problem) {
		t.Fatalf("%v\n%s", err, problem.Log)
	} else if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
