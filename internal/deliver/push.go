package deliver

import (
	"context"
	"errors"

	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/run"
)

// Push is run.StagePush.
type Push struct{ Change }

// Run puts the commit on the pull request's branch, or on a new one.
func (s Push) Run(ctx context.Context) (next run.Next, err error) {
	t := s.Turn
	if err := s.Repo.OpenMirror(ctx); err != nil {
		return next, err
	}
	if !s.Repo.Mirror.Has(ctx, t.Delivery.Commit) {
		if !t.Delivery.Signed {
			return run.To(run.StageCommit), nil // it was made on another machine
		}
		if err := s.Restore(ctx, t.Result.Tree); err != nil {
			return next, err
		}
	}
	if t.Run.Pull == 0 {
		return s.toNewBranch(ctx)
	}
	switch landed, next, err := s.FollowPull(ctx); {
	case err != nil, next.Decided():
		return next, err
	case landed:
		t.Run.Head = t.Delivery.Commit
		return s.pushed(), s.SaveRun(ctx, t.Run)
	case t.Brief.Replaces != nil:
		return s.toNewBranch(ctx)
	default:
		return s.to(ctx, t.Run.Branch)
	}
}

func (s Push) toNewBranch(ctx context.Context) (next run.Next, err error) {
	b := s.Turn.Brief
	base, err := s.ReadBase(ctx)
	if err != nil {
		return next, err
	}
	if !base.Intact {
		return s.Replay(ctx, base)
	}
	next, err = s.to(ctx, s.Work.FreeBranch(base.Branches, s.Turn.Delivery.Commit))
	// GitHub also refuses a new branch that is merely behind the base in its workflow files.
	if publish.IsPush(err, git.Workflow) && b.Replays == 0 && base.Tip != b.Head {
		if next, err := s.Replay(ctx, base); err != nil || next.Decided() {
			return next, err
		}
	}
	return next, err
}

// to stores the branch and its head first, since events about them can arrive before the push returns.
func (s Push) to(ctx context.Context, branch string) (next run.Next, err error) {
	t := s.Turn
	previous := t.Run.Head
	t.Run.Branch, t.Run.Head = branch, t.Delivery.Commit
	if err := s.SaveRun(ctx, t.Run); err != nil {
		return next, err
	}
	if t.Delivery.Signed {
		err = s.Repo.PushSigned(ctx, s.Work, t.Delivery.Commit, branch)
	} else {
		err = s.Repo.Push(ctx, s.Work, t.Delivery.Commit, branch)
	}
	if err == nil {
		return s.pushed(), nil
	}
	// Where a rule demands signatures, GitHub signs a copy, though only for an App. The stage then
	// runs again: the copy has to be stored before any branch moves, and signing can take long.
	if publish.IsPush(err, git.Signature) && !t.Delivery.Signed && s.Repo.Self != "" {
		var signed string
		if signed, err = s.Repo.Sign(ctx, s.Work, t.Delivery.Commit); err == nil {
			t.Delivery.Commit, t.Delivery.Signed = signed, true
		}
	}
	t.Run.Head = previous
	return next, errors.Join(err, s.SaveRun(ctx, t.Run))
}

func (s Push) pushed() run.Next {
	if s.Turn.Delivery.Pushed = true; s.Turn.NeedsPull() {
		return run.To(run.StageOpen)
	}
	return run.To(run.StageReport)
}
