package loop

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
)

const shrinksAllowed = 4

var errEmptyReply = &llm.Error{
	Action: llm.Retry, Message: "the reply held no text and no tool call",
	Remedy: "Try again, or choose another model.",
}

// ask gets the model's next message into the conversation, retrying and shrinking as needed.
func (s *Session) ask(ctx context.Context) error {
	req := llm.Request{System: s.opening.System}
	for _, tool := range s.Tools {
		req.Tools = append(req.Tools, tool.Tool)
	}
	shrinks := 0
	return s.retry(ctx, func() error {
		for {
			if err := s.withinLimits(); err != nil {
				return err
			}
			req.Messages = s.messages
			_, err := s.complete(ctx, req, true)
			failure, failed := errors.AsType[*llm.Error](err)
			if !failed || failure.Action != llm.Shrink {
				return err
			}
			shrinks++
			if err := s.shrink(ctx, failure, shrinks); err != nil {
				return err
			}
		}
	})
}

// complete makes one model call and records what it cost. A step's reply joins
// the conversation. Any failure of the model's is returned as an *llm.Error.
func (s *Session) complete(ctx context.Context, req llm.Request, step bool) (llm.Message, error) {
	var resp llm.Response
	began := s.Budget.elapsed()
	err := s.Budget.timed(ctx, func(ctx context.Context) (err error) {
		resp, err = s.Model.Complete(ctx, req)
		if _, classified := errors.AsType[*llm.Error](err); err != nil && !classified {
			return &llm.Error{Message: err.Error()}
		}
		return err
	})
	failure, failed := errors.AsType[*llm.Error](err)
	s.Untried = s.Untried && failed && failure.Unreached
	if failed && failure.Action == llm.Retry {
		// The provider's trouble costs the turn neither time nor a step.
		s.Budget.rewind(began)
		step = false
	}
	if err != nil && resp.Usage.Tokens() == 0 {
		return llm.Message{}, err
	}
	m := resp.Message
	m.Role = llm.RoleAssistant
	if err == nil && len(m.Calls) == 0 && strings.TrimSpace(m.Text) == "" {
		err = errEmptyReply
	}
	bill := &charge{ID: rand.Text(), Usage: s.Budget.price(s.Model.ID(), req, resp), Step: step && !s.hasOwnSteps()}
	rec := record{Charge: bill}
	if step {
		s.steps++
		if err == nil {
			rec.Message, rec.Truncated = &m, resp.Truncated
		}
	}
	err = cmp.Or(s.record(ctx, rec), err)
	s.Emit.Emit(task.Event{Kind: task.EventModel, Actor: s.Actor, Text: m.Text, Usage: bill.Usage})
	return m, err
}
