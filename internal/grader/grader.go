// Package grader has a fresh model context judge a change, criterion by criterion.
//
// The grader sees the task, the diff and the proof, but none of the coder's
// conversation. Its commands run in a copy that is thrown away. Only a call to
// the verdict tool that judges every criterion, with evidence, counts: anything
// else ends in ErrNoVerdict, never in a pass.
package grader

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/loop"
	"github.com/agentfix/agentfix/internal/prompt"
	"github.com/agentfix/agentfix/internal/tools"
	"github.com/agentfix/agentfix/sandbox"
)

// maxMistakes is how many faulty verdicts end the grading.
const maxMistakes = 3

// ErrNoVerdict means that the grader could not be brought to judge the change.
var ErrNoVerdict = errors.New("the grader gave no verdict")

// Input is one change to grade.
type Input struct {
	// Grading lists only the criteria that people added; Grade puts its own before them.
	Grading prompt.Grading
	Model   llm.Model
	Budget  *loop.Budget
	// Open starts the throwaway copy. It is called only if the grader runs a command.
	Open func(context.Context) (sandbox.Sandbox, error)
	// Journal, if there is one, keeps the conversation, so that grading with the same Name goes on from it.
	Journal task.Journal
	Name    string
	Emit    task.Observer
}

// Grade returns a judgement for each criterion. The error is a *loop.LimitError
// or the context's own; any other failure wraps ErrNoVerdict.
func Grade(ctx context.Context, in Input) ([]task.Judgement, error) {
	grading := in.Grading
	grading.Criteria = append(builtIn(grading), grading.Criteria...)
	bash, closeSandbox := lazyBash(in.Open)
	defer closeSandbox()

	var judgements []task.Judgement
	var mistakes int
	verdict := func(_ context.Context, args json.RawMessage) (_ loop.Reply, err error) {
		if judgements, err = readVerdict(args, grading); err == nil {
			return loop.Reply{Text: "Recorded.", Done: true}, nil
		}
		if mistakes++; mistakes == maxMistakes {
			return loop.Reply{}, err
		}
		return loop.Reply{Text: fmt.Sprintf("Error: %v\nCall verdict again, with every criterion.", err)}, nil
	}
	options := loop.Options{
		Actor:   loop.Grader,
		Model:   in.Model,
		System:  prompt.GraderSystem,
		Prompt:  grading.Render(),
		Tools:   []loop.Tool{bash, {Tool: verdictTool(grading.Criteria), Run: verdict, Ends: true}},
		Budget:  in.Budget,
		Journal: in.Journal, Conversation: loop.Grader + "/" + in.Name,
		Emit: in.Emit,
	}
	if issue := in.Grading.Task.Issue; issue != nil {
		options.Images = issue.Images
	}
	err := loop.Run(ctx, options)
	if _, capped := errors.AsType[*loop.LimitError](err); err == nil || capped || ctx.Err() != nil {
		return judgements, err
	}
	return nil, fmt.Errorf("%w: %w", ErrNoVerdict, err)
}

// lazyBash is the bash tool in a sandbox that its first call starts, since many verdicts need no command.
func lazyBash(open func(context.Context) (sandbox.Sandbox, error)) (_ loop.Tool, closeSandbox func()) {
	var box sandbox.Sandbox
	tool := tools.Bash(nil)
	tool.Run = func(ctx context.Context, args json.RawMessage) (loop.Reply, error) {
		if box == nil {
			opened, err := open(ctx)
			if err != nil {
				return loop.Reply{}, fmt.Errorf("opening the grader's copy: %w", err)
			}
			box = opened
		}
		return tools.Bash(box).Run(ctx, args)
	}
	return tool, func() {
		if box != nil {
			_ = box.Close() // a sweep removes what is left
		}
	}
}
