package runs

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/agentfix/agentfix/internal/command"
	"github.com/agentfix/agentfix/internal/run"
	"github.com/agentfix/agentfix/internal/store"
)

// FollowUp is more to do on a run. With no Message, it is a retry.
type FollowUp struct {
	// Message steers the turn under way, answers the run's question, or starts a turn.
	Message string
	// Stacked starts a new run instead, whose pull request is based on this run's branch.
	Stacked bool
	// Publish is a retry that is refused unless finished work is held.
	Publish bool `json:",omitempty"`
	// Turn is the latest that the sender has seen, if they say. A retry then approves nothing newer.
	Turn string `json:",omitempty"`
}

var errMovedOn = refuse(http.StatusConflict, "turn", "The run has moved on, or holds nothing to publish. Look at it again.")

// approves names the turn whose held work the follow-up publishes, if any.
func (f FollowUp) approves(held *Held) (turn string, err error) {
	switch {
	case f.Message != "", held == nil && !f.Publish:
		return "", nil
	case held == nil, f.Turn != "" && f.Turn != held.Turn:
		return "", errMovedOn
	default:
		return held.Turn, nil
	}
}

// FollowUp stores one, and returns the id of the run that will deal with it.
func (s *Service) FollowUp(ctx context.Context, v store.Viewer, key, id string, f FollowUp) (string, error) {
	summary, err := s.summary(ctx, v, id)
	if err != nil {
		return "", err
	}
	if err := checkText("message", f.Message); err != nil {
		return "", err
	}
	asked := struct {
		Run string
		FollowUp
	}{id, f}
	ids, err := s.once(ctx, v, key, asked, func() ([]submission, error) {
		if err := s.mayAsk(ctx, v, summary.Repo, ""); err != nil {
			return nil, err
		}
		next := submission{run: summary.Run, request: run.Request{
			Intent: run.Ask, Repo: summary.Repo, Sender: v.User,
			Command: &command.Command{Name: command.Fix, Instructions: strings.TrimSpace(f.Message)},
		}}
		switch {
		case (Pull{State: summary.PullState}).Ended():
			return nil, refuse(http.StatusConflict, "", "The pull request is %s. Start a new run instead.", summary.PullState)
		case f.Stacked && summary.Pull == 0:
			return nil, refuse(http.StatusConflict, "stacked", "Nothing can be stacked on this run until it has a pull request.")
		case f.Stacked:
			next.run, next.request.Command.Base = run.Run{}, summary.Branch
		}
		turns, _, err := s.db.ShownTurns(ctx, id)
		if err != nil {
			return nil, err
		}
		next.request.Approves, err = f.approves(heldBy(turns))
		return []submission{next}, err
	})
	if err != nil {
		return "", err
	}
	return ids[0], nil
}

// Stop cancels the turn that is queued or under way, or withdraws the run's question.
func (s *Service) Stop(ctx context.Context, v store.Viewer, id string) error {
	summary, err := s.summary(ctx, v, id)
	if err != nil {
		return err
	}
	if writes, err := s.canWriteNow(ctx, v, summary.Repo); err != nil || !writes {
		return cmp.Or(err, needsWriteAccess(summary.Repo))
	}
	active, activeErr := s.db.HasActiveTurn(ctx, id)
	whole, err := s.db.Run(ctx, id)
	if err := errors.Join(activeErr, err); err != nil {
		return err
	}
	if !active && !isActive(summary.State) && !whole.AwaitsAnswer() {
		return refuse(http.StatusConflict, "", "There is nothing to stop: the run has ended as %s.", summary.State)
	}
	_, err = s.intake.Submit(ctx, run.Request{Intent: run.Stop, Repo: summary.Repo, Sender: v.User}, summary.Run)
	return err
}
