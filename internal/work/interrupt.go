package work

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/brief"
	"github.com/agentfix/agentfix/internal/run"
)

// watchEvery is how often a turn under way looks for a stop, which any process may have admitted.
const watchEvery = 100 * time.Millisecond

var errInterrupted = errors.New("a person has stopped or redirected the turn")

// watch returns a context that ends when a request interrupts the turn.
func watch(ctx context.Context, requests brief.Store, t *brief.Turn) (working context.Context, cancel context.CancelCauseFunc, stop func()) {
	working, cancel = context.WithCancelCause(ctx)
	current, base, seen := t.Brief.Task, t.Brief.BaseBranch, t.Brief.Seen
	if t.Run.Pull != 0 {
		base = ""
	}
	var watching sync.WaitGroup
	watching.Go(func() {
		for working.Err() == nil {
			// A failed read is made up for by the next.
			if newer, _ := requests.TurnRequests(working, t.ID, seen); run.Interrupts(newer, current, base) {
				cancel(errInterrupted)
			} else if len(newer) > 0 {
				seen = newer[len(newer)-1].Seq
			}
			select {
			case <-working.Done():
			case <-time.After(watchEvery):
			}
		}
	})
	return working, cancel, func() { cancel(nil); watching.Wait() }
}

// The engine reaches the store through a journal and an inbox. It would take a fault
// of either for the end of the turn, so they interrupt it instead, to be resumed.

func interruptOn(ctx context.Context, interrupt context.CancelCauseFunc, err error) error {
	if err != nil && ctx.Err() == nil {
		interrupt(err)
	}
	return err
}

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

// inbox hands the model the instructions that came after its brief.
type inbox struct {
	store     brief.Store
	turn      *brief.Turn
	interrupt context.CancelCauseFunc
	// given is what the model has been handed.
	given []run.Request
}

func (in *inbox) Since(ctx context.Context, seen int) ([]task.Comment, error) {
	requests, err := in.store.TurnRequests(ctx, in.turn.ID, in.turn.Brief.Seen)
	if err != nil {
		return nil, interruptOn(ctx, in.interrupt, err)
	}
	in.given = run.Steering(requests, in.turn.Brief.Merging)
	var messages []task.Comment
	for _, r := range in.given[min(seen, len(in.given)):] {
		messages = append(messages, task.Comment{Author: r.Sender.Login, Body: r.Instructions(), Maintainer: true})
	}
	return messages, nil
}
