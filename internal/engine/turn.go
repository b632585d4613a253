package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/loop"
)

// turn is one Run. It decides what each attempt and each verdict means for the result.
type turn struct {
	job    Job
	repo   *git.Repo
	state  *state
	log    *stateLog
	coder  *Coder
	budget *loop.Budget
	// project and grader are nil until setUp has succeeded.
	project *Project
	grader  llm.Model
}

// Run takes one turn. Every ending, failure and cancellation included, is an
// outcome of the result; the error is only for a Job that makes no sense.
func (e *Engine) Run(ctx context.Context, job Job) (task.Result, error) {
	if err := job.validate(); err != nil {
		return task.Result{}, err
	}
	t := &turn{job: job, repo: git.Open(job.GitDir), state: newState(job), coder: &Coder{}, budget: e.newBudget(job)}
	t.log = &stateLog{state: t.state, inbox: job.Inbox}
	if job.Journal != nil {
		t.coder.backup = newBackup(job.Journal)
		t.log.journal = t.coder.backup
	}
	t.coder.Journal, t.coder.Inbox = t.log, t.log
	defer t.close()

	// An abort leaves ctx alive, so that the turn fails and is not taken for cancelled.
	working, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	err := t.take(working, e, abort)
	if err != nil {
		err = t.endAtLimit(ctx, cmp.Or(context.Cause(working), err))
	}
	if err != nil {
		t.endInterrupted(ctx, err)
	}
	return t.result(), nil
}

// take is the whole life of a turn. It returns nil once the turn has its outcome.
func (t *turn) take(ctx context.Context, e *Engine, abort func(error)) error {
	if err := t.setUp(ctx, e, abort); err != nil {
		return err
	}
	if err := t.verifyJobsChange(ctx); err != nil || t.state.ended() {
		return err
	}
	t.coder.Rejection, t.coder.attempts = t.state.Rejection, t.state.Attempts
	defer t.coder.stop(ctx)
	for {
		finish, err := t.coder.Attempt(ctx)
		if err != nil {
			return err
		}
		feedback, err := t.verifyFinish(ctx, finish)
		if err != nil {
			return err
		}
		if t.state.ended() {
			return t.coder.End(ctx, t.state.Outcome)
		}
		if err := t.coder.SendBack(ctx, feedback); err != nil {
			return err
		}
	}
}

// setUp does all that can fail before anything is spent, the cheapest first.
func (t *turn) setUp(ctx context.Context, e *Engine, abort func(error)) (err error) {
	job, coder := t.job, t.coder
	if err := t.log.open(ctx); err != nil {
		return err
	}
	if tree := t.state.Tree; tree != "" && !t.repo.Has(ctx, tree) {
		t.state.dropChange() // it was captured on another machine
	}
	job.Observer.Emit(task.Event{Kind: task.EventPhase, Text: task.PhaseSetup})
	if coder.Start, err = t.repo.Tree(ctx, cmp.Or(job.Start, job.Head, job.Base)); err != nil {
		return fmt.Errorf("finding the tree to start from: %w", err)
	}
	if job.Unfinished && !job.Task.PlanOnly && t.state.Tree == "" {
		// However soon this turn ends, its result has the edits.
		if err := t.adopt(ctx, coder.Start); err != nil {
			return err
		}
	}
	if coder.Model, t.grader, err = e.models(job.Policy); err != nil {
		return err
	}
	t.project, err = e.SetUp(ctx, job, SetUpOptions{Abort: abort, Installer: coder.Model, Journal: t.log, Budget: t.budget})
	coder.Project = t.project
	return err
}

// adopt makes tree the turn's change. A proof or grade of another tree is forgotten.
func (t *turn) adopt(ctx context.Context, tree string) error {
	if tree == t.state.Tree {
		return nil
	}
	paths, err := ChangedPaths(ctx, t.repo, t.job.Base, tree)
	if err != nil {
		return err
	}
	t.state.dropChange()
	t.state.Tree, t.state.ChangedFiles = tree, paths
	return nil
}

// capture makes what the coder's workspace holds the turn's change.
func (t *turn) capture(ctx context.Context) (Edits, error) {
	edits, err := t.coder.Capture(ctx)
	if err != nil {
		return Edits{}, err
	}
	if t.isEmpty(edits.Tree) && t.job.Start == "" {
		t.state.dropChange()
	} else if err := t.adopt(ctx, edits.Tree); err != nil {
		return Edits{}, err
	}
	t.state.Dropped, t.state.Authored = edits.Dropped, edits.Authored
	t.state.Withheld, t.state.WithheldPatch = edits.Withheld, edits.WithheldPatch
	return edits, nil
}

// isEmpty reports whether tree has nothing to prove or publish. A conflict can be settled with no edit, by keeping a file.
func (t *turn) isEmpty(tree string) bool {
	return tree == t.coder.Start && !t.job.bringsChange() && len(t.job.Conflicts) == 0
}

// hasEdits reports whether the turn's change holds a model's unpublished work, and not just a merge.
func (t *turn) hasEdits() bool {
	return t.state.Tree != "" && (t.state.Tree != t.coder.Start || t.job.bringsChange())
}

func (t *turn) result() task.Result {
	result := t.state.Result
	result.Usage = t.budget.Usage()
	result.ChangedFiles = append([]string{}, result.ChangedFiles...) // a list in JSON, never null
	result.TestsPassed = result.Proof != nil && slices.ContainsFunc(result.Proof.Checks, func(c task.Check) bool {
		return c.ID == task.CheckPassesAfter && c.Status == task.Pass
	})
	result.Notes = slices.Concat(t.job.Policy.Warnings, result.Notes)
	if dropped := t.state.Dropped; len(dropped) > 0 {
		result.Notes = append(result.Notes, "Left out as ignored files, scratch files or build output: "+ShortList(dropped)+".")
	}
	if p := t.project; p != nil {
		result.Environment, result.BlockedHosts = p.ready.Report(), p.env.BlockedHosts()
		result.Notes = slices.Concat(result.Notes, p.ready.Notes, p.env.Notes())
	}
	return result
}

func (t *turn) close() {
	if t.project != nil {
		t.coder.Close()
		t.project.Close()
	}
}
