package work

import (
	"cmp"
	"context"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/run"
)

// HasBegun reports whether the model has taken a step in this round, so that its journal may hold the only copy of some edits.
func (s *Stage) HasBegun(ctx context.Context) (bool, error) {
	if s.Turn.Stage != run.StageWork {
		return false, nil
	}
	steps, err := s.Lease.Journal(s.Turn.Work.Round).Load(ctx)
	return len(steps) > 0, err
}

// Salvage makes the edits of an interrupted turn its result, if it can, without asking the model.
func (s *Stage) Salvage(ctx context.Context) {
	begun, err := s.HasBegun(ctx)
	if begun {
		err = s.salvage(ctx)
	}
	if err != nil && ctx.Err() == nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("saving the edits of an interrupted turn")
	}
}

func (s *Stage) salvage(ctx context.Context) error {
	if err := s.prepare(ctx); err != nil {
		return err
	}
	result, err := s.recoverEdits(ctx)
	if err != nil {
		return err
	}
	return s.record(ctx, result, nil)
}

// recoverEdits resumes the engine only until it has its files again, and returns them as a result.
func (s *Stage) recoverEdits(ctx context.Context) (task.Result, error) {
	working, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	job := s.job(ctx, interrupt)
	job.Inbox = haltingInbox{interrupt}
	job.Observer = func(event task.Event) {
		if event.Kind == task.EventTool || event.Kind == task.EventPhase && event.Text == task.PhaseProof {
			interrupt(errInterrupted)
		}
	}
	result, err := s.Workspaces.Engine.Run(working, job)
	return result, cmp.Or(err, ctx.Err())
}

// haltingInbox ends the work where the model would be asked.
type haltingInbox struct{ interrupt context.CancelCauseFunc }

func (in haltingInbox) Since(context.Context, int) ([]task.Comment, error) {
	in.interrupt(errInterrupted)
	return nil, context.Canceled
}
