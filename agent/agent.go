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

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/engine"
)

// DefaultWorkflow is followed when a task names none.
const DefaultWorkflow = engine.DefaultWorkflow

// Job is one turn's task, and the commits that it concerns. For its fields, see go doc ./internal/engine Job.
type Job = engine.Job

// Agent takes turns. It is safe for concurrent use.
type Agent struct{ engine *engine.Engine }

// Option changes how New sets an Agent up.
type Option func(*Agent)

// WithModel has model work and grade, in place of the configured provider's.
func WithModel(model llm.Model) Option {
	return func(a *Agent) { a.engine.Model = model }
}

// New returns an Agent, or a *task.Problem if this machine has no working sandbox.
func New(ctx context.Context, settings config.Settings, options ...Option) (*Agent, error) {
	e, err := engine.New(ctx, settings)
	if err != nil {
		return nil, err
	}
	a := &Agent{e}
	for _, option := range options {
		option(a)
	}
	return a, nil
}

// Run takes one turn. Every ending, failure and cancellation included, is an
// outcome of the result; the error is only for a Job that makes no sense.
func (a *Agent) Run(ctx context.Context, job Job) (task.Result, error) { return a.engine.Run(ctx, job) }

// Close releases the sandbox engine. No Run may be under way.
func (a *Agent) Close() error { return a.engine.Close() }

// Sweep removes what dead processes left behind, and keeps the caches under their cap.
func (a *Agent) Sweep(ctx context.Context) error { return a.engine.Sweep(ctx) }

// Discard frees the workspace that was kept so that the job could resume.
func (a *Agent) Discard(id string) error { return a.engine.Discard(id) }
