// Package checkout does a task on a person's git checkout, for the command line and the library.
//
// The model works on a copy. Files that may be private stay out of that copy, the
// person's own commits are pushed only with their consent, and history that the base
// branch has dropped is never pushed again. A change that cannot be delivered is
// saved as a patch, and the next run on the same task starts from it.
package checkout

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/engine"
	"github.com/agentfix/agentfix/internal/git"
)

// Options are agent.Options, which documents each field.
type Options struct {
	Path, IssueURL, Prompt string
	Rubric                 []string
	Base                   string
	Draft, PushCommits     bool
	Confirm                func(ctx context.Context, question string) bool
	NoPR, DryRun           bool
	Settings               *config.Settings
	Model                  llm.Model
	OnEvent                task.Observer
}

func (o Options) wantsPull() bool { return !o.NoPR && !o.DryRun }

// run is all the work on one request. Its parts are filled in by prepare.
type run struct {
	id      string
	notes   *notes
	job     engine.Job
	engine  *engine.Engine
	source  *copier
	patches *patchStore
	// pull is nil unless a pull request is wanted.
	pull *pullTarget
}

// Run follows a workflow. Its contract is that of agent.RunWorkflow.
func Run(ctx context.Context, workflow string, options Options) (task.Result, error) {
	r := &run{id: strings.ToLower(rand.Text()[:10]), notes: &notes{observer: options.OnEvent}}
	defer r.close()
	if err := r.prepare(ctx, workflow, options); err != nil {
		result := task.Result{ChangedFiles: []string{}}
		if engine.EndOnError(ctx, &result, err); result.Outcome == task.Cancelled {
			return result, nil
		}
		return result, err
	}
	// No server may ever run here to clean up. What this sweep leaves, the next one gets.
	sweeping, stopSweep := context.WithCancel(ctx)
	var sweep sync.WaitGroup
	sweep.Go(func() { _ = r.engine.Sweep(sweeping) })
	defer sweep.Wait()
	defer stopSweep()

	saved := newSavedWork(r.source.checkout.Root, options.NoPR, r.job)
	if !options.DryRun {
		r.patches.resume(ctx, saved, &r.job)
	}
	result := r.workAndDeliver(ctx)
	result.Notes = append(r.notes.all, result.Notes...)
	r.patches.offerToResume(context.WithoutCancel(ctx), saved, r.job, &result)
	return result, nil
}

func (r *run) close() {
	if r.engine != nil {
		_ = r.engine.Close() // the next run's sweep removes what is left
	}
	if r.source != nil {
		r.source.close()
	}
}

// Workflows lists the built-in workflows and those of the checkout that path lies in.
func Workflows(ctx context.Context, path string) ([]config.Workflow, error) {
	checkout, err := findCheckout(ctx, path)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(checkout.Root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	policy, err := config.LoadPolicy(root.FS())
	return policy.Guidance.Workflows, err
}

// notes are said at once, while there is time to stop, and again in the result.
type notes struct {
	observer task.Observer
	all      []string
}

func (n *notes) add(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	n.all = append(n.all, text)
	n.observer.Emit(task.Event{Kind: task.EventNote, Text: text})
}

func (n *notes) addDropped(moved git.Moved) {
	if len(moved.Dropped) > 0 {
		n.add("Left out, since these files or their content are gone from what the work builds on: %s.", engine.ShortList(moved.Dropped))
	}
}
