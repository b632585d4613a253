// Package engine takes one turn on a bare repository: it sets the repository up, lets a
// model change it, and verifies the change. It knows nothing of GitHub, the store or the queue.
//
// Engine.Run is the whole turn. Its parts can also be called alone: Engine.SetUp, then
// Coder.Attempt for the model's work, or Project.Verify for the proof and the grade.
// It keeps the promises of package agent, which is its public face.
package engine

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/toolchain"
	"github.com/agentfix/agentfix/internal/workspace"
	"github.com/agentfix/agentfix/sandbox"
)

// Engine takes turns. Once its fields are set, it is safe for concurrent use.
type Engine struct {
	// Model, if set, codes and grades in place of the configured provider's models.
	Model llm.Model
	// Attended says that a person is waiting, who would rather hear at once
	// that the model's address does not answer than have it retried.
	Attended bool

	settings   config.Settings
	sandboxes  sandbox.Engine
	workspaces *workspace.Manager
}

// New returns an Engine, or a *task.Problem if this machine has no working sandbox.
func New(ctx context.Context, settings config.Settings) (*Engine, error) {
	sandboxes, err := sandbox.New(ctx, settings.Sandbox, filepath.Join(settings.DataDir, "sandbox"))
	if err != nil {
		return nil, err
	}
	if sandboxes.Abilities().HostToolchains {
		// Version managers are slow to answer, so they are asked before the first job needs them.
		go toolchain.FromHost(context.WithoutCancel(ctx)) //nolint:errcheck // With none needed, it cannot fail.
	}
	return &Engine{settings: settings, sandboxes: sandboxes, workspaces: workspace.New(settings.DataDir, sandboxes)}, nil
}

// Sandbox names the kind of sandbox, and says why bubblewrap was passed over, if it was.
func (e *Engine) Sandbox() (name string, passedOver *task.Problem) {
	return e.sandboxes.Name(), e.sandboxes.Abilities().PassedOver
}

// Close releases the sandbox engine. No Run may be under way.
func (e *Engine) Close() error { return e.sandboxes.Close() }

// Sweep removes what dead processes left behind, and keeps the caches under their cap.
func (e *Engine) Sweep(ctx context.Context) error {
	return errors.Join(e.sandboxes.Sweep(ctx), e.workspaces.Sweep(ctx, e.settings.Sandbox.MaxCacheSize))
}

// Discard frees the workspace that was kept so that the job could resume.
func (e *Engine) Discard(id string) error { return e.workspaces.Discard(id) }

// models returns the coder and the grader for a repository.
func (e *Engine) models(policy config.Policy) (coder, grader llm.Model, err error) {
	if e.Model != nil {
		return e.Model, e.Model, nil
	}
	coderChoice, graderChoice, err := e.settings.Models.Choose(policy.Provider)
	if err != nil {
		return nil, nil, err
	}
	if coder, err = llm.New(coderChoice); err != nil {
		return nil, nil, err
	}
	grader, err = llm.New(graderChoice)
	return coder, grader, err
}
