package worker

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/store"
)

// wish is what people have asked of a turn, all taken together.
type wish struct {
	asks            []store.Request
	instructions    string
	base, workflow  string
	planOnly, merge bool
	rubric          []string
	maxIterations   int
	// commanded is set when one of them is a command or the label, and not just an answer.
	commanded bool
}

func wishOf(requests []store.Request) (w wish) {
	var texts []string
	for _, r := range requests {
		if r.Intent != store.Ask {
			continue
		}
		w.asks = append(w.asks, r)
		if text := r.Instructions(); text != "" {
			texts = append(texts, text)
		}
		w.commanded = w.commanded || isCommand(r)
		w.rubric, w.maxIterations = append(w.rubric, r.Rubric...), cmp.Or(r.MaxIterations, w.maxIterations)
		if c := r.Command; c != nil {
			w.base, w.workflow, w.planOnly = cmp.Or(c.Base, w.base), cmp.Or(c.Workflow, w.workflow), w.planOnly || c.Plan
			w.merge = w.merge || c.Merge
		}
	}
	w.instructions = strings.Join(texts, "\n\n")
	return w
}

// isCommand tells an order from a plain answer.
func isCommand(r store.Request) bool { return r.Command != nil || r.Trigger != store.Comment }

// bare reports whether it says no more than "go".
func (w wish) bare() bool {
	return len(w.asks) > 0 && w.instructions == "" && w.base == "" && w.workflow == "" && !w.planOnly && !w.merge && len(w.rubric) == 0
}

// wish leaves out a bare request that came while the previous turn was at work, since that turn did what it asks.
func (t *turn) wish() wish {
	last := t.earlier.last()
	return wishOf(slices.DeleteFunc(slices.Clone(t.requests), func(r store.Request) bool {
		return wishOf([]store.Request{r}).bare() && r.Received.Before(last.Progress.Ended) && last.Result.Outcome != task.Cancelled
	}))
}

// unmetWish is what was asked of the latest turns, if they were stopped or failed. A retry asks for it again.
func (t *turn) unmetWish(ctx context.Context) (wish, error) {
	var unmet []store.Request
	for _, turn := range slices.Backward(t.earlier) {
		if outcome := turn.Result.Outcome; outcome != task.Cancelled && outcome != task.Failed || turn.Progress.Held != nil {
			break
		}
		requests, err := t.Store.TurnRequests(ctx, turn.ID, 0)
		if err != nil {
			return wish{}, err
		}
		asks := wishOf(requests).asks
		if unmet = append(asks, unmet...); len(asks) > 0 && !wishOf(asks[:1]).bare() {
			break // it was no retry itself
		}
	}
	return wishOf(unmet), nil
}

// stopRequest returns the newest stop that has something to stop.
// One that only came too late for the previous turn has not.
func (t *turn) stopRequest() (stop store.Request, found bool) {
	begun := len(t.requests) > 0 && t.requests[0].Seq > t.Seq
	for _, r := range t.requests {
		if r.Intent != store.Stop {
			begun = true
		} else if begun {
			stop, found = r, true
		}
	}
	return stop, found
}

// cancel ends the turn on a stop. What was asked after the stop starts the next turn.
func (t *turn) cancel(ctx context.Context, stop store.Request) error {
	before := slices.DeleteFunc(slices.Clone(t.requests), func(r store.Request) bool { return r.Seq > stop.Seq })
	unread := slices.DeleteFunc(slices.Clone(before), func(r store.Request) bool { return slices.Contains(t.Progress.Consumed, r.Seq) })
	t.Progress.Asked = t.Progress.AskedWith(unread)
	t.consume(before...)
	if stop.Trigger == store.Closed && t.Progress.Page == 0 && len(wishOf(before).asks) == 0 && (stop.OnPull || t.pullIsOver(ctx)) {
		return errNothingToDo
	}
	did := "asked to stop"
	switch {
	case aboutRepositories(stop):
		did = "took the repository away from agentfix"
	case stop.Trigger == store.Unlabeled:
		did = "removed the label"
	case stop.Trigger == store.Closed && stop.OnPull:
		did = "closed the pull request"
	case stop.Trigger == store.Closed:
		did = "closed the issue"
	}
	return t.conclude(ctx, task.Cancelled, task.Problem{Reason: cmp.Or(markup.Code(stop.Sender.Login), "The operator") + " " + did + "."})
}

// pullIsOver asks GitHub, since the issue that a merge closes may be reported before the merge.
func (t *turn) pullIsOver(ctx context.Context) bool {
	if t.run.Pull == 0 || t.run.PullClosed {
		return t.run.PullClosed
	}
	pull, err := t.GitHub.Pull(ctx, t.run.Pull)
	return err == nil && !pull.IsOpen()
}
