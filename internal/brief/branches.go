package brief

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/repository"
	"github.com/agentfix/agentfix/internal/run"
)

// Branches relates a turn's work to the repository's branches as they are now.
// People rewrite a branch to take something out of it, so nothing is published that builds on dropped commits.
type Branches struct {
	Turn  *Turn
	Repo  *repository.Client
	Store Store
}

// ErrBaseGone comes with the *task.Problem of a base branch that has been deleted.
var ErrBaseGone = errors.New("the base branch is gone")

var branchGone = run.End(task.Cancelled, task.Problem{Reason: "The pull request's branch, or its base, has been deleted."})

// Base is how the base branch stands towards a turn's work.
type Base struct {
	Name, Tip string
	// Intact is set while it has the commit that the work builds on.
	Intact bool
	// Branches are all of the repository's.
	Branches []git.Branch
}

// ReadBase looks at the base branch, and fetches it only if it has moved.
func (br Branches) ReadBase(ctx context.Context) (base Base, err error) {
	b := br.Turn.Brief
	if base.Branches, err = br.Repo.Branches(ctx); err != nil {
		return base, err
	}
	if base.Name = b.BaseBranch; br.Turn.Run.Pull != 0 {
		base.Name = br.Turn.Run.BaseBranch
	}
	named := func(branch git.Branch) bool { return branch.Name == base.Name }
	if !slices.ContainsFunc(base.Branches, named) && base.Name == b.DefaultBranch {
		repo, err := br.Repo.GitHub.Get(ctx)
		if err != nil {
			return base, err
		}
		base.Name = repo.DefaultBranch // it has been renamed
	}
	i := slices.IndexFunc(base.Branches, named)
	if i < 0 {
		return base, errors.Join(ErrBaseGone, &task.Problem{
			Reason: "The branch " + markup.Code(base.Name) + ", which the change builds on, is gone.", Remedy: "Name another with `--base`.",
		})
	}
	if base.Tip = base.Branches[i].Commit; base.Tip != b.Base {
		tips, err := br.Repo.Fetch(ctx, base.Name)
		if err != nil {
			return base, err
		}
		base.Tip = tips[0]
	}
	base.Intact, err = br.Repo.Mirror.Contains(ctx, base.Tip, b.Base)
	return base, err
}

// Restore makes sure that the mirror holds the brief's commits, and the tree that the turn's checkpoint stored.
func (br Branches) Restore(ctx context.Context, tree string) error {
	return br.restore(ctx, br.Turn.ID, br.Turn.Brief, tree)
}

func (br Branches) restore(ctx context.Context, turnID string, b *Brief, tree string) error {
	gone := &task.Problem{
		Reason: "The commit that the work was begun on is gone, since its branch has been rewritten or deleted.",
		Remedy: "The next turn goes on from the branch as it is now.",
	}
	if err := br.Repo.OpenMirror(ctx); err != nil {
		return err
	}
	mirror := br.Repo.Mirror
	if !mirror.Has(ctx, b.Head) || b.Base != b.Head && !mirror.Has(ctx, b.Base) {
		branches := []string{b.BaseBranch}
		if br.Turn.Run.Pull != 0 && b.Replaces == nil {
			branches = append(branches, br.Turn.Run.Branch)
		}
		if _, err := br.Repo.Fetch(ctx, branches...); err != nil && !errors.Is(err, git.ErrNoBranch) {
			return err
		}
		if !br.Repo.Recover(ctx, b.Head, b.Base) {
			return gone
		}
	}
	if tree == "" || mirror.Has(ctx, tree) {
		return nil
	}
	patch, err := br.Store.Patch(ctx, turnID)
	if err != nil {
		return err
	}
	if rebuilt, err := mirror.Apply(ctx, b.Head, patch); err != nil || rebuilt != tree {
		return gone
	}
	return nil
}

