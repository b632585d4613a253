package brief

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/agentfix/agentfix/internal/engine"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/repository"
)

const mergeLost = "An earlier turn's unfinished merge could not be taken up, since its commits are no longer known. Its patch can still be downloaded."

// carry has the brief `to` start from a change that was made under the brief `from`, as a patch on its head.
func carry(ctx context.Context, repo *repository.Client, from *Brief, patch []byte, to *Brief) error {
	var moved git.Moved
	var err error
	mirror := repo.Mirror
	if from.Merging && !repo.Recover(ctx, from.Head, from.Base) {
		// What the model did cannot be told from what the base brought, which may have been purged since.
		to.Notes = append(to.Notes, mergeLost)
		return nil
	}
	if from.UpdatesBranch() {
		moved, err = moveWhole(ctx, mirror, from, patch, to)
	} else {
		moved, err = move(ctx, mirror, from.Head, patch, to.Head, cmp.Or(to.Start, to.Head))
		moved.Conflicts = append(moved.Conflicts, to.Conflicts...)
	}
	if err != nil {
		return fmt.Errorf("replaying the change: %w", err)
	}
	unresolved, err := withMarkers(ctx, mirror, moved.Tree, from.Conflicts)
	if err != nil {
		return err
	}
	moved.Conflicts = append(moved.Conflicts, unresolved...)
	return to.startFrom(ctx, mirror, moved)
}

// move makes a patch, which was made on the commit from, again in the files that a turn on the commit onto has.
func move(ctx context.Context, mirror *git.Repo, from string, patch []byte, onto, files string) (moved git.Moved, err error) {
	if intact, err := mirror.Contains(ctx, onto, from); err != nil {
		return moved, err
	} else if !intact {
		return mirror.Reapply(ctx, from, patch, files)
	}
	tree, err := mirror.Apply(ctx, from, patch)
	if err == nil {
		moved.Tree, moved.Conflicts, err = mirror.Replay(ctx, from, tree, files)
	}
	return moved, err
}

// moveWhole moves work that has put the whole pull request on a newer base: first to the base's tip,
// and then it adds what the pull request's branch has gained since.
func moveWhole(ctx context.Context, mirror *git.Repo, from *Brief, patch []byte, to *Brief) (git.Moved, error) {
	if from.Merging {
		tree, err := mirror.Apply(ctx, from.Head, patch)
		if err != nil {
			return git.Moved{}, err
		}
		if patch, err = mirror.Patch(ctx, from.Base, tree); err != nil {
			return git.Moved{}, err
		}
	}
	moved, err := move(ctx, mirror, from.Base, patch, to.baseTip, to.baseTip)
	if err != nil {
		return moved, err
	}
	since, theirs := to.baseTip, to.Start
	switch to.replacedHead() {
	case "":
		if since, err = mirror.MergeBase(ctx, to.baseTip, to.Head); err != nil {
			return moved, err
		}
		theirs, to.Base, to.Merging = to.Head, to.baseTip, since != to.baseTip
		if added, err := mirror.Contains(ctx, to.Head, from.Head); err != nil {
			return moved, err
		} else if added && from.Merging {
			since = from.Head
		}
	case cmp.Or(from.replacedHead(), from.Head):
		return moved, nil
	default:
		moved.Conflicts = append(moved.Conflicts, to.Conflicts...)
	}
	tree, conflicts, err := mirror.Replay(ctx, since, theirs, moved.Tree)
	moved.Tree, moved.Conflicts = tree, append(moved.Conflicts, conflicts...)
	return moved, err
}

// startFrom gives the brief a change to start from.
func (b *Brief) startFrom(ctx context.Context, mirror *git.Repo, moved git.Moved) error {
	headTree, err := mirror.Tree(ctx, b.Head)
	slices.Sort(moved.Conflicts)
	b.Start, b.Conflicts = moved.Tree, slices.Compact(moved.Conflicts)
	b.Unfinished = moved.Tree != headTree || b.Merging || len(b.Conflicts) > 0
	if len(moved.Dropped) > 0 {
		b.Notes = append(b.Notes, "Left out, since the branch no longer has these files or their content: "+markup.CodeList(moved.Dropped)+".")
	}
	return err
}

func withMarkers(ctx context.Context, mirror *git.Repo, tree string, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	files, err := mirror.Files(ctx, tree)
	if err != nil {
		return nil, err
	}
	defer files.Close()
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		content, _ := files.ReadFile(path) // a deleted file has none
		return !engine.HasConflictMarker(path, string(content))
	}), nil
}
