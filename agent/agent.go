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
	"github.com/agentfix/agentfix/internal/checkout"
	"github.com/agentfix/agentfix/internal/engine"
)

// DefaultWorkflow is followed when a task names none.
const DefaultWorkflow = engine.DefaultWorkflow

// Options say what WorkIssue and RunWorkflow work on, and what becomes of the change.
// By default they start from the checkout's last commit, push a branch and open a pull request.
type Options struct {
	// Path lies in a git checkout. Empty means the current directory.
	Path string
	// IssueURL and Prompt say what to do. Either or both may be set.
	IssueURL string
	Prompt   string
	// Rubric adds criteria for the grader.
	Rubric []string

	// Base is the branch that the pull request goes into. Empty means the default branch.
	Base  string
	Draft bool
	// PushCommits lets the pull request hold the checkout's own commits, which the
	// base branch lacks. Without it Confirm is asked, and without a yes the work does not begin.
	PushCommits bool
	Confirm     func(ctx context.Context, question string) bool
	// NoPR works from the checkout as it stands, and applies the change to it.
	NoPR bool
	// DryRun asks for a plan, and changes nothing.
	DryRun bool

	// Settings hold the keys, the models and the limits. Nil loads them as
	// config.Load does, from the environment and the data directory.
	Settings *config.Settings
	// Model, if set, works and grades in place of the configured provider's.
	Model llm.Model
	// OnEvent, if set, hears of each step as it happens.
	OnEvent task.Observer
}

// WorkIssue resolves the GitHub issue at url. It is RunWorkflow with DefaultWorkflow.
func WorkIssue(ctx context.Context, url string, options Options) (task.Result, error) {
	options.IssueURL = url
	return RunWorkflow(ctx, DefaultWorkflow, options)
}

// RunWorkflow follows a built-in workflow, or the checkout's .ai/workflows/NAME.md.
// The model works in a sandboxed copy, never in the checkout itself.
//
// The error says why the work could not begin, in which case nothing was spent;
// the result then says the same, as task.Failed. Once the work has begun, every
// ending is an outcome, and a change that was not delivered is in Result.PatchFile.
// The next run on the same task starts from it.
func RunWorkflow(ctx context.Context, name string, options Options) (task.Result, error) {
	return checkout.Run(ctx, name, checkout.Options(options))
}

// Workflows lists the built-in workflows and those of the checkout that path lies in.
func Workflows(ctx context.Context, path string) ([]config.Workflow, error) {
	return checkout.Workflows(ctx, path)
}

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
