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
	"github.com/agentfix/agentfix/internal/prompt"
	"github.com/agentfix/agentfix/internal/proof"
	"github.com/agentfix/agentfix/internal/workspace"
)

// DefaultWorkflow is followed when a task names none.
const DefaultWorkflow = "work-issue"

// prepare does all that can fail before anything is spent, the cheapest first.
func (t *turn) prepare(ctx context.Context) (err error) {
	defer t.budget.Pause()()
	t.emit(task.Event{Kind: task.EventPhase, Text: task.PhaseSetup})

	if t.startTree, err = t.repo.Tree(ctx, cmp.Or(t.Start, t.Head)); err != nil {
		return fmt.Errorf("finding the tree to start from: %w", err)
	}
	if t.Unfinished && !t.Task.PlanOnly && t.ledger.Tree == "" {
		// However soon this turn ends, its result has the edits.
		if err := t.adopt(ctx, t.startTree); err != nil {
			return err
		}
	}
	t.brief = prompt.Brief{Task: t.Task, Policy: t.Policy, Base: t.Base}
	if t.brief.Workflow, err = FindWorkflow(t.Policy, t.Task.Workflow); err != nil {
		return err
	}
	if t.criteria, err = grader.Added(t.Task, t.Policy); err != nil {
		return err
	}
	if at := slices.IndexFunc(t.Conflicts, t.Policy.Protected); at >= 0 {
		return &task.Problem{
			Reason: fmt.Sprintf("There is a conflict in %s, a protected path that agentfix may not change.", t.Conflicts[at]),
			Remedy: "Resolve that conflict yourself, push, and ask again.",
		}
	}
	if t.worker, t.grader, err = t.agent.models(t.Policy); err != nil {
		return err
	}
	return t.setUp(ctx)
}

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

// setUp pins the commands from the base, runs setup, and starts the baseline.
func (t *turn) setUp(ctx context.Context) error {
	files, err := t.repo.Files(ctx, t.Base)
	if err != nil {
		return fmt.Errorf("reading the base: %w", err)
	}
	defer files.Close()
	if t.plan, err = ecosystem.Detect(files, t.Policy); err != nil {
		return err
	}
	t.env, err = t.agent.workspaces.Prepare(ctx, workspace.Source{
		Key: t.Key, Repo: t.repo, Base: t.Base, BaseBranch: t.BaseBranch, Head: t.Head,
		Plan: t.plan, Policy: t.Policy, Remote: git.Remote{URL: t.RemoteURL, Token: t.Token}, Emit: t.emit,
	})
	if err != nil {
		return err
	}
	if !t.Task.PlanOnly {
		t.prover = proof.Start(ctx, proof.Input{
			Env: t.env, Repo: t.repo, Base: t.Base, Plan: t.plan, Policy: t.Policy, Emit: t.emit, Abort: t.abort,
		})
	}
	return nil
}
