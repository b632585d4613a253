package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/account"
	"github.com/agentfix/agentfix/internal/deliver"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/store"
)

// change describes the turn's result for the stages that publish it. It is zero until there is one.
func (r *runner) change(ctx context.Context) (c deliver.Change, err error) {
	t := r.turn
	if t.Result == nil {
		return c, nil
	}
	// A draft may be asked for at any time before the pull request opens, and afterwards for one turn.
	requests := t.Requests
	if t.Brief != nil && (t.NeedsPull() || t.Delivery.Opened) {
		requests, err = r.worker.Store.RunRequests(ctx, t.Run.ID)
	}
	return deliver.Change{
		Branches: r.branches, Work: deliver.Describe(t, r.comment.Link, requests),
		Replay: r.branches.Replay, SaveRun: r.lease.SaveRun, SaveTurn: r.lease.SaveTurn,
	}, err
}

func explainHold(paths []string) task.Problem {
	return task.Problem{Reason: fmt.Sprintf("The change is ready, and it alters how the project is built: %s. Pushing it would run that in this "+
		"repository's CI, and the issue comes from someone without write access, so please read that part first.", markup.CodeList(paths))}
}

// requester reports whether the turn's requester has chosen to open pull requests in their
// own name, and returns GitHub's API as that person, unless they are signed out.
func (r *runner) requester(ctx context.Context) (api *github.Repo, chosen bool, err error) {
	person, err := r.worker.Store.Account(ctx, r.turn.Brief.Requester.ID)
	if errors.Is(err, store.ErrNotFound) || err == nil && !person.OpensPulls {
		return nil, false, nil
	}
	theirs, repo := r.worker.Settings.GitHub, r.turn.Run.Repo
	if err == nil {
		theirs.Token, err = account.New(theirs, r.worker.Store).Token(ctx, person.ID)
	}
	if errors.Is(err, github.ErrSignedOut) {
		return nil, true, nil
	}
	return github.NewTokenRepo(theirs, repo.Owner, repo.Name), true, err
}

func (r *runner) noteOpened(ctx context.Context, pull github.Pull) error {
	t := r.turn
	r.opened = pull
	if err := r.lease.NoteOpened(ctx, t.Run.ID, store.StatusOf(pull), time.Since(t.Created)); err != nil || t.Brief.Replaces == nil {
		return err
	}
	return r.lease.SetPullClosed(ctx, t.Run.ID, false)
}
