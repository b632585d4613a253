package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/git"
)

// findings are what capture noticed about the change.
type findings struct {
	// empty means that there is nothing to prove or publish.
	empty bool
	// markers are the files in which a conflict is unresolved.
	markers []string
	// refused is about a part of the change that could not be taken.
	refused *task.Problem
}

// capture records what the workspace holds as the turn's change, less any
// protected path. It is the only way from the sandbox to the result's tree.
func (t *turn) capture(ctx context.Context) (findings, error) {
	snapshot, err := t.workspace.Snapshot(ctx)
	if err != nil {
		return findings{}, err
	}
	touched, err := ChangedPaths(ctx, t.repo, t.startTree, snapshot.Tree)
	if err != nil {
		return findings{}, err
	}
	protected := slices.DeleteFunc(slices.Clone(touched), func(path string) bool { return !t.Policy.Protected(path) })
	tree, withheld := snapshot.Tree, []byte(nil)
	if len(protected) > 0 {
		if tree, err = t.repo.Overlay(ctx, snapshot.Tree, t.startTree, protected); err != nil {
			return findings{}, fmt.Errorf("leaving out protected paths: %w", err)
		}
		if withheld, err = t.repo.Patch(ctx, tree, snapshot.Tree); err != nil {
			return findings{}, fmt.Errorf("saving the change to protected paths: %w", err)
		}
	}

	// A replayed change, or a conflict settled by keeping a file, needs no further edit.
	found := findings{empty: tree == t.startTree && t.Claim == nil && !t.Unfinished && len(t.Conflicts) == 0, refused: snapshot.Refused}
	if found.markers, err = t.unresolved(ctx, tree); err != nil {
		return findings{}, err
	}
	if found.empty && t.Start == "" {
		t.dropChange()
	} else if err := t.adopt(ctx, tree); err != nil {
		return findings{}, err
	}
	t.ledger.Dropped, t.ledger.Authored = snapshot.Dropped, snapshot.Authored
	t.ledger.Withheld, t.ledger.WithheldPatch = protected, string(withheld)
	return found, nil
}

// adopt makes tree the turn's change. A proof or grade of another tree goes.
func (t *turn) adopt(ctx context.Context, tree string) error {
	if tree == t.ledger.Tree {
		return nil
	}
	paths, err := ChangedPaths(ctx, t.repo, t.Base, tree)
	if err != nil {
		return err
	}
	t.dropChange()
	t.ledger.Tree, t.ledger.ChangedFiles = tree, paths
	return nil
}

func (t *turn) dropChange() {
	t.ledger.Tree, t.ledger.ChangedFiles, t.ledger.Proof, t.ledger.Criteria = "", nil, nil, nil
}

func ChangedPaths(ctx context.Context, repo *git.Repo, from, to string) ([]string, error) {
	changes, err := repo.Changes(ctx, from, to)
	if err != nil {
		return nil, fmt.Errorf("listing the changed files: %w", err)
	}
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
	}
	return paths, nil
}
