package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/git"
)

// settleHistory decides what a pull request builds on: history that the base
// branch still has, and the checkout's own commits only with their owner's consent.
func (l *local) settleHistory(ctx context.Context, baseTip, defaultTip string, sure bool) (err error) {
	job := &l.job
	job.Base, err = l.mirror.MergeBase(ctx, job.Head, baseTip)
	unrelated := errors.Is(err, git.ErrUnrelated)
	if err != nil && !unrelated || job.Base == job.Head {
		return err
	}
	dropped, err := l.droppedHistory(ctx, baseTip)
	if err != nil {
		return err
	}
	onDefault, err := l.mirror.IsAncestor(ctx, job.Head, defaultTip)
	switch {
	case err != nil:
		return err
	case sure && dropped == job.Head:
		job.Base, job.Head = baseTip, baseTip
		l.note("The history of %s was rewritten since the checkout's last commit, so the work starts from its tip.", job.BaseBranch)
		return nil
	case sure && dropped != "":
		return &task.Problem{
			Reason: fmt.Sprintf("The history of %s was rewritten, and your commits build on some that it no longer has.", job.BaseBranch),
			Remedy: fmt.Sprintf("Fetch, and move them with git rebase --onto origin/%s %.12s. Or use --no-pr.", job.BaseBranch, dropped),
		}
	case unrelated:
		return &task.Problem{
			Reason: fmt.Sprintf("The checkout shares no history with the branch %s of %s.", job.BaseBranch, job.Task.Repository),
			Remedy: "Use a checkout of that repository, with all of its history.",
		}
	case onDefault:
		job.Base, job.Head = baseTip, baseTip
		l.note("The work starts from the tip of %s, so that the default branch's commits stay out of the pull request.", job.BaseBranch)
		return nil
	case !sure:
		return &task.Problem{
			Reason: fmt.Sprintf("The checkout has commits that %s lacks, and its origin is not that repository, so they may be private.", job.Task.Repository),
			Remedy: "Push them yourself, check out the base branch, or use --no-pr.",
		}
	default:
		return l.includeOwnCommits(ctx)
	}
}

// droppedHistory returns a commit of the checkout that the base branch once had and has no longer, if there is one.
func (l *local) droppedHistory(ctx context.Context, baseTip string) (string, error) {
	points, err := l.checkout.ForkPoints(ctx, l.job.Head, l.job.BaseBranch)
	if err != nil {
		return "", fmt.Errorf("reading what the checkout knows of %s: %w", l.job.BaseBranch, err)
	}
	for _, point := range points {
		if kept, err := l.mirror.IsAncestor(ctx, point, baseTip); !kept {
			return point, err
		}
	}
	return "", nil
}

func (l *local) includeOwnCommits(ctx context.Context) error {
	job := &l.job
	commits, err := l.mirror.Log(ctx, job.Base, job.Head)
	if err != nil {
		return err
	}
	var subjects []string
	for _, commit := range slices.Backward(commits) {
		subjects = append(subjects, fmt.Sprintf("%q", commit.Subject))
	}
	own := fmt.Sprintf("your commits that %s lacks: %s.", job.BaseBranch, some(subjects))
	reason := "The pull request would publish " + own
	if !l.PushCommits && (l.Confirm == nil || !l.Confirm(ctx, reason+" Push them?")) {
		return &task.Problem{Reason: reason, Remedy: "Allow that with --push-commits, check out a commit that is pushed, or use --no-pr."}
	}
	l.note("The pull request also holds %s", own)
	job.Task.PeoplesFiles, err = changedPaths(ctx, l.mirror, job.Base, job.Head)
	return err
}

// followRewrite reports whether the base branch has lost the job's base during
// the run. If so, the job becomes that of proving the change on the new tip.
func (l *local) followRewrite(ctx context.Context, result task.Result) (rewritten bool, err error) {
	job := &l.job
	tips, err := l.mirror.Fetch(ctx, l.publisher.Remote(), job.BaseBranch)
	if err != nil {
		return false, unreadable("The branch "+job.BaseBranch, err)
	}
	tip := tips[0]
	if kept, err := l.mirror.IsAncestor(ctx, job.Base, tip); kept || err != nil {
		return false, err
	}
	problem := &task.Problem{
		Reason: fmt.Sprintf("The history of %s was rewritten during the run, and ", job.BaseBranch),
		Remedy: "Nothing was pushed. Bring the checkout onto the new history.",
	}
	if job.Head != job.Base {
		problem.Reason += "your commits build on some that it no longer has."
		return false, problem
	}
	patch, err := l.mirror.Patch(ctx, job.Head, result.Tree)
	if err != nil {
		return false, err
	}
	moved, err := l.mirror.Reapply(ctx, job.Head, patch, tip)
	if err != nil {
		return false, err
	}
	if len(moved.Conflicts) > 0 {
		problem.Reason += "the change conflicts with it in " + some(moved.Conflicts) + "."
		return false, problem
	}
	job.Base, job.Head, job.Start, job.Unfinished, job.Conflicts = tip, tip, moved.Tree, true, nil
	job.Claim, job.Spent = &result.Claim, result.Usage
	l.note("The history of %s was rewritten during the run, so the change is moved to its tip and checked again.", job.BaseBranch)
	l.noteDropped(moved)
	return true, nil
}

func (l *local) noteDropped(moved git.Moved) {
	if len(moved.Dropped) > 0 {
		l.note("Left out, since these files or their content are gone from what the work builds on: %s.", some(moved.Dropped))
	}
}
