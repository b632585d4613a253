package proof

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/lang/scan"
)

// edit is one unbroken block of changed lines. Positions count from zero.
type edit struct {
	file           file
	oldAt, newAt   int
	removed, added []string
	// removedCode and addedCode are the same lines without their comments.
	removedCode, addedCode []string
}

// changesCode reports whether the edit is to more than comments and blank lines.
func (e edit) changesCode() bool {
	return !slices.Equal(filter(e.removedCode, notBlank), filter(e.addedCode, notBlank))
}

func notBlank(line string) bool { return strings.TrimSpace(line) != "" }

// apply makes the edit in the old text, or in one that only differs further down.
func (e edit) apply(text string) string { return splice(text, e.oldAt, len(e.removed), e.added) }

// reverted is the new text without this edit.
func (e edit) reverted() string { return splice(e.file.new, e.newAt, len(e.added), e.removed) }

func splice(text string, at, count int, lines []string) string {
	return strings.Join(slices.Replace(strings.SplitAfter(text, "\n"), at, at+count, lines...), "")
}

// isHunk leaves out the edits that no test could notice, and the tests themselves.
func isHunk(e edit) bool {
	return isCode(e.file) && e.changesCode() && !isInlineTest(e)
}

// location is where a reviewer finds the edit. One that only removes lines is shown on the line before.
func (e edit) location() task.Hunk {
	end := max(e.newAt+len(e.added), 1)
	return task.Hunk{Path: e.file.Path, StartLine: min(e.newAt+1, end), EndLine: end}
}

// pathsPerDiff keeps git's command line within the system's limit.
const pathsPerDiff = 200

func readEdits(ctx context.Context, repo *git.Repo, c *change) (edits []edit, err error) {
	readable := filter(c.source, func(f file) bool { return f.Mode.Regular() && (f.added() || f.OldMode.Regular()) && !f.large })
	for files := range slices.Chunk(readable, pathsPerDiff) {
		diff, err := repo.Diff(ctx, c.base, c.after, pathsOf(files)...)
		if err != nil {
			return nil, err
		}
		patches, _, err := gitdiff.Parse(bytes.NewReader(diff))
		if err != nil {
			return nil, err
		}
		for _, patch := range patches {
			if i := slices.IndexFunc(files, func(f file) bool { return f.Path == patch.NewName }); i >= 0 {
				edits = append(edits, editsInPatch(files[i], patch)...)
			}
		}
	}
	return edits, nil
}

// editsInPatch separates the edits that git shows together because they are close.
func editsInPatch(f file, patch *gitdiff.File) (edits []edit) {
	oldCode, newCode := codeLines(f.Path, f.old), codeLines(f.Path, f.new)
	for _, fragment := range patch.TextFragments {
		oldAt, newAt := max(int(fragment.OldPosition)-1, 0), max(int(fragment.NewPosition)-1, 0)
		for i, line := range fragment.Lines {
			if line.Op != gitdiff.OpContext && (i == 0 || fragment.Lines[i-1].Op == gitdiff.OpContext) {
				edits = append(edits, edit{file: f, oldAt: oldAt, newAt: newAt})
			}
			switch line.Op {
			case gitdiff.OpDelete:
				e := &edits[len(edits)-1]
				e.removed, e.removedCode = append(e.removed, line.Line), append(e.removedCode, oldCode[oldAt])
				oldAt++
			case gitdiff.OpAdd:
				e := &edits[len(edits)-1]
				e.added, e.addedCode = append(e.added, line.Line), append(e.addedCode, newCode[newAt])
				newAt++
			case gitdiff.OpContext:
				oldAt++
				newAt++
			}
		}
	}
	return edits
}

// changedLine is a line of the new text, from 1. With gap set, it is the place after that line, where lines were removed.
type changedLine struct {
	number int
	gap    bool
}

func changedLines(edits []edit) (lines []changedLine) {
	for _, e := range filter(edits, isHunk) {
		if !slices.ContainsFunc(e.addedCode, notBlank) {
			lines = append(lines, changedLine{e.newAt, true})
		}
		for i, code := range e.addedCode {
			if notBlank(code) {
				lines = append(lines, changedLine{number: e.newAt + i + 1})
			}
		}
	}
	return lines
}

// enclosing returns the innermost function around a line, or nil.
func enclosing(functions []scan.Function, line changedLine) *scan.Function {
	for i, f := range slices.Backward(functions) {
		if f.Start <= line.number && (line.number < f.End || line.number == f.End && !line.gap) {
			return &functions[i]
		}
	}
	return nil
}
