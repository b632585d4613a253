package worker

import (
	"cmp"
	"context"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/store"
)

func (t *turn) roundHasBegun(ctx context.Context) (bool, error) {
	steps, err := t.lease.Journal(t.Progress.Round).Load(ctx)
	return len(steps) > 0, err
}

// hasEditsToSave reports whether a stop has found the turn between two workers, with edits that only its journal may hold.
func (t *turn) hasEditsToSave(ctx context.Context, stop store.Request) (bool, error) {
	if t.brief == nil || aboutRepositories(stop) {
		return false, nil
	}
	return t.roundHasBegun(ctx)
}

// abandon ends a turn whose workers keep dying. It tries only once to save the edits, since that may kill a worker too.
func (t *turn) abandon(ctx context.Context) error {
	if t.lease.Crashes == maxCrashes && t.Result == nil {
		if err := t.salvage(ctx, store.Request{}); err != nil {
			return err
		}
	}
	return crashedTooOften
}

// salvage stores the edits of such a turn, if it can. Stop is zero if nobody has stopped it.
func (t *turn) salvage(ctx context.Context, stop store.Request) error {
	begun, err := t.hasEditsToSave(ctx, stop)
	if begun {
		err = t.storeEdits(ctx)
	}
	if err != nil && ctx.Err() == nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("saving the edits of an interrupted turn")
	}
	return ctx.Err()
}

func (t *turn) storeEdits(ctx context.Context) error {
	if err := t.restore(ctx, t.ID, t.brief, t.brief.Start); err != nil {
		return err
	}
	if err := t.claimWorkspace(ctx); err != nil {
		return err
	}
	result, err := t.reopen(ctx)
	if err != nil {
		return err
	}
	t.record(result, nil)
	if err := t.checkpoint(ctx); err != nil {
		return err
	}
	return t.discardWorkspace(t.workspaceID())
}

// reopen resumes the agent only until it has its files again, and returns them as a result.
func (t *turn) reopen(ctx context.Context) (task.Result, error) {
	working, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	job := t.job(ctx, journal{t.lease.Journal(t.Progress.Round), interrupt}, nil)
	job.Inbox = haltingInbox{interrupt}
	job.Observer = func(event task.Event) {
		if event.Kind == task.EventTool || event.Kind == task.EventPhase && event.Text == task.PhaseProof {
			interrupt(errInterrupted)
		}
	}
	result, err := t.Agent.Run(working, job)
	return result, cmp.Or(err, ctx.Err())
}

// haltingInbox ends the work where the model would be asked.
type haltingInbox struct{ interrupt context.CancelCauseFunc }

func (in haltingInbox) Since(context.Context, int) ([]task.Comment, error) {
	in.interrupt(errInterrupted)
	return nil, context.Canceled
}
