// Package agent turns a task into a proven, graded change.
//
// WorkIssue and RunWorkflow do for a Go program what the command line does:
// they work on a checkout, and open the pull request. Agent.Run is the part
// that they share with the server: one task in, one result out.
//
// The model's commands run only in a sandbox. Whatever the model says, a result
// is task.Satisfied only when agentfix ran the tests itself on exactly the
// resulting tree and a grader passed every criterion. A change to a protected
// path never reaches that tree.
package agent

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/workspace"
	"github.com/agentfix/agentfix/sandbox"
)

// Agent takes turns. It is safe for concurrent use.
type Agent struct {
	settings   config.Settings
	model      llm.Model
	engine     sandbox.Engine
	workspaces *workspace.Manager
}

// Option changes how New sets an Agent up.
type Option func(*Agent)

// WithModel has model work and grade, in place of the configured provider's.
func WithModel(model llm.Model) Option {
	return func(a *Agent) { a.model = model }
}

// New returns an Agent, or a *task.Problem if this machine has no working sandbox.
func New(ctx context.Context, settings config.Settings, options ...Option) (*Agent, error) {
	if settings.Sandbox.Engine != "docker" {
		// Version managers are slow to answer, so they are asked while the sandbox is tried.
		go ecosystem.Toolchains(nil) //nolint:errcheck // With none needed, it cannot fail.
	}
	engine, err := sandbox.New(ctx, settings.Sandbox, filepath.Join(settings.DataDir, "sandbox"))
	if err != nil {
		return nil, err
	}
	a := &Agent{settings: settings, engine: engine, workspaces: workspace.New(settings.DataDir, engine)}
	for _, option := range options {
		option(a)
	}
	return a, nil
}

// Close releases the sandbox engine. No Run may be under way.
func (a *Agent) Close() error { return a.engine.Close() }

// Sweep removes what dead processes left behind, and keeps the caches under their cap.
func (a *Agent) Sweep(ctx context.Context) error {
	return errors.Join(a.engine.Sweep(ctx), a.workspaces.Sweep(ctx, a.settings.Sandbox.MaxCacheSize))
}

// Discard frees the workspace that was kept so that the job could resume.
func (a *Agent) Discard(id string) error { return a.workspaces.Discard(id) }

// models returns the worker and the grader for a repository.
func (a *Agent) models(policy config.Policy) (worker, grader llm.Model, err error) {
	if a.model != nil {
		return a.model, a.model, nil
	}
	workerChoice, graderChoice, err := a.settings.Models.Choose(policy.Provider)
	if err != nil {
		return nil, nil, err
	}
	if worker, err = llm.New(workerChoice); err != nil {
		return nil, nil, err
	}
	grader, err = llm.New(graderChoice)
	return worker, grader, err
}
