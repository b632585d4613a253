package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/workspace"
)

// Edits are what a coder's workspace holds.
type Edits struct {
	// Snapshot's Tree has every protected path as it was at the start.
	workspace.Snapshot
	// Withheld are the protected paths that were changed, and WithheldPatch is that change.
	Withheld      []string
	WithheldPatch string
	// Markers are the files in which a conflict is unresolved.
	Markers []string
}

// Capture returns the edits so far, once Attempt has been called. It is the only way from the sandbox to a result's tree.
func (c *Coder) Capture(ctx context.Context) (Edits, error) {
	p := c.Project
	snapshot, err := c.workspace.Snapshot(ctx)
	if err != nil {
		return Edits{}, err
	}
	edits := Edits{Snapshot: snapshot}
	if edits.Tree, edits.Withheld, err = revertProtected(ctx, p.repo, p.job.Policy, c.Start, snapshot.Tree); err != nil {
		return Edits{}, err
	}
	if len(edits.Withheld) > 0 {
		patch, err := p.repo.Patch(ctx, edits.Tree, snapshot.Tree)
		if err != nil {
			return Edits{}, fmt.Errorf("saving the change to protected paths: %w", err)
		}
		edits.WithheldPatch = string(patch)
	}
	edits.Markers, err = p.filesWithNewMarkers(ctx, edits.Tree)
	return edits, err
}

// revertProtected returns tree with its protected paths as they are in start, and those that differed.
func revertProtected(ctx context.Context, repo *git.Repo, policy config.Policy, start, tree string) (string, []string, error) {
	paths, err := ChangedPaths(ctx, repo, start, tree)
	paths = slices.DeleteFunc(paths, func(path string) bool { return !policy.Protected(path) })
	if err != nil || len(paths) == 0 {
		return tree, nil, err
	}
	if tree, err = repo.Overlay(ctx, tree, start, paths); err != nil {
		return "", nil, fmt.Errorf("leaving out protected paths: %w", err)
	}
	return tree, paths, nil
}

// ChangedPaths lists the paths that differ between two trees or commits.
func ChangedPaths(ctx context.Context, repo *git.Repo, from, to string) ([]string, error) {
	changes, err := repo.Changes(ctx, from, to)
	if err != nil {
		return nil, fmt.Errorf("listing the changed files: %w", err)
	}
	return lo.Map(changes, func(change git.Change, _ int) string { return change.Path }), nil
}
