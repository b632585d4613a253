package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/store"
)

// begin reads and stores the brief. It may find that the turn has its result already.
func (t *turn) begin(ctx context.Context) error {
	w := t.wish()
	// An answer, or a retry after a failure, is still about the plan that was asked for.
	if last := t.earlier.last(); !w.commanded && last.Result.Outcome == task.Question || w.bare() && last.Result.Outcome == task.Failed {
		w.planOnly = last.Progress.PlanOnly && len(w.asks) > 0
	}
	t.Progress.PlanOnly = w.planOnly
	if w.bare() {
		unmet, err := t.unmetWish(ctx)
		if err != nil {
			return err
		}
		w.instructions, w.merge = unmet.instructions, unmet.merge
	}
	announced := len(w.asks) > 0 || t.Progress.Page != 0
	if !announced && t.run.Pull == 0 {
		t.consume(t.requests...)
		return errNothingToDo
	}
	if announced {
		t.Progress.Asked = w.instructions
		if err := t.announce(ctx); err != nil {
			return err
		}
	}

	b, err := t.readBrief(ctx, w)
	var over ended
	switch {
	case announced && errors.Is(err, errNothingToDo):
		return ended{task.NoChange, task.Problem{Reason: "Nothing was left to do."}}
	case !announced && (errors.Is(err, errNothingToDo) || errors.As(err, &over)):
		t.consume(t.requests...)
		return cmp.Or(t.lease.SaveRun(ctx, t.run), errNothingToDo)
	case err != nil:
		return err
	case !announced:
		if err := t.announce(ctx); err != nil {
			return err
		}
	}

	t.Progress.Asked, t.Progress.Faults = describe(b), 0
	t.consume(slices.DeleteFunc(slices.Clone(t.requests), func(r store.Request) bool {
		return slices.ContainsFunc(t.unlisted, func(u store.Request) bool { return u.Seq == r.Seq })
	})...)
	if b, err = t.buildOnKept(ctx, b, w); err != nil {
		return err
	}
	t.brief = b
	if t.run.Pull == 0 && w.base != "" {
		t.run.BaseBranch = b.BaseBranch
	}
	t.run.Asked = time.Time{}
	if err := t.lease.SaveRun(ctx, t.run); err != nil {
		return err
	}
	zerolog.Ctx(ctx).Info().Str("base", b.BaseBranch).Str("head", b.Head).Int("feedback", len(b.Points)).Msg("turn started")
	return t.checkpoint(ctx)
}

// announce shows that the turn is at work, unless the day's budget makes it wait.
func (t *turn) announce(ctx context.Context) error {
	if err := t.checkDailyCap(ctx); err != nil {
		return err
	}
	if err := t.owePage(ctx); err != nil {
		return err
	}
	t.showProgress(ctx, "Reading the request.")
	return t.lease.SetState(ctx, t.run.ID, publish.Working)
}

// describe is what later turns remember this one to have been asked.
func describe(b *brief) string {
	lines := []string{b.Task.Instructions}
	for _, point := range b.Points {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s said: %s %s", point.Author, markup.Head(point.Body, 400), point.Path)))
	}
	for _, check := range b.Task.FailedChecks {
		lines = append(lines, "Fix the failed check "+check.Name+".")
	}
	if b.Merging && len(b.Conflicts) > 0 {
		lines = append(lines, "Resolve the conflicts with the base branch.")
	} else if b.Merging {
		lines = append(lines, "Merge the base branch in.")
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
