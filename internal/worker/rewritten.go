package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/store"
	"github.com/agentfix/agentfix/internal/workspace"
)

// People rewrite a branch to take something out of it. Whatever builds on the old commits would bring that back.

// staleRecheck is how often a turn looks whether a stale mirror is free to be removed.
const staleRecheck = 2 * time.Second

// baseState is how the base stands towards a turn's work.
type baseState struct {
	// branches are all of the repository's.
	branches  []git.Branch
	name, tip string
	// intact is set while the base has the commit that the work builds on.
	intact bool
}

var errBaseGone = errors.New("the base branch is gone")

// readBase fetches the base only if it has moved.
func (t *turn) readBase(ctx context.Context) (base baseState, err error) {
	if err := t.openMirror(ctx); err != nil {
		return base, err
	}
	if base.branches, err = t.Mirror.RemoteBranches(ctx, t.Remote(), ""); err != nil {
		return base, fetchError{err}
	}
	b := t.brief
	if base.name = b.BaseBranch; t.run.Pull != 0 {
		base.name = t.run.BaseBranch
	}
	named := func(branch git.Branch) bool { return branch.Name == base.name }
	if !slices.ContainsFunc(base.branches, named) && base.name == b.DefaultBranch {
		repo, err := t.GitHub.Get(ctx)
		if err != nil {
			return base, err
		}
		base.name = repo.DefaultBranch // it has been renamed
	}
	i := slices.IndexFunc(base.branches, named)
	if i < 0 {
		return base, errors.Join(errBaseGone, &task.Problem{
			Reason: "The branch " + markup.Code(base.name) + ", which the change builds on, is gone.", Remedy: "Name another with `--base`.",
		})
	}
	if base.tip = base.branches[i].Commit; base.tip != b.Base {
		tips, err := t.fetch(ctx, base.name)
		if err != nil {
			return base, err
		}
		base.tip = tips[0]
	}
	base.intact, err = t.Mirror.Contains(ctx, base.tip, b.Base)
	return base, err
}

// lostBase returns the newest of a pull request's commits that once was the base's, or nothing.
// Commits are those that the base does not have now, newest first.
func (t *turn) lostBase(ctx context.Context, pull github.Pull, head string, commits []git.LogEntry) (string, error) {
	if !slices.ContainsFunc(commits, func(c git.LogEntry) bool { return !t.earlier.pushed(c.Commit) }) {
		return "", nil
	}
	var bases []string
	if t.brief != nil {
		bases = append(bases, t.brief.Base)
	}
	// GitHub notes the base's tip at each push, which covers people's merges of it.
	if noted, err := t.Mirror.MergeBase(ctx, pull.Base.SHA, head); err == nil {
		bases = append(bases, noted)
	}
	for _, commit := range commits {
		i := slices.IndexFunc(t.earlier, func(e store.Turn) bool { return e.Progress.Published() && e.Progress.Commit == commit.Commit })
		if i < 0 || !t.earlier[i].Progress.Opened && !commit.Merge {
			continue
		}
		ours, err := t.Mirror.ReadCommit(ctx, commit.Commit)
		if err != nil {
			return "", err
		}
		bases = append(bases, ours.Parents[len(ours.Parents)-1])
	}
	if i := slices.IndexFunc(commits, func(c git.LogEntry) bool { return slices.Contains(bases, c.Commit) }); i >= 0 {
		return commits[i].Commit, nil
	}
	return "", nil
}

// placeAfresh lays a pull request's change, which began at the commit lost, on the base's tip.
// No push is ever forced, so it goes to a new branch and a new pull request.
func (t *turn) placeAfresh(ctx context.Context, b *brief, pull github.Pull, lost, head string) error {
	patch, err := t.Mirror.Patch(ctx, lost, head)
	if err != nil {
		return err
	}
	moved, err := t.Mirror.Reapply(ctx, lost, patch, b.baseTip)
	if err != nil {
		return fmt.Errorf("replaying the pull request: %w", err)
	}
	published, _ := t.earlier.lastPublished()
	b.Base, b.Head = b.baseTip, b.baseTip
	b.Replaces = &publish.Replaced{Number: pull.Number, Head: head, Title: pull.Title, Body: pull.Body, Report: published.Progress.Report}
	b.Notes = append(b.Notes, fmt.Sprintf("#%d builds on commits that %s no longer has, so its change is published only as a new pull request.",
		pull.Number, markup.Code(b.BaseBranch)))
	return errors.Join(t.startFrom(ctx, b, moved), t.Mirror.MarkStale())
}

// recoverCommits reports whether the mirror has the commits, or could get them though no branch does.
func (t *turn) recoverCommits(ctx context.Context, commits ...string) bool {
	return !slices.ContainsFunc(commits, func(commit string) bool {
		return !t.Mirror.Has(ctx, commit) && (t.Mirror.FetchCommit(ctx, t.Remote(), commit) != nil || t.Mirror.MarkStale() != nil)
	})
}

// dropStaleMirror removes a mirror that holds dropped history, with the setups that were made from it,
// since a sandbox can read them all. Work that has begun on them is left to finish.
func (t *turn) dropStaleMirror(ctx context.Context) error {
	if err := t.openMirror(ctx); err != nil || !t.Mirror.IsStale() {
		return err
	}
	if begun, err := t.roundHasBegun(ctx); err != nil || begun {
		return err
	}
	t.discarding.Wait()
	t.close()
	inUse, err := workspace.Purge(t.dataDir, []string{t.key})
	if err != nil {
		return fmt.Errorf("removing the mirror: %w", err)
	}
	if !inUse {
		return nil
	}
	if err := t.showWaiting(ctx, "A branch has been rewritten. This starts from a new clone, once the other work on the old one has ended."); err != nil {
		return err
	}
	return postponed{staleRecheck}
}
