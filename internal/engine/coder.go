package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/loop"
	"github.com/agentfix/agentfix/internal/prompt"
	"github.com/agentfix/agentfix/internal/tools"
	"github.com/agentfix/agentfix/internal/workspace"
	"github.com/agentfix/agentfix/sandbox"
)

// maxMalformed is how many faulty calls to finish show that the model is stuck.
const maxMalformed = 8

// Coder is the model that edits, with its sandbox and its conversation.
type Coder struct {
	Project *Project
	Model   llm.Model
	// Start is the tree that the sandbox starts from.
	Start string
	// Rejection, if set, tells the model why Start did not pass as it stands.
	Rejection string
	// Journal and Inbox may be nil.
	Journal task.Journal
	Inbox   task.Inbox

	// attempts were spent before the first Attempt, and backup is nil for a job that cannot resume.
	attempts int
	backup   *backup

	workspace *workspace.Workspace
	session   *loop.Session
	finish    Finish
	malformed int
}

// Attempt lets the model use its tools until it calls finish. The first one starts the
// sandbox, and SendBack must come before each later one. The errors are those of loop.Run.
func (c *Coder) Attempt(ctx context.Context) (Finish, error) {
	if c.session == nil {
		if err := c.open(ctx); err != nil {
			return Finish{}, err
		}
	}
	err := c.session.Run(ctx)
	return c.finish, err
}

// SendBack answers the model's call to finish with what it must put right.
func (c *Coder) SendBack(ctx context.Context, feedback string) error {
	return c.session.Answer(ctx, loop.Reply{Text: feedback})
}

// End answers the model's call to finish with the turn's outcome.
func (c *Coder) End(ctx context.Context, outcome task.Outcome) error {
	return c.session.Answer(ctx, loop.Reply{Text: "The turn has ended as " + string(outcome) + ".", Done: true})
}

// Close stops the sandbox. Its files are kept only if the job can resume.
func (c *Coder) Close() {
	if c.workspace != nil {
		_ = c.workspace.Close() // a sweep removes what is left
	}
}

func (c *Coder) open(ctx context.Context) error {
	p := c.Project
	restored, err := c.openWorkspace(ctx)
	if err != nil {
		return err
	}
	options := loop.Options{
		Actor: loop.Coder, Model: c.Model, System: prompt.CoderSystem, Tools: fileTools(c.workspace),
		Budget: p.budget, Journal: c.Journal, Inbox: c.Inbox, Emit: p.job.Observer, Diff: c.currentDiff,
		Untried: p.engine.Attended, Notice: restored.notice,
	}
	if options.Prompt, err = p.workPrompt(ctx, c.Start, c.Rejection, c.workspace.SetupErr); err != nil {
		return err
	}
	if issue := p.job.Task.Issue; issue != nil {
		options.Images = issue.Images
	}
	if p.job.Screenshots != nil {
		options.System += screenshotGuidance
		_, _ = c.workspace.Exec(ctx, sandbox.Command{Script: "mkdir -p " + screenshotDir}) // the model can make it too
	}
	if c.backup != nil {
		c.backup.start(ctx, options.Tools, c.takeBackup)
	}
	options.Tools = append(options.Tools, loop.Tool{Tool: finishTool, Run: c.readFinish, Ends: true})
	if restored.lost {
		refuseNextCall(options.Tools, prompt.FilesLost())
	}
	p.phase(task.PhaseWork, c.attempts)
	c.session, err = loop.Open(ctx, options)
	return err
}

// stop hands over the model's screenshots and ends the backups. The sandbox stays, for Capture.
func (c *Coder) stop(ctx context.Context) {
	if receive := c.Project.job.Screenshots; receive != nil && c.session != nil {
		if shots := collectScreenshots(ctx, c.workspace); len(shots) > 0 {
			receive(shots)
		}
	}
	if c.backup != nil {
		c.backup.stop()
	}
}

// readFinish is the finish tool. A sound call pauses the conversation.
func (c *Coder) readFinish(_ context.Context, args json.RawMessage) (loop.Reply, error) {
	c.finish = Finish{}
	complaint := cmp.Or(loop.Decode(args, &c.finish), c.finish.validate())
	if complaint == "" {
		return loop.Reply{Pause: true}, nil
	}
	if c.malformed++; c.malformed == maxMalformed {
		return loop.Reply{}, fmt.Errorf("%w: it kept calling finish with faulty arguments", loop.ErrStuck)
	}
	return loop.Reply{Text: complaint}, nil
}

func fileTools(box sandbox.Sandbox) []loop.Tool {
	return []loop.Tool{tools.Bash(box), tools.Edit(box), tools.Write(box)}
}
