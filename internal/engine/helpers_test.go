package engine_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/engine"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/git/gittest"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/server/servertest"
	"github.com/agentfix/agentfix/sandbox/sandboxtest"
)

const (
	buggy     = servertest.Buggy
	fixed     = servertest.Fixed
	newTest   = servertest.NewTest
	runsTests = servertest.Config
)

var (
	project = servertest.Project
	addTest = servertest.AddTest
	fixBug  = servertest.FixBug
	finish  = scripted.Finish(scripted.Finished{Summary: "add now adds."})
)

func finishAs(outcome task.Outcome, summary string) scripted.Step {
	return scripted.Finish(scripted.Finished{Outcome: string(outcome), Summary: summary})
}

// rig is a job on a real repository, which a test may adjust before it runs.
type rig struct {
	*testing.T
	settings config.Settings
	model    *scripted.Server
	repo     *git.Repo
	job      engine.Job
}

// newRig makes the test parallel.
func newRig(t *testing.T, extra map[string]string) *rig {
	t.Helper()
	t.Parallel()
	return makeRig(t, extra)
}

func makeRig(t *testing.T, extra map[string]string) *rig {
	t.Helper()
	r := &rig{T: t, settings: config.Defaults(), model: scripted.New(scripted.Script{})}
	server := httptest.NewServer(r.model)
	t.Cleanup(server.Close)
	r.settings.DataDir = sandboxtest.TempDir(t)
	r.settings.Models = config.Models{Provider: "openai", OpenAI: config.Provider{APIKey: "any", Model: "scripted", BaseURL: server.URL}}
	r.repo, r.job.Base = gittest.New(t, project(extra))
	files, err := r.repo.Files(t.Context(), r.job.Base)
	if err != nil {
		t.Fatal(err)
	}
	defer files.Close()
	if r.job.Policy, err = config.LoadPolicy(files); err != nil {
		t.Fatal(err)
	}
	r.job.ID, r.job.Key, r.job.GitDir, r.job.BaseBranch = "turn", "calc", r.repo.Dir, "main"
	r.job.Task.Issue = &task.Issue{Number: 7, Title: "add subtracts", Author: "reporter"}
	return r
}

// afterAFix makes the job a later turn, on a branch that holds the fix and its test.
func (r *rig) afterAFix() {
	r.job.Head = gittest.Change(r.T, r.repo, r.job.Base, map[string]string{"calc.sh": fixed, "tests/test_add.sh": newTest})
	r.job.Task.Kind = task.KindFix
	r.job.Task.Earlier = []task.EarlierTurn{{Outcome: task.Satisfied, Summary: "Swapped the sign.", Commit: r.job.Head}}
}

// treeWith returns the head's tree with the files changed.
func (r *rig) treeWith(files map[string]string) string {
	r.Helper()
	tree, err := r.repo.Tree(r.Context(), gittest.Change(r.T, r.repo, cmp.Or(r.job.Head, r.job.Base), files))
	if err != nil {
		r.Fatal(err)
	}
	return tree
}

func (r *rig) grader(steps ...scripted.Step) { r.model.Append(scripted.Script{Grader: steps}) }

func (r *rig) engine() *engine.Engine {
	r.Helper()
	e, err := engine.New(r.Context(), r.settings)
	if err != nil {
		sandboxtest.Require(r.T)
		r.Fatal(err)
	}
	r.Cleanup(func() { e.Close() })
	return e
}

// setUp sets the job's repository up, with no model in the settings.
func (r *rig) setUp() *engine.Project {
	r.Helper()
	r.settings.Models = config.Models{}
	p, err := r.engine().SetUp(r.Context(), r.job, engine.SetUpOptions{})
	if err != nil {
		r.Fatal(err)
	}
	r.Cleanup(p.Close)
	return p
}

// run plays the coder's steps, and insists on the outcome.
func (r *rig) run(want task.Outcome, steps ...scripted.Step) task.Result {
	r.Helper()
	return r.runUntil(r.Context(), want, steps...)
}

func (r *rig) runUntil(ctx context.Context, want task.Outcome, steps ...scripted.Step) task.Result {
	r.Helper()
	r.model.Append(scripted.Script{Coder: steps})
	result, err := r.engine().Run(ctx, r.job)
	if err != nil || result.Outcome != want {
		r.Fatalf("want %s, got %s (%v): %s\n%s\n%+v", want, result.Outcome, err, result.Reason, result.Log, result.Proof)
	}
	return result
}

func (r *rig) requests(actor string) []scripted.Request {
	return slices.DeleteFunc(r.model.Requests(), func(req scripted.Request) bool { return req.Actor != actor })
}

// saw insists that the actor's last request held each text.
func (r *rig) saw(actor string, texts ...string) {
	r.Helper()
	requests := r.requests(actor)
	if len(requests) == 0 {
		r.Fatalf("the %s was never called", actor)
	}
	contains(r.T, requests[len(requests)-1].Text(), texts...)
}

func (r *rig) neverCalled(actor string) {
	r.Helper()
	if n := len(r.requests(actor)); n > 0 {
		r.Errorf("the %s was called %d times", actor, n)
	}
}

func (r *rig) file(result task.Result, path string) string {
	r.Helper()
	if result.Tree == "" {
		r.Fatalf("the result has no tree: %+v", result)
	}
	return gittest.Read(r.T, r.repo, result.Tree)[path]
}

func contains(t *testing.T, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			t.Errorf("%q is missing from:\n%s", text, got)
		}
	}
}

// interrupt is a step during which the run's context ends.
func interrupt(cancel context.CancelFunc) scripted.Step {
	return scripted.Func(func(ctx context.Context, _ scripted.Request) scripted.Step {
		cancel()
		<-ctx.Done()
		return scripted.Say("too late")
	})
}

type journal struct {
	mu      sync.Mutex
	entries []task.Entry
	// backedUp, if set, hears of each patch that is stored.
	backedUp chan string
	// noBackups makes it refuse them.
	noBackups bool
}

func (j *journal) Load(context.Context) ([]task.Entry, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.entries), nil
}

func (j *journal) Append(_ context.Context, entries ...task.Entry) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	var backup struct{ Patch []byte }
	if err := json.Unmarshal(entries[0].Data, &backup); err != nil {
		return err
	}
	if backup.Patch != nil && j.noBackups {
		return errors.ErrUnsupported
	}
	j.entries = append(j.entries, entries...)
	if backup.Patch != nil && j.backedUp != nil {
		j.backedUp <- string(backup.Patch)
	}
	return nil
}

type inbox struct {
	mu       sync.Mutex
	messages []task.Comment
}

func (i *inbox) Since(_ context.Context, seen int) ([]task.Comment, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Clone(i.messages[seen:]), nil
}

// during has a maintainer write while the model decides on the step.
func (i *inbox) during(step scripted.Step, body string) scripted.Step {
	return scripted.Func(func(context.Context, scripted.Request) scripted.Step {
		i.mu.Lock()
		defer i.mu.Unlock()
		i.messages = append(i.messages, task.Comment{Author: "owner", Body: body, Maintainer: true})
		return step
	})
}
