package worker

import (
	"context"

	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/publish"
)

// pushOrSign pushes the commit. Where a rule demands signatures, GitHub's signed copy
// takes its place, and is stored before any branch moves, so that a crash cannot lose track of it.
func (t *turn) pushOrSign(ctx context.Context, work publish.Work, branch string) error {
	if !t.Progress.Signed {
		err := t.Push(ctx, work, t.Progress.Commit, branch)
		if !publish.IsPush(err, git.Signature) {
			return err
		}
		signed, err := t.Sign(ctx, work, t.Progress.Commit)
		if err != nil {
			return err
		}
		t.Progress.Commit, t.Progress.Signed, t.run.Head = signed, true, signed
		if err := t.save(ctx); err != nil {
			return err
		}
		if err := t.lease.SaveRun(ctx, t.run); err != nil {
			return err
		}
	}
	return t.PushSigned(ctx, work, t.Progress.Commit, branch)
}
