package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/brief"
	"github.com/agentfix/agentfix/internal/deliver"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/report"
	"github.com/agentfix/agentfix/internal/repository"
	"github.com/agentfix/agentfix/internal/run"
	"github.com/agentfix/agentfix/internal/store"
	"github.com/agentfix/agentfix/internal/work"
)

// runner takes one turn through its stages, for as long as it holds the turn's lease.
type runner struct {
	worker   *Worker
	lease    *store.Lease
	turn     *brief.Turn
	branches brief.Branches
	comment  *report.Comment
	monitor  *work.Monitor
	work     *work.Stage

	// previous is the stage that this runner ran last, and opened is the pull request if it opened one.
	previous run.Stage
	opened   github.Pull
}

// step runs the turn's stage once.
func (r *runner) step(ctx context.Context) (next run.Next, err error) {
	t := r.turn
	if r.lease.Crashes >= run.MaxCrashes && !t.Stage.HasOutcome() {
		return r.abandon(ctx)
	}
	if t.Requests, err = r.worker.Store.TurnRequests(ctx, t.ID, 0); err != nil {
		return next, err
	}
	if stop, stopped := t.StopRequest(); stopped && t.Stage.CanStop() {
		return r.cancel(ctx, stop)
	}
	change, err := r.change(ctx)
	if err != nil {
		return next, err
	}
	if t.Stage.CanStop() && t.HasChange() {
		r.monitor.Publishing(ctx)
	}

	switch t.Stage {
	case run.StageBrief:
		return brief.Stage{Branches: r.branches, Connector: r.worker.connector, SaveRun: r.lease.SaveRun, Announce: r.announce}.Run(ctx)
	case run.StageWork:
		return r.work.Run(ctx)
	case run.StageCommit:
		return deliver.Commit{Change: change, ExplainHold: explainHold}.Run(ctx)
	case run.StagePush:
		return deliver.Push{Change: change}.Run(ctx)
	case run.StageOpen:
		open := deliver.Open{Change: change, Delayed: r.previous != run.StagePush, Opened: r.noteOpened}
		if open.Work.Author, open.AsRequester, err = r.requester(ctx); err != nil {
			return next, err
		}
		return open.Run(ctx)
	case run.StageReport:
		return (&report.Stage{Branches: r.branches, Comment: r.comment, Work: change.Work, DataDir: r.worker.Settings.DataDir, Opened: r.opened}).Run(ctx)
	default:
		return next, fmt.Errorf("the turn is in the unknown stage %q", t.Stage)
	}
}

// run takes the turn to its end, or returns how long it has to wait.
func (r *runner) run(ctx context.Context) (time.Duration, error) {
	for t := r.turn; ; {
		next, err := r.step(ctx)
		if err != nil {
			if t.Stage.HasOutcome() || errors.As(err, &store.Error{}) || ctx.Err() != nil {
				return 0, err // the queue brings the turn back as it was stored
			}
			zerolog.Ctx(ctx).Warn().Err(err).Str("stage", string(t.Stage)).Msg("a step of the turn failed")
			if next = run.Wait(t.Retry(r.branches.Repo.Diagnose(ctx, err), time.Now())); next.Wait == 0 {
				next = t.Fail(repository.Explain(err))
			}
		}
		if next.Stage == run.StageDone {
			return 0, r.finish(ctx)
		}
		r.previous = t.Stage
		t.Follow(next, time.Now())
		if err := r.save(ctx); err != nil || next.Wait > 0 {
			return next.Wait, err
		}
	}
}

func (r *runner) save(ctx context.Context) error {
	t := r.turn
	if t.Unsaved == nil {
		return r.lease.SaveTurn(ctx, t.Turn)
	}
	if err := r.lease.SaveBrief(ctx, t.Turn, t.Unsaved.Brief, t.Unsaved.Patch); err != nil {
		return err
	}
	t.Unsaved = nil
	r.work.Saved(ctx)
	return nil
}

// finish ends the turn in the store. One that found nothing to do leaves the run as the previous turn did.
func (r *runner) finish(ctx context.Context) error {
	t := r.turn
	r.monitor.Timeline.Flush()
	r.work.Wait()
	result := cmp.Or(t.Result, t.Earlier.Last().Result)
	err := r.lease.FinishTurn(ctx, t.Run.ID, store.Ending{
		State:    string(cmp.Or(result.Outcome, task.Cancelled)),
		Consumed: t.Scope.Consumed, Handled: t.Handled, More: t.Scope.Continued, Quiet: r.worker.Settings.Server.FeedbackQuiet,
	})
	if err == nil && t.Stage.HasOutcome() {
		zerolog.Ctx(ctx).Info().Str("outcome", string(result.Outcome)).Int("pull", t.Run.Pull).
			Int64("tokens", result.Usage.Tokens()).Float64("usd", result.Usage.CostUSD).Msg("turn ended")
		r.monitor.Ended(result.Outcome)
	}
	return err
}

// announce shows that the turn is at work, unless the day's budget makes it wait.
func (r *runner) announce(ctx context.Context) (next run.Next, err error) {
	switch wait, reason, err := r.monitor.Budget.Check(ctx); {
	case err != nil:
		return next, err
	case wait > 0:
		return run.Wait(wait), r.comment.ShowWaiting(ctx, reason)
	default:
		return next, r.comment.ShowStarted(ctx)
	}
}

// cancel ends a stopped turn. It keeps the edits, unless the App has lost the repository.
func (r *runner) cancel(ctx context.Context, stop run.Request) (run.Next, error) {
	if !stop.IsAboutInstallation() {
		r.work.Salvage(ctx)
	}
	current := r.turn.Run
	return r.turn.Cancel(stop, func() bool {
		if current.Pull == 0 || current.PullClosed {
			return current.PullClosed
		}
		// The issue that a merge closes may be reported before the merge.
		pull, err := r.branches.Repo.GitHub.Pull(ctx, current.Pull)
		return err == nil && !pull.IsOpen()
	}), ctx.Err()
}

// abandon ends a turn whose workers keep dying. It tries only once to keep the edits, since that may kill a worker too.
func (r *runner) abandon(ctx context.Context) (run.Next, error) {
	if r.lease.Crashes == run.MaxCrashes {
		r.work.Salvage(ctx)
	}
	return r.turn.Fail(task.Problem{
		Reason: fmt.Sprintf("The server went down %d times during this turn, so it was not started again.", run.MaxCrashes),
		Remedy: "Ask the server's operator to look at its log and its memory.",
	}), ctx.Err()
}

// updateQueued is for a turn that is borrowed from the queue, and so may not use a sandbox.
func (r *runner) updateQueued(ctx context.Context) (time.Duration, error) {
	t := r.turn
	if stop, stopped := t.StopRequest(); stopped && t.Result == nil {
		if begun, err := r.work.HasBegun(ctx); err != nil || begun && !stop.IsAboutInstallation() {
			return 0, err
		}
		return r.run(ctx)
	}
	if t.Started || !t.Asks().Any() {
		return 0, nil
	}
	return 0, r.comment.ShowWaiting(github.Optional(ctx), "Other work is ahead of this. It starts as soon as a worker is free.")
}
