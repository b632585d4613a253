package worker

import (
	"cmp"
	"context"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/publish"
)

// commit makes and stores the commit, unless the change must not be pushed.
func (t *turn) commit(ctx context.Context, work publish.Work) error {
	if err := t.openMirror(ctx); err != nil {
		return err
	}
	if t.Progress.Commit != "" && t.Mirror.Has(ctx, t.Progress.Commit) {
		return nil
	}
	b := t.brief
	if err := t.restore(ctx, t.ID, b, t.Result.Tree); err != nil {
		return err
	}
	if t.Progress.Signed {
		return nil
	}
	headTree, err := t.Mirror.Tree(ctx, b.Head)
	if err != nil {
		return err
	}
	if headTree == t.Result.Tree && t.opensPull() {
		return ended{task.NoChange, task.Problem{Reason: "The edits were all undone, so there is nothing to publish."}}
	}
	if headTree == t.Result.Tree && !b.Merging {
		// The head was only proven or graded again.
		t.Progress.Commit, t.Progress.Pushed = b.Head, true
		return t.settle(ctx)
	}
	if held, err := t.holdBack(ctx); err != nil || held {
		return err
	}

	parents := []string{b.Head}
	if b.Merging {
		parents = append(parents, b.Base)
	}
	t.Progress.Dated = cmp.Or(t.Progress.Dated, t.Progress.Ended)
	author, err := t.author(ctx)
	if err != nil {
		return err
	}
	if t.Progress.Commit, err = t.Commit(ctx, work, author, t.Progress.Dated, parents...); err != nil {
		return err
	}
	return t.save(ctx)
}

// author is the App's account. Without its id, GitHub still links the commit, by the login.
// A passing fault must not decide that, or another machine would make another commit of the same work.
func (t *turn) author(ctx context.Context) (git.Identity, error) {
	if known := t.bot.Load(); known != nil {
		return t.Identity(*known), nil
	}
	user, err := t.GitHub.User(ctx, t.Self)
	if refusedForGood(err) {
		return t.Identity(github.User{Login: t.Self}), nil
	}
	if err != nil {
		return git.Identity{}, err
	}
	t.bot.Store(&user)
	return t.Identity(user), nil
}
