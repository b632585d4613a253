package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/github"
)

// checkpoint stores the turn with its brief, and its newest tree as a patch on the brief's head.
// The mirror is only a cache: the turn must be able to go on without it.
func (t *turn) checkpoint(ctx context.Context) error {
	data, err := json.Marshal(t.brief)
	if err != nil {
		return err
	}
	t.Progress.OwnPatch = !t.brief.Merging && t.brief.Replaces == nil
	var patch []byte
	if tree := t.newestTree(); tree != "" {
		if patch, err = t.Mirror.Patch(ctx, t.brief.Head, tree); err != nil {
			return fmt.Errorf("saving the change: %w", err)
		}
	}
	return t.lease.SaveBrief(ctx, t.Turn, data, patch)
}

func (t *turn) newestTree() string {
	if t.Result != nil && (t.Result.Edits() != "" || !t.brief.Unfinished) {
		return t.Result.Edits()
	}
	return t.brief.Start
}

var historyGone = &task.Problem{ //nolint:errname // it is a finding to show, never compared
	Reason: "The commit that the work was begun on is gone, since its branch has been rewritten or deleted.",
	Remedy: "The next turn goes on from the branch as it is now.",
}

// restore makes sure that the mirror holds the brief's commits, and the tree that turnID's checkpoint stored.
func (t *turn) restore(ctx context.Context, turnID string, b *brief, tree string) error {
	if err := t.openMirror(ctx); err != nil {
		return err
	}
	if !t.Mirror.Has(ctx, b.Head) || b.Base != b.Head && !t.Mirror.Has(ctx, b.Base) {
		branches := []string{b.BaseBranch}
		if t.run.Pull != 0 && b.Replaces == nil {
			branches = append(branches, t.run.Branch)
		}
		if _, err := t.fetch(ctx, branches...); err != nil && !errors.Is(err, git.ErrNoBranch) {
			return err
		}
		if !t.recoverCommits(ctx, b.Head, b.Base) {
			return historyGone
		}
	}
	if tree == "" || t.Mirror.Has(ctx, tree) {
		return nil
	}
	patch, err := t.Store.Patch(ctx, turnID)
	if err != nil {
		return err
	}
	if rebuilt, err := t.Mirror.Apply(ctx, b.Head, patch); err != nil || rebuilt != tree {
		return historyGone
	}
	return nil
}

// placeOn makes head the commit that a turn on the open pull request builds on, unless the base has dropped part of its history.
func (t *turn) placeOn(ctx context.Context, b *brief, pull github.Pull, baseTip, head string) error {
	b.BaseBranch, b.baseTip = pull.Base.Ref, baseTip
	commits, err := t.Mirror.Log(ctx, baseTip, head)
	if err != nil {
		return err
	}
	lost, err := t.lostBase(ctx, pull, head, commits)
	if err == nil && lost != "" {
		commits, err = t.Mirror.Log(ctx, lost, head)
	}
	if err != nil {
		return err
	}
	var theirs []string
	for _, commit := range commits {
		if !t.earlier.pushed(commit.Commit) {
			theirs = append(theirs, commit.Paths...)
		}
	}
	slices.Sort(theirs)
	if b.Task.PeoplesFiles = slices.Compact(theirs); lost != "" {
		return t.placeAfresh(ctx, b, pull, lost, head)
	}
	b.Head = head
	if b.Base, err = t.Mirror.MergeBase(ctx, baseTip, head); err != nil {
		return fmt.Errorf("finding where the branch left its base: %w", err)
	}
	return nil
}