// readPull reads the run's pull request, whose branch may have been renamed since. It ends the turn if that is no longer open.
func (br Branches) readPull(ctx context.Context) (pull github.Pull, next run.Next, err error) {
	if pull, err = br.Repo.GitHub.Pull(ctx, br.Turn.Run.Pull); err != nil {
		return pull, next, fmt.Errorf("reading the pull request: %w", err)
	}
	if !pull.IsOpen() {
		return pull, run.End(task.Cancelled, task.Problem{Reason: fmt.Sprintf("#%d has been merged or closed.", pull.Number)}), nil
	}
	br.Turn.Run.Branch, br.Turn.Run.BaseBranch = pull.Head.Ref, pull.Base.Ref
	return pull, next, nil
}

// placeOnPull has the brief build on the pull request's head, unless the base has dropped part of that history.
func (br Branches) placeOnPull(ctx context.Context, b *Brief, pull github.Pull, baseTip, head string) error {
	mirror := br.Repo.Mirror
	b.BaseBranch, b.baseTip = pull.Base.Ref, baseTip
	commits, err := mirror.Log(ctx, baseTip, head)
	if err != nil {
		return err
	}
	lost, err := br.lostBase(ctx, pull, head, commits)
	if err == nil && lost != "" {
		commits, err = mirror.Log(ctx, lost, head)
	}
	if err != nil {
		return err
	}
	theirs := lo.Reject(commits, func(c git.LogEntry, _ int) bool { return br.Turn.Earlier.Made(c.Commit) })
	b.Task.PeoplesFiles = lang.Distinct(lo.FlatMap(theirs, func(c git.LogEntry, _ int) []string { return c.Paths }))
	if lost != "" {
		return br.replacePull(ctx, b, pull, lost, head)
	}
	b.Head = head
	if b.Base, err = mirror.MergeBase(ctx, baseTip, head); err != nil {
		return fmt.Errorf("finding where the branch left its base: %w", err)
	}
	return nil
}

// lostBase returns the newest of a pull request's commits that once was the base's, or nothing.
// Commits are those that the base does not have now, newest first.
func (br Branches) lostBase(ctx context.Context, pull github.Pull, head string, commits []git.LogEntry) (string, error) {
	earlier, mirror := br.Turn.Earlier, br.Repo.Mirror
	if !slices.ContainsFunc(commits, func(c git.LogEntry) bool { return !earlier.Made(c.Commit) }) {
		return "", nil
	}
	var bases []string
	if br.Turn.Brief != nil {
		bases = append(bases, br.Turn.Brief.Base)
	}
	// GitHub notes the base's tip at each push, which covers people's merges of it.
	if noted, err := mirror.MergeBase(ctx, pull.Base.SHA, head); err == nil {
		bases = append(bases, noted)
	}
	for _, commit := range commits {
		i := slices.IndexFunc(earlier, func(e run.Turn) bool { return e.Delivery.Published() && e.Delivery.Commit == commit.Commit })
		if i < 0 || !earlier[i].Delivery.Opened && !commit.Merge {
			continue
		}
		ours, err := mirror.ReadCommit(ctx, commit.Commit)
		if err != nil {
			return "", err
		}
		bases = append(bases, ours.Parents[len(ours.Parents)-1])
	}
	lost, _ := lo.Find(commits, func(c git.LogEntry) bool { return slices.Contains(bases, c.Commit) })
	return lost.Commit, nil
}

// replacePull places a pull request's change, which began at the commit lost, on the base's tip.
// No push is ever forced, so it goes to a new branch and a new pull request.
func (br Branches) replacePull(ctx context.Context, b *Brief, pull github.Pull, lost, head string) error {
	mirror := br.Repo.Mirror
	patch, err := mirror.Patch(ctx, lost, head)
	if err != nil {
		return err
	}
	moved, err := mirror.Reapply(ctx, lost, patch, b.baseTip)
	if err != nil {
		return fmt.Errorf("replaying the pull request: %w", err)
	}
	b.Base, b.Head = b.baseTip, b.baseTip
	b.Replaces = &publish.Replaced{
		Number: pull.Number, Head: head, Title: pull.Title, Body: pull.Body, Report: br.Turn.Earlier.LastPublished().Delivery.Report,
	}
	b.Notes = append(b.Notes, fmt.Sprintf("#%d builds on commits that %s no longer has, so its change is published only as a new pull request.",
		pull.Number, markup.Code(b.BaseBranch)))
	return errors.Join(b.startFrom(ctx, mirror, moved), mirror.MarkStale())
}
