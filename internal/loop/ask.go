package loop

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"strings"
	"time"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
)

const (
	retriesAllowed      = 6
	busyRetriesAllowed  = 9
	emptyRetriesAllowed = 3
	shrinksAllowed      = 4

	firstBackoff   = 250 * time.Millisecond
	longestBackoff = 30 * time.Second
	// longestRetryAfter is the longest that a provider can make a turn wait for one retry.
	longestRetryAfter = 5 * time.Minute
)

var errEmptyReply = &llm.Error{
	Action: llm.Retry, Message: "the reply held no text and no tool call",
	Remedy: "Try again, or choose another model.",
}

// ask gets the model's next message into the conversation, retrying and shrinking as needed.
func (r *run) ask(ctx context.Context) error {
	req := llm.Request{System: r.opening.System}
	for _, tool := range r.Tools {
		req.Tools = append(req.Tools, tool.Tool)
	}
	for retries, shrinks := 0, 0; ; {
		req.Messages = r.messages
		_, err := r.complete(ctx, req, true)
		failure, ok := errors.AsType[*llm.Error](err)
		if !ok {
			return err
		}
		switch {
		case failure.Action == llm.Shrink:
			shrinks++
			err = r.shrink(ctx, failure, shrinks)
		case failure.Action == llm.Retry && retries < retriesFor(failure) && failure.RetryAfter <= longestRetryAfter:
			err = r.backOff(ctx, failure, retries)
			retries++
		default:
			return r.problem(failure, retries+1)
		}
		if err != nil {
			return err
		}
		if err := r.withinLimits(); err != nil {
			return err
		}
	}
}

// complete makes one model call and records what it cost. A step's reply joins
// the conversation. Any failure of the model's is returned as an *llm.Error.
func (r *run) complete(ctx context.Context, req llm.Request, step bool) (llm.Message, error) {
	var resp llm.Response
	err := r.Budget.timed(ctx, func(ctx context.Context) (err error) {
		resp, err = r.Model.Complete(ctx, req)
		if _, sorted := errors.AsType[*llm.Error](err); err != nil && !sorted {
			return &llm.Error{Message: err.Error()}
		}
		return err
	})
	if err != nil && resp.Usage.Tokens() == 0 {
		return llm.Message{}, err
	}
	m := resp.Message
	m.Role = llm.RoleAssistant
	if err == nil && len(m.Calls) == 0 && strings.TrimSpace(m.Text) == "" {
		err = errEmptyReply
	}
	bill := &charge{ID: rand.Text(), Usage: r.Budget.price(r.Model.ID(), req, resp), Step: step && r.Actor != Grader}
	rec := record{Charge: bill}
	if step {
		r.steps++
		if err == nil {
			rec.Message, rec.Truncated = &m, resp.Truncated
		}
	}
	err = cmp.Or(r.record(ctx, rec), err)
	r.Emit.Emit(task.Event{Kind: task.EventModel, Actor: r.Actor, Text: m.Text, Usage: bill.Usage})
	return m, err
}

func retriesFor(failure *llm.Error) int {
	switch {
	case errors.Is(failure, errEmptyReply):
		return emptyRetriesAllowed
	case failure.Busy():
		return busyRetriesAllowed
	default:
		return retriesAllowed
	}
}

// backoff is the wait before a retry. Jitter keeps turns that failed together from returning together.
func backoff(failure *llm.Error, retries int) time.Duration {
	if failure.RetryAfter > 0 {
		return failure.RetryAfter + mathrand.N(failure.RetryAfter/5+1)
	}
	most := min(firstBackoff<<retries, longestBackoff)
	return most/2 + mathrand.N(most/2)
}

func (r *run) backOff(ctx context.Context, failure *llm.Error, retries int) error {
	wait := backoff(failure, retries)
	r.note("The model call failed (%v). Trying again in %s.", failure, wait.Round(time.Millisecond))
	return r.Budget.timed(ctx, func(ctx context.Context) error {
		select {
		case <-time.After(wait):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

func (r *run) problem(failure *llm.Error, tries int) *task.Problem {
	reason := fmt.Sprintf("The call to the model %s failed", r.Model.ID())
	if tries > 1 {
		reason += fmt.Sprintf(" %d times", tries)
	}
	reason += ": " + strings.TrimRight(failure.Error(), ".") + "."
	if failure.RetryAfter > longestRetryAfter {
		reason += fmt.Sprintf(" The provider asks for a wait of %s.", failure.RetryAfter.Round(time.Second))
	}
	return &task.Problem{Reason: reason, Remedy: cmp.Or(failure.Remedy, "Try again once the provider has recovered.")}
}
