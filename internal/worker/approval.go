package worker

import (
	"context"
	"slices"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/store"
)

// approved returns the change to the build that may be pushed: the one that the held turn showed,
// if the wish approves it, or else the one that was approved before.
func (t *turn) approved(ctx context.Context, w wish, held store.Turn, before string) (string, error) {
	if held.Progress.Shown == "" {
		return before, nil
	}
	shown, err := t.StatusWritten(ctx, held.ID, held.Progress.Page)
	if err != nil || !slices.ContainsFunc(w.asks, func(r store.Request) bool { return approves(r, held, shown) }) {
		return "", err
	}
	return held.Progress.Shown, nil
}

// approves reports whether a request is the approval of what a turn showed at a time, by GitHub's clock.
// When a comment arrived does not tell, since a delivery can be days late.
func approves(r store.Request, held store.Turn, shown time.Time) bool {
	switch {
	case r.Command == nil || !r.Command.IsPlain() || r.Command.Instructions != "":
		return false
	case r.Trigger == store.API:
		return r.Approves == held.ID
	default:
		return r.Received.After(held.Progress.Ended) && !r.At.Before(shown) && publish.FitsComments(held.Progress.Shown)
	}
}

// stillHeld returns the last turn's held work, if this result only talks about it.
func stillHeld(last store.Turn, result *task.Result) *task.Result {
	talks := result.Outcome == task.Question || result.Outcome == task.NoChange
	if !talks || last.Progress.Held == nil || last.Progress.Held.Tree != result.Tree {
		return nil
	}
	held := *last.Progress.Held
	held.Replies = withReplies(held.Replies, result.Replies)
	return &held
}

// withReplies adds those of more that answer something else.
func withReplies(replies, more []task.Reply) []task.Reply {
	replies = slices.Clone(replies)
	for _, reply := range more {
		if !slices.ContainsFunc(replies, func(r task.Reply) bool { return r.ID == reply.ID }) {
			replies = append(replies, reply)
		}
	}
	return replies
}
