package worker

import (
	"context"
	"errors"

	accounts "github.com/agentfix/agentfix/internal/account"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/store"
)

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
