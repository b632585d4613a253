package proof

import (
	"bytes"
	"cmp"
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/source"
)

// edit is one unbroken run of changed lines. Positions count from zero.
type edit struct {
	file           file
	oldAt, newAt   int
	removed, added []string
	// removedCode and addedCode are the same lines without their comments.
	removedCode, addedCode []string
}

// acts reports whether the edit is to more than comments and blank lines.
func (e edit) acts() bool {
	return !slices.Equal(filter(e.removedCode, notBlank), filter(e.addedCode, notBlank))
}

func notBlank(line string) bool { return strings.TrimSpace(line) != "" }

var (
	// comment matches a line that is one in most formats.
	comment       = regexp.MustCompile(`(?m)^[ \t]*(//|/\*|\*/|\*[ \t]|#([ \t]|$)).*`)
	dashComment   = regexp.MustCompile(`(?m)^[ \t]*--([ \t].*)?$`)
	markupComment = regexp.MustCompile(`(?m)^[ \t]*(<!--[^>\n]*-->$|// .*)`)
)

// commentsIn matches the comments of the formats that package source does not know, where the extension leaves no doubt.
func commentsIn(file string) *regexp.Regexp {
	switch path.Ext(file) {
	case ".sql", ".lua", ".hs":
		return dashComment
	case ".html", ".xml", ".vue", ".svelte":
		return markupComment
	case ".css", ".scss", ".yaml", ".yml", ".toml", ".ini":
		return comment
	}
	if codeFile.MatchString(file) {
		return comment
	}
	return nil
}

// codeLines returns each line of a file without its comments.
func codeLines(path, text string) []string {
	if source.Known(path, text) {
		return strings.Split(source.Code(path, text), "\n")
	}
	return strings.Split(cmp.Or(commentsIn(path), comment).ReplaceAllString(text, ""), "\n")
}

func (e edit) lines() []string { return slices.Concat(e.removed, e.added) }

// apply makes the edit in the old text, or in one that only differs further down.
func (e edit) apply(text string) string { return splice(text, e.oldAt, len(e.removed), e.added) }

// reverted is the new text without this edit.
func (e edit) reverted() string { return splice(e.file.new, e.newAt, len(e.added), e.removed) }

func splice(text string, at, count int, lines []string) string {
	return strings.Join(slices.Replace(strings.SplitAfter(text, "\n"), at, at+count, lines...), "")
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
				edits = append(edits, editsOf(files[i], patch)...)
			}
		}
	}
	return edits, nil
}

func editsOf(f file, patch *gitdiff.File) (edits []edit) {
	oldCode, newCode := codeLines(f.Path, f.old), codeLines(f.Path, f.new)
	for _, fragment := range patch.TextFragments {
		for _, e := range splitFragment(f, fragment) {
			e.removedCode, e.addedCode = oldCode[e.oldAt:][:len(e.removed)], newCode[e.newAt:][:len(e.added)]
			edits = append(edits, e)
		}
	}
	return edits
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
