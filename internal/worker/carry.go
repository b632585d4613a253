package worker

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/markup"
)

const mergeNotKept = "An earlier turn's unfinished merge could not be taken up, since its commits are no longer known. Its patch can still be downloaded."

var conflictMarker = regexp.MustCompile(`(?m)^<{7} `)

// carry has the brief `to` start from a change that was made under the brief `from`, as a patch on its head.
func (t *turn) carry(ctx context.Context, from *brief, patch []byte, to *brief) error {
	var moved git.Moved
	var err error
	if from.Merging && !t.recoverCommits(ctx, from.Head, from.Base) {
		// What the model did cannot be told from what the base brought, which may have been purged since.
		to.Notes = append(to.Notes, mergeNotKept)
		return nil
	}
	if from.Merging || from.Replaces != nil {
		moved, err = t.moveWhole(ctx, from, patch, to)
	} else {
		moved, err = t.move(ctx, from.Head, patch, to.Head, cmp.Or(to.Start, to.Head))
		moved.Conflicts = append(moved.Conflicts, to.Conflicts...)
	}
	if err != nil {
		return fmt.Errorf("replaying the change: %w", err)
	}
	unresolved, err := t.withMarkers(ctx, moved.Tree, from.Conflicts)
	if err != nil {
		return err
	}
	moved.Conflicts = append(moved.Conflicts, unresolved...)
	return t.startFrom(ctx, to, moved)
}

// move makes a patch, which was made on the commit from, again in the files that a turn on the commit onto has.
func (t *turn) move(ctx context.Context, from string, patch []byte, onto, files string) (moved git.Moved, err error) {
	if intact, err := t.Mirror.Contains(ctx, onto, from); err != nil {
		return moved, err
	} else if !intact {
		return t.Mirror.Reapply(ctx, from, patch, files)
	}
	tree, err := t.Mirror.Apply(ctx, from, patch)
	if err == nil {
		moved.Tree, moved.Conflicts, err = t.Mirror.Replay(ctx, from, tree, files)
	}
	return moved, err
}

// moveWhole moves work that has put the whole pull request on a newer base: first to the base's tip,
// and then it adds what the pull request's branch has gained since.
func (t *turn) moveWhole(ctx context.Context, from *brief, patch []byte, to *brief) (git.Moved, error) {
	if from.Merging {
		tree, err := t.Mirror.Apply(ctx, from.Head, patch)
		if err != nil {
			return git.Moved{}, err
		}
		if patch, err = t.Mirror.Patch(ctx, from.Base, tree); err != nil {
			return git.Moved{}, err
		}
	}
	moved, err := t.move(ctx, from.Base, patch, to.baseTip, to.baseTip)
	if err != nil {
		return moved, err
	}
	since, theirs := to.baseTip, to.Start
	switch to.replacedHead() {
	case "":
		if since, err = t.Mirror.MergeBase(ctx, to.baseTip, to.Head); err != nil {
			return moved, err
		}
		theirs, to.Base, to.Merging = to.Head, to.baseTip, since != to.baseTip
		if added, err := t.Mirror.Contains(ctx, to.Head, from.Head); err != nil {
			return moved, err
		} else if added && from.Merging {
			since = from.Head
		}
	case cmp.Or(from.replacedHead(), from.Head):
		return moved, nil
	default:
		moved.Conflicts = append(moved.Conflicts, to.Conflicts...)
	}
	tree, conflicts, err := t.Mirror.Replay(ctx, since, theirs, moved.Tree)
	moved.Tree, moved.Conflicts = tree, append(moved.Conflicts, conflicts...)
	return moved, err
}

// startFrom gives the brief a change to start from.
func (t *turn) startFrom(ctx context.Context, b *brief, moved git.Moved) error {
	headTree, err := t.Mirror.Tree(ctx, b.Head)
	slices.Sort(moved.Conflicts)
	b.Start, b.Conflicts = moved.Tree, slices.Compact(moved.Conflicts)
	b.Unfinished = moved.Tree != headTree || b.Merging || len(b.Conflicts) > 0
	if len(moved.Dropped) > 0 {
		b.Notes = append(b.Notes, "Left out, since the branch no longer has these files or their content: "+codeList(moved.Dropped)+".")
	}
	return err
}

func (t *turn) withMarkers(ctx context.Context, tree string, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	files, err := t.Mirror.Files(ctx, tree)
	if err != nil {
		return nil, err
	}
	defer files.Close()
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		content, _ := files.ReadFile(path) // a deleted file has none
		return !conflictMarker.Match(content)
	}), nil
}

func codeList(paths []string) string {
	quoted := make([]string, len(paths))
	for i, path := range paths {
		quoted[i] = markup.Code(path)
	}
	return strings.Join(quoted, ", ")
}
