package worker

import (
	"context"
	"errors"
	"time"

	accounts "github.com/agentfix/agentfix/internal/account"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/store"
)

// recheckPushed replays a change whose base was rewritten while its branch waited for a pull request.
func (t *turn) recheckPushed(ctx context.Context) error {
	base, err := t.readBase(ctx)
	if err != nil || base.intact {
		return err
	}
	if pull, found, err := t.GitHub.FindPull(ctx, t.run.Branch); err != nil || found && pull.IsOpen() {
		return err
	}
	return t.replay(ctx, base)
}

func (t *turn) open(ctx context.Context, work publish.Work) error {
	t.Progress.Opened = true
	if err := t.save(ctx); err != nil {
		return err
	}
	pull, err := t.openAsWished(ctx, work)
	if b := t.brief; errors.Is(err, github.ErrInvalidBase) && b.BaseBranch == b.DefaultBranch {
		// The default branch may have been renamed meanwhile.
		if repo, getErr := t.GitHub.Get(ctx); getErr == nil && repo.DefaultBranch != b.BaseBranch {
			work.BaseBranch = repo.DefaultBranch
			pull, err = t.openAsWished(ctx, work)
		}
	}
	if err != nil {
		return err
	}
	status := store.PullStatus{State: pull.State, Draft: pull.Draft, Merged: pull.Merged, UpdatedAt: pull.UpdatedAt}
	if err := t.lease.NoteOpened(ctx, t.run.ID, status, time.Since(t.Created)); err != nil {
		return err
	}
	if work.Replaces != nil {
		if err := t.lease.SetPullClosed(ctx, t.run.ID, false); err != nil {
			return err
		}
	}
	t.opened, t.run.Pull, t.run.BaseBranch = pull, pull.Number, work.BaseBranch
	return t.lease.SaveRun(ctx, t.run)
}

// openAsWished opens the pull request in its requester's name if they have chosen that, and else in the App's.
func (t *turn) openAsWished(ctx context.Context, work publish.Work) (github.Pull, error) {
	requester, err := t.Store.Account(ctx, work.Requester.ID)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return github.Pull{}, err
	}
	if requester.OpensPulls {
		theirs := t.Settings.GitHub
		theirs.Token, err = accounts.New(theirs, t.Store).Token(ctx, requester.ID)
		if err == nil {
			work.Author = github.NewTokenRepo(theirs, t.GitHub.Owner, t.GitHub.Name)
		} else if !errors.Is(err, github.ErrSignedOut) {
			return github.Pull{}, err
		}
	}
	pull, err := t.Open(ctx, work, t.Progress.Commit, t.run.Branch)
	if err == nil && requester.OpensPulls && pull.User.ID != requester.ID {
		t.Result.Notes = append(t.Result.Notes, "The App opened the pull request, since GitHub no longer accepts the sign-in of "+
			markup.Code(requester.Login)+". Signing in to the dashboard again puts that right for the next one.")
	}
	return pull, err
}
