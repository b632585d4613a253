package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/agentfix/agentfix/agent/task"
)

// checkpoint stores the turn with its brief, and its newest tree as a patch on the brief's head.
// The mirror is only a cache: the turn must be able to go on without it.
func (t *turn) checkpoint(ctx context.Context) error {
	data, err := json.Marshal(t.brief)
	if err != nil {
		return err
	}
	var patch []byte
	if tree := t.newestTree(); tree != "" {
		if patch, err = t.Mirror.Patch(ctx, t.brief.Head, tree); err != nil {
			return fmt.Errorf("saving the change: %w", err)
		}
	}
	return t.lease.SaveBrief(ctx, t.Turn, data, patch)
}

func (t *turn) newestTree() string {
	switch {
	case t.Result != nil:
		return t.Result.Tree
	case t.brief != nil:
		return t.brief.Start
	default:
		return ""
	}
}

// restore makes sure that the mirror holds the brief's commits, and the tree that turnID's checkpoint stored.
func (t *turn) restore(ctx context.Context, turnID string, b *brief, tree string) error {
	if err := t.openMirror(ctx); err != nil {
		return err
	}
	if !t.Mirror.Has(ctx, b.Head) || b.Base != b.Head && !t.Mirror.Has(ctx, b.Base) {
		branches := []string{b.BaseBranch}
		if t.run.Pull != 0 {
			branches = append(branches, t.run.Branch)
		}
		if _, err := t.fetch(ctx, branches...); err != nil {
			return err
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
		return &task.Problem{
			Reason: "The saved change no longer fits the repository, whose history has been rewritten.",
			Remedy: "Say what you want in the next command, so that the work starts afresh.",
		}
	}
	return nil
}

// placeOn makes head the commit that a turn on the open pull request builds on.
func (t *turn) placeOn(ctx context.Context, b *brief, baseTip, head string) error {
	base, err := t.Mirror.MergeBase(ctx, baseTip, head)
	if err != nil {
		return fmt.Errorf("finding where the branch left its base: %w", err)
	}
	commits, err := t.Mirror.Log(ctx, baseTip, head)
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
	b.Base, b.Head, b.Task.PeoplesFiles = base, head, slices.Compact(theirs)
	return nil
}
