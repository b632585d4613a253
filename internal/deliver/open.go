package deliver

import (
	"context"
	"errors"

	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/run"
)

// Open is run.StageOpen.
type Open struct {
	Change
	// Delayed is set when the branch has waited for its pull request, so that the base has to be read again.
	Delayed bool
	// AsRequester is set when the requester has chosen to open pull requests in their own name.
	AsRequester bool
	// Opened hears of the pull request before the run is stored with its number.
	Opened func(context.Context, github.Pull) error
}

// Run opens the pull request for the branch that was pushed.
func (s Open) Run(ctx context.Context) (next run.Next, err error) {
	t, b := s.Turn, s.Turn.Brief
	if !t.NeedsPull() {
		return run.To(run.StageReport), nil
	}
	if s.Delayed {
		if next, err := s.recheckBase(ctx); err != nil || next.Decided() {
			return next, err
		}
	}
	t.Delivery.Opened = true
	if err := s.SaveTurn(ctx, t.Turn); err != nil {
		return next, err
	}
	pull, err := s.Repo.Open(ctx, s.Work, t.Delivery.Commit, t.Run.Branch)
	if errors.Is(err, github.ErrInvalidBase) && b.BaseBranch == b.DefaultBranch {
		// The default branch may have been renamed meanwhile.
		if repo, getErr := s.Repo.GitHub.Get(ctx); getErr == nil && repo.DefaultBranch != b.BaseBranch {
			s.Work.BaseBranch = repo.DefaultBranch
			pull, err = s.Repo.Open(ctx, s.Work, t.Delivery.Commit, t.Run.Branch)
		}
	}
	if err != nil {
		return next, err
	}
	if s.AsRequester && pull.User.ID != b.Requester.ID {
		t.Result.Notes = append(t.Result.Notes, "The App opened the pull request, since GitHub no longer accepts the sign-in of "+
			markup.Code(b.Requester.Login)+". Signing in to the dashboard again puts that right for the next one.")
	}
	if err := s.Opened(ctx, pull); err != nil {
		return next, err
	}
	t.Run.Pull, t.Run.BaseBranch = pull.Number, s.Work.BaseBranch
	return run.To(run.StageReport), s.SaveRun(ctx, t.Run)
}

// recheckBase replays a change whose base has been rewritten since the push, unless its pull request exists already.
func (s Open) recheckBase(ctx context.Context) (next run.Next, err error) {
	base, err := s.ReadBase(ctx)
	if err != nil || base.Intact {
		return next, err
	}
	if pull, found, err := s.Repo.GitHub.FindPull(ctx, s.Turn.Run.Branch); err != nil || found && pull.IsOpen() {
		return next, err
	}
	return s.Replay(ctx, base)
}
