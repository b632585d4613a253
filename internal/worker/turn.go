package worker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/store"
)

// turn is a stored turn in the hands of the worker that holds its lease.
type turn struct {
	*Worker
	*repository
	store.Turn
	lease   *store.Lease
	run     store.Run
	earlier history
	// requests are those that had joined the turn when it was last read.
	requests []store.Request
	// brief is nil until the turn has read what there is to do.
	brief      *brief
	progress   *progress
	timeline   *timeline
	phase      string
	phaseBegan time.Time
	// unlisted are the requests whose comments GitHub does not list yet, and reported the
	// failures and feedback that the turn has told people it leaves alone.
	unlisted []store.Request
	reported []string
	// doing is the phase as the status comment words it, and outage is set while the model's provider is waited for.
	doing  string
	outage bool
	// mergeExamined is set once a merge that was sent back has been found worth more attempts.
	mergeExamined bool
	// opened is the pull request, if it is this turn that opened it.
	opened github.Pull
	// discarding removes the workspace, which can take seconds, while the result is published.
	discarding sync.WaitGroup
	// charging records what a model call cost while its tools run.
	charging sync.WaitGroup
}

func (w *Worker) takeTurn(ctx context.Context, lease *store.Lease) (time.Duration, error) {
	return w.withTurn(ctx, lease, func(ctx context.Context, t *turn) error { return t.advance(ctx) })
}

// withTurn reads the leased turn, hands it to use, and returns how long it has to wait, if it has to.
func (w *Worker) withTurn(ctx context.Context, lease *store.Lease, use func(context.Context, *turn) error) (time.Duration, error) {
	t := &turn{Worker: w, lease: lease}
	if err := t.load(ctx); err != nil {
		return 0, fmt.Errorf("reading the turn: %w", err)
	}
	ctx = zerolog.Ctx(ctx).With().Str("run", t.run.ID).Str("turn", t.ID).Str("repository", t.run.Repo.FullName()).
		Logger().WithContext(ctx)
	// A worker that wakes from a pause must find out that the turn has moved on before it sends anything.
	ctx = github.Guarded(ctx, lease.Check)
	var err error
	if t.repository, err = w.repository(ctx, t.run.Repo, lease); err != nil {
		return outageWait, err
	}
	defer t.close()
	defer t.discarding.Wait()
	defer t.stopProgress()
	t.timeline = newTimeline(ctx, lease, t.run.ID)
	defer t.timeline.flush()

	err = use(ctx, t)
	if later := (postponed{}); errors.As(err, &later) {
		return later.wait, t.save(ctx)
	}
	return 0, err
}

func (t *turn) load(ctx context.Context) (err error) {
	if t.Turn, err = t.Store.Turn(ctx, t.lease.ID); err != nil {
		return err
	}
	if t.run, err = t.Store.Run(ctx, t.RunID); err != nil {
		return err
	}
	if t.earlier, err = t.Store.FinishedTurns(ctx, t.RunID); err != nil {
		return err
	}
	if t.brief, err = t.briefOf(ctx, t.ID); err != nil {
		return err
	}
	if t.brief != nil && t.brief.Superseded {
		t.brief = nil
	}
	return t.readRequests(ctx)
}

func (t *turn) readRequests(ctx context.Context) (err error) {
	t.requests, err = t.Store.TurnRequests(ctx, t.ID, 0)
	return err
}

func (t *turn) briefOf(ctx context.Context, turnID string) (b *brief, err error) {
	data, err := t.Store.Brief(ctx, turnID)
	if err != nil || len(data) == 0 {
		return nil, err
	}
	err = json.Unmarshal(data, &b)
	return b, err
}

func (t *turn) save(ctx context.Context) error { return t.lease.SaveTurn(ctx, t.Turn) }

// advance takes the turn from wherever it is to its end: to a result, then to GitHub, then to people.
func (t *turn) advance(ctx context.Context) error {
	for !t.Progress.Settled {
		step := t.deliver
		switch {
		case t.lease.Crashes >= maxCrashes:
			step = t.abandon
		case t.Result == nil:
			step = t.work
		}
		err := step(ctx)
		if over := (ended{}); errors.As(err, &over) {
			err = t.conclude(ctx, over.outcome, over.why)
		}
		switch {
		case err == nil:
			continue
		case errors.Is(err, errNothingToDo):
			return t.finish(ctx, nil)
		case errors.As(err, &postponed{}), errors.As(err, &store.Error{}), ctx.Err() != nil:
			return err
		}
		zerolog.Ctx(ctx).Warn().Err(err).Msg("a step of the turn failed")
		if wait := t.patience(ctx, err); wait > 0 {
			return postponed{wait}
		}
		if err := t.fail(ctx, explain(err)); err != nil {
			return err
		}
	}
	return t.tell(ctx)
}

var crashedTooOften = &task.Problem{ //nolint:errname // it is a finding to show, never compared
	Reason: fmt.Sprintf("The server went down %d times during this turn, so it was not started again.", maxCrashes),
	Remedy: "Ask the server's operator to look at its log and its memory.",
}

// fail ends the turn. Work that was ready to publish is held, so that it need not be paid for again.
func (t *turn) fail(ctx context.Context, problem *task.Problem) error {
	if t.Result != nil && t.Result.Outcome.Publishes() && t.Result.Tree != "" {
		t.hold()
	}
	return t.conclude(ctx, task.Failed, *problem)
}

func (t *turn) hold() {
	held := *t.Result
	t.Progress.Held = &held
}

// conclude gives the turn an outcome that publishes nothing, in place of any that it had.
func (t *turn) conclude(ctx context.Context, outcome task.Outcome, why task.Problem) error {
	if t.Result == nil {
		t.Result = &task.Result{Usage: t.Progress.Spent}
	}
	if _, stopped := t.stopRequest(); t.brief == nil && !stopped {
		t.consume(t.requests...)
	}
	t.Result.Outcome, t.Result.Reason, t.Result.Remedy, t.Result.Log = outcome, why.Reason, why.Remedy, why.Log
	t.Progress.Ended = time.Now()
	return t.settle(ctx)
}

func (t *turn) settle(ctx context.Context) error {
	t.Progress.Settled, t.Progress.Faults = true, 0
	return t.save(ctx)
}

// consume marks requests as dealt with. Those that are left when the turn ends start the next one.
func (t *turn) consume(requests ...store.Request) {
	for _, r := range requests {
		if !slices.Contains(t.Progress.Consumed, r.Seq) {
			t.Progress.Consumed = append(t.Progress.Consumed, r.Seq)
		}
	}
}

// finish ends the turn in the store.
func (t *turn) finish(ctx context.Context, handled []string) error {
	result := cmp.Or(t.Result, t.earlier.last().Result)
	t.timeline.flush()
	t.discarding.Wait()
	return t.lease.FinishTurn(ctx, t.run.ID, store.Ending{
		State:    string(cmp.Or(result.Outcome, task.Cancelled)),
		Consumed: t.Progress.Consumed, Handled: append(handled, t.reported...), Quiet: t.Settings.Server.FeedbackQuiet,
		More: t.Progress.Continued,
	})
}
