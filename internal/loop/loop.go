// Package loop has a model call tools until one of them says that the work is
// done. It serves the coder and the grader alike.
//
// History only grows, and is journaled as it does, so a conversation can go on after a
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
	// Coder has the name that events were released with.
	Coder = "worker"
	// Grader and Installer each have a step allowance of their own.
	Grader    = "grader"
	Installer = "installer"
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

// Session is a conversation that a tool can pause, so that its caller answers the call.
type Session struct {
	Options
	conversation
	// steps counts this session's model calls.
	steps int
	// interrupted means that an earlier session may have begun the first pending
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

// Answer gives the call that paused the session its result. Unless that is Done, the session can run again.
func (s *Session) Answer(ctx context.Context, reply Reply) error {
	return s.answer(ctx, reply, true)
}

// Run is like the function Run, but also returns nil when a tool says Pause.
func (s *Session) Run(ctx context.Context) error {
	for {
		if done, err := s.answerCalls(ctx); done || err != nil {
			return err
		}
		s.cutShort = false
		if err := s.prepare(ctx); err != nil {
			return err
		}
		if err := s.ask(ctx); err != nil {
			return err
		}
	}
}

// prepare decides whether the model may be asked again, and adds what it must hear first.
func (s *Session) prepare(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := s.stuck(); err != nil {
		return err
	}
	if err := s.withinLimits(); err != nil {
		return err
	}
	if s.nearlyFull() {
		if err := s.summarise(ctx); err != nil {
			return err
		}
	}
	if notice := s.Notice; notice != "" {
		s.Notice = ""
		if err := s.record(ctx, record{Message: userMessage(notice)}); err != nil {
			return err
		}
	}
	comments, err := s.steering(ctx)
	if err != nil {
		return err
	}
	if len(comments) > 0 {
		return s.record(ctx, record{Message: userMessage(steeringText(comments)), Steering: len(comments)})
	}
	if s.last().Role == llm.RoleAssistant {
		return s.record(ctx, record{Message: userMessage(s.nudge())})
	}
	return nil
}

// steering returns what people have said that the model has not seen.
func (s *Session) steering(ctx context.Context) ([]task.Comment, error) {
	if s.Inbox == nil {
		return nil, nil
	}
	comments, err := s.Inbox.Since(ctx, s.steeringSeen)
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

func (s *Session) note(format string, args ...any) {
	s.Emit.Emit(task.Event{Kind: task.EventNote, Actor: s.Actor, Text: fmt.Sprintf(format, args...)})
}
