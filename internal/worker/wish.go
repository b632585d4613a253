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
	asks           []store.Request
	instructions   string
	base, workflow string
	planOnly       bool
	rubric         []string
	maxIterations  int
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
		if text := instructions(r); text != "" {
			texts = append(texts, text)
		}
		w.commanded = w.commanded || isCommand(r)
		w.rubric, w.maxIterations = append(w.rubric, r.Rubric...), cmp.Or(r.MaxIterations, w.maxIterations)
		if c := r.Command; c != nil {
			w.base, w.workflow, w.planOnly = cmp.Or(c.Base, w.base), cmp.Or(c.Workflow, w.workflow), w.planOnly || c.Plan
		}
	}
	w.instructions = strings.Join(texts, "\n\n")
	return w
}

// isCommand tells an order from a plain answer.
func isCommand(r store.Request) bool { return r.Command != nil || r.Trigger != store.Comment }

// bare reports whether it says no more than "go".
func (w wish) bare() bool {
	return len(w.asks) > 0 && w.instructions == "" && w.base == "" && w.workflow == "" && !w.planOnly && len(w.rubric) == 0
}

func instructions(r store.Request) string {
	if r.Command != nil {
		return r.Command.Instructions
	}
	return strings.TrimSpace(markup.Visible(r.Body))
}

// wish leaves out a bare request that came while the previous turn was at work, since that turn did what it asks.
func (t *turn) wish() wish {
	last := t.earlier.last()
	return wishOf(slices.DeleteFunc(slices.Clone(t.requests), func(r store.Request) bool {
		return wishOf([]store.Request{r}).bare() && r.Received.Before(last.Progress.Ended) && last.Result.Outcome != task.Cancelled
	}))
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
