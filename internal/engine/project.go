package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/grader"
	"github.com/agentfix/agentfix/internal/loop"
	"github.com/agentfix/agentfix/internal/prompt"
	"github.com/agentfix/agentfix/internal/proof"
	"github.com/agentfix/agentfix/internal/workspace"
)

// DefaultWorkflow is followed when a task names none.
const DefaultWorkflow = "work-issue"

// Project is a job's repository once it is set up: the commands that its base
// chose, its sandboxes, its prover, and what its models may spend.
type Project struct {
	engine      *Engine
	job         Job
	repo        *git.Repo
	maxAttempts int
	brief       prompt.Brief
	// criteria are those that people added for the grader.
	criteria []prompt.Criterion
	env      *workspace.Env
	prover   *proof.Prover
	budget   *loop.Budget
}

// SetUp pins the commands from the job's base, runs setup, and starts the base's test run. It needs no model.
// Abort, if set, is called from the background when that test run shows that no change can be proven.
func (e *Engine) SetUp(ctx context.Context, job Job, abort func(error)) (_ *Project, err error) {
	job.Head = cmp.Or(job.Head, job.Base)
	p := &Project{
		engine: e, job: job, repo: git.Open(job.GitDir), maxAttempts: job.maxAttempts(e.settings.Limits),
		brief: prompt.Brief{Task: job.Task, Policy: job.Policy, Base: job.Base},
	}
	if p.brief.Workflow, err = FindWorkflow(job.Policy, job.Task.Workflow); err != nil {
		return nil, err
	}
	if p.criteria, err = grader.Added(job.Task, job.Policy); err != nil {
		return nil, err
	}
	if at := slices.IndexFunc(job.Conflicts, job.Policy.Protected); at >= 0 {
		return nil, &task.Problem{
			Reason: fmt.Sprintf("There is a conflict in %s, a protected path that agentfix may not change.", job.Conflicts[at]),
			Remedy: "Resolve that conflict yourself, push, and ask again.",
		}
	}
	files, err := p.repo.Files(ctx, job.Base)
	if err != nil {
		return nil, fmt.Errorf("reading the base: %w", err)
	}
	defer files.Close()
	plan, err := ecosystem.Detect(files, job.Policy)
	if err != nil {
		return nil, err
	}
	p.env, err = e.workspaces.Prepare(ctx, workspace.Source{
		Key: job.Key, Repo: p.repo, Base: job.Base, BaseBranch: job.BaseBranch, Head: job.Head,
		Plan: plan, Policy: job.Policy, Remote: git.Remote{URL: job.RemoteURL, Token: job.Token}, Emit: job.Observer,
	})
	if err != nil {
		return nil, err
	}
	if !job.Task.PlanOnly {
		p.prover = proof.Start(ctx, proof.Input{
			Env: p.env, Repo: p.repo, Base: job.Base, Plan: plan, Policy: job.Policy, Emit: job.Observer, Abort: abort,
		})
	}
	p.budget = loop.NewBudget(e.settings.Limits, e.settings.Models.Prices) // Only now, since setup is not on the clock.
	p.budget.Add(job.Spent)
	return p, nil
}

// Close stops the test runs and releases the caches. Close the project's Coder first.
func (p *Project) Close() {
	if p.prover != nil {
		p.prover.Close()
	}
	p.env.Close()
}

// phase announces a phase of the attempt that follows those spent.
func (p *Project) phase(name string, spent int) {
	p.job.Observer.Emit(task.Event{Kind: task.EventPhase, Text: name, Attempt: min(spent+1, p.maxAttempts)})
}

func (p *Project) note(text string) {
	p.job.Observer.Emit(task.Event{Kind: task.EventNote, Text: text})
}

// FindWorkflow returns the workflow with that name, or else a *task.Problem that lists the known ones.
func FindWorkflow(policy config.Policy, name string) (config.Workflow, error) {
	name = cmp.Or(name, DefaultWorkflow)
	if workflow, ok := policy.Guidance.Workflow(name); ok {
		return workflow, nil
	}
	var known []string
	for _, workflow := range policy.Guidance.Workflows {
		known = append(known, workflow.Name)
	}
	return config.Workflow{}, &task.Problem{
		Reason: fmt.Sprintf("There is no workflow named %q.", name),
		Remedy: fmt.Sprintf("Use one of %s, or add it under .ai/workflows.", strings.Join(known, ", ")),
	}
}
