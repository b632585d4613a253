// Package loop has a model call tools until one of them says that the work is
// done. It serves the worker and the grader alike.
//
// History only grows, and is journaled as it does, so a run can go on after a
// crash. Every call gets one result before the model is asked again. Steps,
// time, cost and retries are all bounded.
package loop

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
)

// The actors.
const (
	Worker = "worker"
	// Grader has a step allowance of its own.
	Grader = "grader"
)

// ErrStuck means that the model kept repeating itself, or would not call a tool.
var ErrStuck = errors.New("the model is stuck")

// Options describe one conversation.
type Options struct {
	Actor string
	Model llm.Model
	// System, Prompt and Images open the conversation, unless the journal holds one.
	System string
	Prompt string
	Images []task.Image
	Tools  []Tool
	Budget *Budget

	// The rest are optional.
	Journal task.Journal
	// Conversation tells this one from the others in the journal, which share its budget.
	Conversation string
	Inbox        task.Inbox
	Emit         task.Observer
	// Untried says that the model's address may well be wrong. Until something
	// has answered there, a failure to reach it is not taken for an outage.
	Untried bool
	// Notice is told to the model before it is next asked.
	Notice string
	// Diff returns the change so far, for when a full conversation is replaced.
	Diff func(ctx context.Context) (string, error)
}

type run struct {
	Options
	conversation
	// steps counts this Run's model calls.
	steps int
	// interrupted means that an earlier Run may have begun the first pending
	// call, and cutShort that the model has yet to read so.
	interrupted, cutShort bool
}

// Run returns nil once a tool says Done. Otherwise it returns a *LimitError,
// ErrStuck, a *task.Problem when the provider fails, a tool's error, or ctx's.
func Run(ctx context.Context, opts Options) error {
	s, err := Open(ctx, opts)
	if err != nil {
		return err
	}
	return s.Run(ctx)
}

// Session is a conversation that a tool can pause, so that its caller answers the call.
type Session struct{ run *run }

// Open goes on from the journal, or starts the conversation.
func Open(ctx context.Context, opts Options) (*Session, error) {
	r := &run{Options: opts}
	if err := r.open(ctx); err != nil {
		return nil, err
	}
	r.interrupted = len(r.pending) > 0
	return &Session{r}, nil
}

// Answer gives the call that paused the session its result. Unless that is Done, the session can run again.
func (s *Session) Answer(ctx context.Context, reply Reply) error {
	return s.run.answer(ctx, reply, true)
}

// Run is like the function Run, but also returns nil when a tool says Pause.
func (s *Session) Run(ctx context.Context) error {
	for r := s.run; ; {
		if done, err := r.answerCalls(ctx); done || err != nil {
			return err
		}
		r.cutShort = false
		if err := r.prepare(ctx); err != nil {
			return err
		}
		if err := r.ask(ctx); err != nil {
			return err
		}
	}
}

// prepare decides whether the model may be asked again, and adds what it must hear first.
func (r *run) prepare(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := r.stuck(); err != nil {
		return err
	}
	if err := r.withinLimits(); err != nil {
		return err
	}
	if r.nearlyFull() {
		if err := r.summarise(ctx); err != nil {
			return err
		}
	}
	if notice := r.Notice; notice != "" {
		r.Notice = ""
		if err := r.record(ctx, record{Message: userMessage(notice)}); err != nil {
			return err
		}
	}
	comments, err := r.steering(ctx)
	if err != nil {
		return err
	}
	if len(comments) > 0 {
		return r.record(ctx, record{Message: userMessage(steeringText(comments)), Steering: len(comments)})
	}
	if r.last().Role == llm.RoleAssistant {
		return r.record(ctx, record{Message: userMessage(r.nudge())})
	}
	return nil
}

// steering returns what people have said that the model has not seen.
func (r *run) steering(ctx context.Context) ([]task.Comment, error) {
	if r.Inbox == nil {
		return nil, nil
	}
	comments, err := r.Inbox.Since(ctx, r.steeringSeen)
	if err != nil {
		return nil, fmt.Errorf("reading steering messages: %w", err)
	}
	return comments, nil
}

func steeringText(comments []task.Comment) string {
	var parts []string
	for _, c := range comments {
		parts = append(parts, fmt.Sprintf("New instructions from %s, sent while you were working:\n\n%s", c.Author, c.Body))
	}
	return strings.Join(parts, "\n\n")
}

func userMessage(text string) *llm.Message { return &llm.Message{Role: llm.RoleUser, Text: text} }

func (r *run) note(format string, args ...any) {
	r.Emit.Emit(task.Event{Kind: task.EventNote, Actor: r.Actor, Text: fmt.Sprintf(format, args...)})
}
