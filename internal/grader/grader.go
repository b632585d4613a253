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
	s := &session{grading: in.Grading}
	s.grading.Criteria = append(builtIn(in.Grading), in.Grading.Criteria...)
	box := &lazySandbox{open: in.Open}
	defer box.Close()

	options := loop.Options{
		Actor:   loop.Grader,
		Model:   in.Model,
		System:  prompt.GraderSystem,
		Prompt:  s.grading.Render(),
		Tools:   []loop.Tool{loop.Bash(box), {Tool: verdictTool(s.grading.Criteria), Run: s.verdict, Ends: true}},
		Budget:  in.Budget,
		Journal: in.Journal, Conversation: loop.Grader + "/" + in.Name,
		Emit: in.Emit,
	}
	if issue := in.Grading.Task.Issue; issue != nil {
		options.Images = issue.Images
	}
	err := loop.Run(ctx, options)
	if _, capped := errors.AsType[*loop.LimitError](err); err == nil || capped || ctx.Err() != nil {
		return s.judgements, err
	}
	return nil, fmt.Errorf("%w: %w", ErrNoVerdict, err)
}

// session is one conversation with the grader.
type session struct {
	grading    prompt.Grading
	mistakes   int
	judgements []task.Judgement
}

func (s *session) verdict(_ context.Context, args json.RawMessage) (loop.Reply, error) {
	judgements, err := readVerdict(args, s.grading)
	if err == nil {
		s.judgements = judgements
		return loop.Reply{Text: "Recorded.", Done: true}, nil
	}
	if s.mistakes++; s.mistakes == maxMistakes {
		return loop.Reply{}, err
	}
	return loop.Reply{Text: fmt.Sprintf("Error: %v\nCall verdict again, with every criterion.", err)}, nil
}

// lazySandbox starts on its first command: many verdicts need none.
type lazySandbox struct {
	sandbox.Sandbox
	open func(context.Context) (sandbox.Sandbox, error)
}

func (l *lazySandbox) Exec(ctx context.Context, cmd sandbox.Command) (sandbox.Exit, error) {
	if l.Sandbox == nil {
		box, err := l.open(ctx)
		if err != nil {
			return sandbox.Exit{}, fmt.Errorf("opening the grader's copy: %w", err)
		}
		l.Sandbox = box
	}
	return l.Sandbox.Exec(ctx, cmd)
}

func (l *lazySandbox) BlockedHosts() []string {
	if l.Sandbox == nil {
		return nil
	}
	return l.Sandbox.BlockedHosts()
}

func (l *lazySandbox) Close() error {
	if l.Sandbox == nil {
		return nil
	}
	return l.Sandbox.Close()
}
