package checkout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/engine"
	"github.com/agentfix/agentfix/internal/git"
)

// history compares a checkout's commits with those of the base branch.
type history struct {
	checkout git.Checkout
	mirror   *git.Repo
	notes    *notes
}

// chooseBase decides what a pull request builds on: history that the base
// branch still has, and the checkout's own commits only with their owner's consent.
// Sure says that the checkout is a clone of the pull request's repository.
func (h history) chooseBase(ctx context.Context, job *engine.Job, options Options, baseTip, defaultTip string, sure bool) (err error) {
	job.Base, err = h.mirror.MergeBase(ctx, job.Head, baseTip)
	unrelated := errors.Is(err, git.ErrUnrelated)
	if err != nil && !unrelated || job.Base == job.Head {
		return err
	}
	dropped, err := h.droppedCommit(ctx, job, baseTip)
	if err != nil {
		return err
	}
	onDefault, err := h.mirror.IsAncestor(ctx, job.Head, defaultTip)
	switch {
	case err != nil:
		return err
	case sure && dropped == job.Head:
		job.Base, job.Head = baseTip, baseTip
		h.notes.add("The history of %s was rewritten since the checkout's last commit, so the work starts from its tip.", job.BaseBranch)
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
		h.notes.add("The work starts from the tip of %s, so that the default branch's commits stay out of the pull request.", job.BaseBranch)
		return nil
	case !sure:
		return &task.Problem{
			Reason: fmt.Sprintf("The checkout has commits that %s lacks, and its origin is not that repository, so they may be private.", job.Task.Repository),
			Remedy: "Push them yourself, check out the base branch, or use --no-pr.",
		}
	default:
		return h.includeOwnCommits(ctx, job, options)
	}
}

// droppedCommit returns a commit of the checkout that the base branch once had and has no longer, if there is one.
func (h history) droppedCommit(ctx context.Context, job *engine.Job, baseTip string) (string, error) {
	points, err := h.checkout.ForkPoints(ctx, job.Head, job.BaseBranch)
	if err != nil {
		return "", fmt.Errorf("reading what the checkout knows of %s: %w", job.BaseBranch, err)
	}
	for _, point := range points {
		if kept, err := h.mirror.IsAncestor(ctx, point, baseTip); !kept {
			return point, err
		}
	}
	return "", nil
}

func (h history) includeOwnCommits(ctx context.Context, job *engine.Job, options Options) error {
	commits, err := h.mirror.Log(ctx, job.Base, job.Head)
	if err != nil {
		return err
	}
	var subjects []string
	for _, commit := range slices.Backward(commits) {
		subjects = append(subjects, fmt.Sprintf("%q", commit.Subject))
	}
	own := fmt.Sprintf("your commits that %s lacks: %s.", job.BaseBranch, engine.ShortList(subjects))
	reason := "The pull request would publish " + own
	if !options.PushCommits && (options.Confirm == nil || !options.Confirm(ctx, reason+" Push them?")) {
		return &task.Problem{Reason: reason, Remedy: "Allow that with --push-commits, check out a commit that is pushed, or use --no-pr."}
	}
	h.notes.add("The pull request also holds %s", own)
	job.Task.PeoplesFiles, err = engine.ChangedPaths(ctx, h.mirror, job.Base, job.Head)
	return err
}

// followRewrite makes the job that of proving the result's change on the tip of a base that was rewritten during the run.
func (h history) followRewrite(ctx context.Context, tip string, job *engine.Job, result task.Result) error {
	problem := &task.Problem{
		Reason: fmt.Sprintf("The history of %s was rewritten during the run, and ", job.BaseBranch),
		Remedy: "Nothing was pushed. Bring the checkout onto the new history.",
	}
	if job.Head != job.Base {
		problem.Reason += "your commits build on some that it no longer has."
		return problem
	}
	patch, err := h.mirror.Patch(ctx, job.Head, result.Tree)
	if err != nil {
		return err
	}
	moved, err := h.mirror.Reapply(ctx, job.Head, patch, tip)
	if err != nil {
		return err
	}
	if len(moved.Conflicts) > 0 {
		problem.Reason += "the change conflicts with it in " + engine.ShortList(moved.Conflicts) + "."
		return problem
	}
	job.Base, job.Head, job.Start, job.Unfinished, job.Conflicts = tip, tip, moved.Tree, true, nil
	job.Claim, job.Spent = &result.Claim, result.Usage
	h.notes.add("The history of %s was rewritten during the run, so the change is moved to its tip and checked again.", job.BaseBranch)
	h.notes.addDropped(moved)
	return nil
}
