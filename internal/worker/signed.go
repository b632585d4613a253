package worker

import (
	"context"

	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/publish"
)

// pushOrSign pushes the commit. Where a rule demands signatures, GitHub's signed copy takes its place, and
// is stored before any branch moves. Signing can take long, so the branches are read again before that is pushed.
func (t *turn) pushOrSign(ctx context.Context, work publish.Work, branch string) (pushed bool, err error) {
	if t.Progress.Signed {
		err = t.PushSigned(ctx, work, t.Progress.Commit, branch)
		return err == nil, err
	}
	if err = t.Push(ctx, work, t.Progress.Commit, branch); !publish.IsPush(err, git.Signature) {
		return err == nil, err
	}
	signed, err := t.Sign(ctx, work, t.Progress.Commit)
	if err != nil {
		return false, err
	}
	t.Progress.Commit, t.Progress.Signed = signed, true
	return false, t.save(ctx)
}
