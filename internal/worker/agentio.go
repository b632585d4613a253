package worker

import (
	"context"
	"sync/atomic"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/store"
)

// The agent reaches the store through a journal and an inbox. It would take a fault
// of either for the end of the turn, so they interrupt it instead, to be resumed.

type journal struct {
	stored    task.Journal
	interrupt context.CancelCauseFunc
}

func (j journal) Load(ctx context.Context) ([]task.Entry, error) {
	entries, err := j.stored.Load(ctx)
	return entries, interruptOn(ctx, j.interrupt, err)
}

func (j journal) Append(ctx context.Context, entries ...task.Entry) error {
	return interruptOn(ctx, j.interrupt, j.stored.Append(ctx, entries...))
}

func interruptOn(ctx context.Context, interrupt context.CancelCauseFunc, err error) error {
	if err != nil && ctx.Err() == nil {
		interrupt(err)
	}
	return err
}

// inbox hands the model the instructions that came after its brief.
type inbox struct {
	turn      *turn
	interrupt context.CancelCauseFunc
	// given is what the model has been handed.
	given []store.Request
	// proven is set once the change has been through a proof, so that a further step means it was sent back.
	proven atomic.Bool
}

func (in *inbox) Since(ctx context.Context, seen int) ([]task.Comment, error) {
	if b := in.turn.brief; in.proven.Load() && !in.turn.mergeExamined && (b.Merging || b.Replaces != nil) {
		in.interrupt(errMergeSentBack)
		return nil, ctx.Err()
	}
	requests, err := in.turn.Store.TurnRequests(ctx, in.turn.ID, in.turn.brief.Seen)
	if err != nil {
		return nil, interruptOn(ctx, in.interrupt, err)
	}
	var messages []task.Comment
	in.given = nil
	for _, r := range requests {
		if r.Intent == store.Stop {
			break
		}
		// A merge cannot be steered into, so that request makes the next turn.
		if text := r.Instructions(); r.Intent == store.Ask && text != "" && (r.Command == nil || !r.Command.Merge || in.turn.brief.Merging) {
			in.given = append(in.given, r)
			messages = append(messages, task.Comment{Author: r.Sender.Login, Body: text, Maintainer: true})
		}
	}
	return messages[min(seen, len(messages)):], nil
}
