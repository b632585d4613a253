package brief

import (
	"context"
	"slices"
	"time"

	"github.com/rs/zerolog"
	"github.com/samber/lo"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/repository"
	"github.com/agentfix/agentfix/internal/run"
)

// Stage is run.StageBrief.
type Stage struct {
	Branches
	Connector *repository.Connector
	SaveRun   func(context.Context, run.Run) error
	// Announce shows that the turn is at work, unless it has to wait.
	Announce func(context.Context) (run.Next, error)
}

// Run reads the brief. A turn that nobody asked for shows itself only once it has found something to do.
func (s Stage) Run(ctx context.Context) (run.Next, error) {
	t := s.Turn
	asks, err := s.asks(ctx)
	if err != nil {
		return run.Next{}, err
	}
	expected := asks.Any() || t.Status.Page != 0
	if !expected && t.Run.Pull == 0 {
		t.Consume(t.Requests...)
		return run.To(run.StageDone), nil
	}
	if expected {
		t.Scope.Asked = asks.Instructions
		if next, err := s.Announce(ctx); err != nil || next.Decided() {
			return next, err
		}
	}

	r := &reader{Branches: s.Branches, connector: s.Connector, asks: asks}
	next, err := r.read(ctx)
	switch {
	case err != nil, next.Wait > 0:
		return next, err
	case next.Decided() && !expected:
		t.Consume(t.Requests...)
		return run.To(run.StageDone), s.SaveRun(ctx, t.Run)
	case next.Stage == run.StageDone:
		return run.End(task.NoChange, task.Problem{Reason: "Nothing was left to do."}), nil
	case next.Decided():
		return next, nil
	case !expected:
		if next, err := s.Announce(ctx); err != nil || next.Decided() {
			return next, err
		}
	}
	return s.begin(ctx, r)
}

// asks is what people want of the turn. A bare request after turns that were stopped or failed asks again for what those were asked.
func (s Stage) asks(ctx context.Context) (run.Asks, error) {
	asks := s.Turn.Asks()
	asks.PlanOnly = s.Turn.Earlier.PlanOnly(asks)
	if s.Turn.Scope.PlanOnly = asks.PlanOnly; !asks.IsBare() {
		return asks, nil
	}
	var unmet []run.Request
	for _, turn := range slices.Backward(s.Turn.Earlier) {
		if outcome := turn.Result.Outcome; outcome != task.Cancelled && outcome != task.Failed || turn.HoldsWork() {
			break
		}
		requests, err := s.Store.TurnRequests(ctx, turn.ID, 0)
		if err != nil {
			return asks, err
		}
		asked := run.AsksIn(requests...)
		if unmet = append(asked.Requests, unmet...); asked.Any() && !run.AsksIn(asked.Requests[0]).IsBare() {
			break // it was no retry itself
		}
	}
	again := run.AsksIn(unmet...)
	asks.Instructions, asks.Merge = again.Instructions, again.Merge
	return asks, nil
}

// begin gives the turn the brief that was read, on top of what earlier turns left unpublished.
func (s Stage) begin(ctx context.Context, r *reader) (run.Next, error) {
	t := s.Turn
	t.Scope.Asked = r.brief.Describe()
	t.Consume(lo.Reject(t.Requests, func(request run.Request, _ int) bool { return slices.Contains(r.unlisted, request.Seq) })...)
	b, err := takeover{s.Branches, r.asks}.start(ctx, r.brief)
	if err != nil {
		return run.Next{}, err
	}
	if t.Brief, t.Run.Asked = b, (time.Time{}); t.Run.Pull == 0 && r.asks.Base != "" {
		t.Run.BaseBranch = b.BaseBranch
	}
	if err := s.SaveRun(ctx, t.Run); err != nil {
		return run.Next{}, err
	}
	zerolog.Ctx(ctx).Info().Str("base", b.BaseBranch).Str("head", b.Head).Int("feedback", len(b.Points)).Msg("turn started")
	if t.Result != nil {
		return run.To(run.StageCommit), t.Checkpoint(ctx, s.Repo.Mirror)
	}
	return run.To(run.StageWork), t.Checkpoint(ctx, s.Repo.Mirror)
}
