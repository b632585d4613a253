package proof

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/agentfix/agentfix/internal/git"
)

// edit is one unbroken run of changed lines. Positions count from zero.
type edit struct {
	file           file
	oldAt, newAt   int
	removed, added []string
}

func (e edit) lines() []string { return slices.Concat(e.removed, e.added) }

// apply makes the edit in the old text, or in one that only differs further down.
func (e edit) apply(text string) string { return splice(text, e.oldAt, len(e.removed), e.added) }

// reverted is the new text without this edit.
func (e edit) reverted() string { return splice(e.file.new, e.newAt, len(e.added), e.removed) }

func splice(text string, at, count int, lines []string) string {
	return strings.Join(slices.Replace(strings.SplitAfter(text, "\n"), at, at+count, lines...), "")
}

func readEdits(ctx context.Context, repo *git.Repo, c *change) ([]edit, error) {
	source := map[string]file{}
	for _, f := range c.source {
		if f.Mode.Regular() && (f.added() || f.OldMode.Regular()) {
			source[f.Path] = f
		}
	}
	if len(source) == 0 {
		return nil, nil
	}
	diff, err := repo.Diff(ctx, c.base, c.after)
	if err != nil {
		return nil, err
	}
	patches, _, err := gitdiff.Parse(bytes.NewReader(diff))
	var edits []edit
	for _, patch := range patches {
		if f, ok := source[patch.NewName]; ok {
			for _, fragment := range patch.TextFragments {
				edits = append(edits, splitFragment(f, fragment)...)
			}
		}
	}
	return edits, err
}

// splitFragment parts the edits that git shows together because they are close.
func splitFragment(f file, fragment *gitdiff.TextFragment) []edit {
	var edits []edit
	oldAt, newAt := max(int(fragment.OldPosition)-1, 0), max(int(fragment.NewPosition)-1, 0)
	open := false
	for _, line := range fragment.Lines {
		if line.Op != gitdiff.OpContext && !open {
			edits = append(edits, edit{file: f, oldAt: oldAt, newAt: newAt})
		}
		open = line.Op != gitdiff.OpContext
		switch last := len(edits) - 1; line.Op {
		case gitdiff.OpDelete:
			edits[last].removed = append(edits[last].removed, line.Line)
			oldAt++
		case gitdiff.OpAdd:
			edits[last].added = append(edits[last].added, line.Line)
			newAt++
		case gitdiff.OpContext:
			oldAt++
			newAt++
		}
	}
	return edits
}
