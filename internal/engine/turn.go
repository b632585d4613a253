package engine

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/loop"
	"github.com/agentfix/agentfix/internal/prompt"
	"github.com/agentfix/agentfix/internal/proof"
	"github.com/agentfix/agentfix/internal/workspace"
)

// cancelGrace is the longest that a cancelled Run may take over saving the work so far.
const cancelGrace = 15 * time.Second

// turn is one Run.
type turn struct {
	Job
	agent  *Engine
	repo   *git.Repo
	budget *loop.Budget
	ledger *ledger
	// backup is nil for a job that cannot resume.
	backup      *backup
	emit        task.Observer
	maxAttempts int
	// malformed counts the calls to finish that could not be read.
	malformed int
	// abort stops work that can only end as failed, and gives the reason.
	abort context.CancelCauseFunc

	// The rest is filled in as the turn is prepared.
	worker, grader llm.Model
	brief          prompt.Brief
	criteria       []prompt.Criterion
	startTree      string
	plan           ecosystem.Plan
	env            *workspace.Env
	prover         *proof.Prover
	workspace      *workspace.Workspace
}

// Run takes one turn. Every ending, failure and cancellation included, is an
// outcome of the result; the error is only for a Job that makes no sense.
func (a *Engine) Run(ctx context.Context, job Job) (task.Result, error) {
	if err := job.validate(); err != nil {
		return task.Result{}, err
	}
	return a.run(ctx, job), nil
}

func (a *Engine) run(ctx context.Context, job Job) task.Result {
	job.Head = cmp.Or(job.Head, job.Base)
	var files *backup
	if job.Journal != nil {
		files = newBackup(job.Journal)
		job.Journal = files
	}
	limits := a.settings.Limits
	t := &turn{
		Job:         job,
		agent:       a,
		repo:        git.Open(job.GitDir),
		budget:      loop.NewBudget(limits, a.settings.Models.Prices),
		ledger:      newLedger(job),
		backup:      files,
		emit:        oneAtATime(job.Observer),
		maxAttempts: max(cmp.Or(job.Task.MaxIterations, job.Policy.MaxIterations, limits.MaxIterations), 1),
	}
	t.budget.Add(job.Spent)
	defer t.close()

	// An abort leaves ctx alive, so that the turn fails and is not taken for cancelled.
	working, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	t.abort = abort
	err := t.take(working)
	if err != nil {
		err = t.stopShort(ctx, cmp.Or(context.Cause(working), err))
	}
	if err != nil {
		t.interrupted(ctx, err)
	}
	return t.result()
}

// take returns nil once the turn has its outcome.
func (t *turn) take(ctx context.Context) error {
	if err := t.ledger.open(ctx); err != nil {
		return err
	}
	if tree := t.ledger.Tree; tree != "" && !t.repo.Has(ctx, tree) {
		t.dropChange() // it was captured on another machine
	}
	if err := t.prepare(ctx); err != nil {
		return err
	}
	if t.Claim != nil && len(t.Conflicts) == 0 && !t.Task.PlanOnly && t.ledger.Rejection == "" {
		if err := t.checkAsItStands(ctx); err != nil || t.ledger.Outcome != "" {
			return err
		}
	}
	return t.work(ctx)
}

func (t *turn) phase(name string) {
	t.emit(task.Event{Kind: task.EventPhase, Text: name, Attempt: min(t.ledger.Attempts+1, t.maxAttempts)})
}

func (t *turn) close() {
	if t.prover != nil {
		t.prover.Close()
	}
	if t.workspace != nil {
		_ = t.workspace.Close() // the janitor removes what is left
	}
	if t.env != nil {
		t.env.Close()
	}
}

// oneAtATime keeps the Observer's promise while the baseline runs beside the model.
func oneAtATime(observer task.Observer) task.Observer {
	var mu sync.Mutex
	return func(e task.Event) {
		mu.Lock()
		defer mu.Unlock()
		observer.Emit(e)
	}
}
