package worker

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/agent"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/store"
)

// watchEvery is how often a turn under way looks for a stop, which any process may have admitted.
const watchEvery = 100 * time.Millisecond

var (
	errInterrupted = errors.New("a person has stopped or redirected the turn")
	// errMergeSentBack pauses the agent, since no attempt can mend a proof that fails because the base has the fix.
	errMergeSentBack = errors.New("the proof of a merge has been sent back")
)

// work brings the turn to a result.
func (t *turn) work(ctx context.Context) error {
	if err := t.readRequests(ctx); err != nil {
		return err
	}
	if stop, stopped := t.stopRequest(); stopped {
		if err := t.salvage(ctx, stop); err != nil {
			return err
		}
		return t.cancel(ctx, stop)
	}
	if t.brief == nil {
		if err := t.begin(ctx); err != nil || t.Result != nil {
			return err
		}
	}
	if err := t.dropStaleMirror(ctx); err != nil {
		return err
	}
	if t.Progress.Waiting != "" {
		if err := t.lease.SetState(ctx, t.run.ID, publish.Working); err != nil {
			return err
		}
	}
	if err := t.restore(ctx, t.ID, t.brief, t.brief.Start); err != nil {
		return err
	}
	if err := t.claimWorkspace(ctx); err != nil {
		return err
	}

	working, interrupt, stopWatching := t.watch(ctx)
	steering := &inbox{turn: t, interrupt: interrupt}
	result, err := t.Agent.Run(working, t.job(ctx, journal{t.lease.Journal(t.Progress.Round), interrupt}, steering))
	cause := context.Cause(working)
	stopWatching()
	t.charging.Wait()
	if err != nil {
		return err
	}
	interrupted, paused := errors.Is(cause, errInterrupted), errors.Is(cause, errMergeSentBack)
	if cause != nil && !interrupted && !paused {
		// The server is stopping, the lease is lost or the database is away. The turn goes on from its journal.
		return cause
	}
	if interrupted && t.phase == task.PhaseSetup {
		// A resumed turn does not have its files yet.
		begun, err := t.roundHasBegun(ctx)
		if begun {
			result, err = t.reopen(ctx)
		}
		if err != nil {
			return err
		}
	}
	needless, err := t.baseHasTheFix(ctx, result)
	if err != nil || paused && !needless {
		t.mergeExamined = err == nil
		return err
	}
	if needless && !interrupted {
		why := nothingLeft(t.brief).why
		result = task.Result{Outcome: task.NoChange, Reason: why.Reason, Remedy: why.Remedy, Usage: result.Usage}
		t.brief.Unfinished = false
	}

	used := t.workspaceID()
	if err := t.readRequests(ctx); err != nil {
		return err
	}
	if _, stopped := t.stopRequest(); interrupted && !stopped {
		t.supersede(result)
	} else {
		t.record(result, steering.given)
	}
	// Until the result is stored, the workspace may hold the only copy of the change.
	if err := t.checkpoint(ctx); err != nil {
		return err
	}
	if t.brief.Superseded {
		t.brief = nil
	}
	t.discarding.Go(func() {
		if err := t.discardWorkspace(used); err != nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("removing the workspace")
		}
	})
	return nil
}

func (t *turn) job(ctx context.Context, steps task.Journal, steering *inbox) agent.Job {
	b := t.brief
	return agent.Job{
		ID: t.workspaceID(), Task: b.Task, Policy: b.Policy,
		Key: t.key, GitDir: t.Mirror.Dir, RemoteURL: t.GitHub.GitURL(), Token: t.GitHub.Token,
		BaseBranch: b.BaseBranch, Base: b.Base, Head: b.Head, Start: b.Start, Unfinished: b.Unfinished,
		Conflicts: b.Conflicts, Claim: b.Claim,
		Spent: t.Progress.Spent, Journal: steps, Inbox: steering,
		Observer: func(event task.Event) {
			if event.Kind == task.EventPhase && event.Text == task.PhaseProof {
				steering.proven.Store(true)
			}
			t.observe(ctx, event)
		},
		Screenshots: func(shots []task.Screenshot) {
			if err := t.lease.SaveScreenshots(ctx, shots); err != nil {
				zerolog.Ctx(ctx).Warn().Err(err).Msg("storing the screenshots")
			}
		},
	}
}

