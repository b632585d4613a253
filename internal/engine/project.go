package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/environment"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/grader"
	"github.com/agentfix/agentfix/internal/loop"
	"github.com/agentfix/agentfix/internal/prompt"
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
	ready    *environment.Ready
	env      *workspace.Env
	budget   *loop.Budget
}

// SetUpOptions are the optional parts of setting a repository up.
type SetUpOptions struct {
	// Abort is called from the background when the base's test run shows that no change can be proven.
	Abort func(error)
	// Installer is asked for an environment if no other works, and Journal keeps its conversation.
	Installer llm.Model
	Journal   task.Journal
	// Budget is charged for that, also when SetUp fails.
	Budget *loop.Budget
}

// SetUp pins the commands from the job's base, runs setup, and starts the base's test run. It needs no model.
func (e *Engine) SetUp(ctx context.Context, job Job, options SetUpOptions) (_ *Project, err error) {
	job.Head = cmp.Or(job.Head, job.Base)
	p := &Project{
		engine: e, job: job, repo: git.Open(job.GitDir), maxAttempts: job.maxAttempts(e.settings.Limits),
		brief: prompt.Brief{Task: job.Task, Policy: job.Policy, Base: job.Base}, budget: cmp.Or(options.Budget, e.newBudget(job)),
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
	request := environment.Request{
		Workspaces: e.workspaces, NoTests: job.Task.PlanOnly, Abort: options.Abort,
		Source: workspace.Source{
			Key: job.Key, Repo: p.repo, Base: job.Base, BaseBranch: job.BaseBranch, Head: job.Head,
			Policy: job.Policy, Remote: git.Remote{URL: job.RemoteURL, Token: job.Token}, Emit: job.Observer,
			Private: workspace.PrivateDependencies{Listed: e.settings.Sandbox.PrivateDependencies, Token: job.DependencyToken}, Checkout: job.Checkout,
		},
	}
	if options.Installer != nil {
		request.Installer = &environment.Installer{Model: options.Installer, Budget: p.budget, Journal: options.Journal, Untried: e.Attended}
	}
	defer p.budget.Pause()() // Setup is not on the clock.
	if p.ready, err = environment.Prepare(ctx, request); err != nil {
		return nil, err
	}
	p.env, p.brief.Policy = p.ready.Env, p.ready.Env.Policy
	return p, nil
}

// SetUpAlone is SetUp outside a turn, with the installer if a model is configured. It also returns what that used.
func (e *Engine) SetUpAlone(ctx context.Context, job Job) (*Project, task.Usage, error) {
	options := SetUpOptions{Budget: e.newBudget(job)}
	if model, _, err := e.models(job.Policy); err == nil {
		options.Installer = model
	}
	job.Observer.Emit(task.Event{Kind: task.EventPhase, Text: task.PhaseSetup})
	p, err := e.SetUp(ctx, job, options)
	return p, options.Budget.Usage(), err
}

func (e *Engine) newBudget(job Job) *loop.Budget {
	budget := loop.NewBudget(e.settings.Limits, e.settings.Models.Prices)
	budget.Add(job.Spent)
	return budget
}

// Environment is what the project was set up with.
func (p *Project) Environment() *environment.Ready { return p.ready }

// Close stops the test runs and releases the caches. Close the project's Coder first.
func (p *Project) Close() { p.ready.Close() }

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