// supersede has the turn begin again with a new brief, from its edits so far.
func (t *turn) supersede(result task.Result) {
	b := t.brief
	if b.Superseded = true; result.Edits() != "" {
		b.Start, b.Unfinished = result.Edits(), true
	}
	t.Progress.Round, t.Progress.Spent, t.Progress.Consumed = t.Progress.Round+1, result.Usage, nil
}

// record takes the agent's result, and makes the steering that it was given part of the task.
func (t *turn) record(result task.Result, steering []store.Request) {
	b := t.brief
	if b.Claim != nil && len(b.Points) > 0 {
		// A model that was only asked to resolve a conflict need not repeat its answers.
		result.Replies = withReplies(result.Replies, b.Claim.Replies)
	}
	result.Notes, result.WithheldPatch = append(slices.Compact(b.Notes), result.Notes...), cmp.Or(result.WithheldPatch, b.Withheld)
	if b.Conflicting && !b.Merging {
		result.Notes = append(result.Notes, "The branch conflicts with "+markup.Code(b.BaseBranch)+". Comment `/fix --merge` to have it merged in.")
	}
	if len(steering) > 0 {
		t.consume(steering...)
		b.Task.Instructions += "\n\n" + wishOf(steering).instructions
		b.Seen, t.Progress.Asked, t.Progress.Automatic = steering[len(steering)-1].Seq, describe(b), false
	}
	t.Result, t.Progress.Ended, t.Progress.Faults = &result, time.Now(), 0
}

func (t *turn) observe(ctx context.Context, event task.Event) {
	if event.Kind == task.EventPhase {
		t.enterPhase(event.Text)
		t.doing, t.outage = doing(event), false
		t.showProgress(ctx, t.doing)
	}
	t.showOutage(event)
	if event.Kind == task.EventModel {
		t.Metrics.ModelCalled(event.Usage)
		t.charging.Go(func() { t.charge(ctx, event.Usage) })
	}
	event.Text = markup.Head(t.Redactor.Redact(event.Text), eventBytes)
	t.timeline.add(event)
	t.Observer.Emit(event)
}

func (t *turn) enterPhase(phase string) {
	if t.phase != "" {
		t.Metrics.PhaseEnded(t.phase, time.Since(t.phaseBegan))
	}
	t.phase, t.phaseBegan = phase, time.Now()
}

// watch returns a context that ends when a person stops the turn, or asks for
// something that steering cannot give: a plan, another base or another workflow.
func (t *turn) watch(ctx context.Context) (working context.Context, cancel context.CancelCauseFunc, stop func()) {
	working, cancel = context.WithCancelCause(ctx)
	b, first := t.brief, t.run.Pull == 0
	done := make(chan struct{})
	go func() {
		defer close(done)
		for seen := b.Seen; ; {
			// A failed read is made up for by the next.
			news, _ := t.Store.TurnRequests(working, t.ID, seen)
			w := wishOf(news)
			if slices.ContainsFunc(news, func(r store.Request) bool { return r.Intent == store.Stop }) ||
				w.planOnly && !b.Task.PlanOnly ||
				w.base != "" && w.base != b.BaseBranch && first ||
				w.workflow != "" && w.workflow != b.Task.Workflow {
				cancel(errInterrupted)
			}
			if len(news) > 0 {
				seen = news[len(news)-1].Seq
			}
			select {
			case <-working.Done():
				return
			case <-time.After(watchEvery):
			}
		}
	}()
	return working, cancel, func() { cancel(nil); <-done }
}
