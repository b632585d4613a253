package git

import (
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
	"github.com/samber/lo"
)

// applyHunks makes the edits in a text that is not the one they were made in.
// An edit that does not fit becomes a conflict, which shows no old line that the text has lost.
func applyHunks(text string, hunks []*gitdiff.TextFragment) (edited string, clean bool) {
	lines, clean := slices.Collect(strings.Lines(text)), true
	for _, hunk := range hunks {
		var fits bool
		if lines, fits = applyHunk(lines, hunk); !fits {
			lines, clean = withConflict(lines, hunk), false
		}
	}
	return strings.Join(lines, ""), clean
}

// applyHunk gives up context until the hunk fits, down to one line on each side, as a merge would.
func applyHunk(lines []string, hunk *gitdiff.TextFragment) (edited []string, fits bool) {
	lead, trail := int(hunk.LeadingContext), int(hunk.TrailingContext)
	for context := max(lead, trail, 1); context > 0; context-- {
		skipped := max(lead-context, 0)
		part := hunk.Lines[skipped : len(hunk.Lines)-max(trail-context, 0)]
		before, after := linesWhere(part, gitdiff.Line.Old), linesWhere(part, gitdiff.Line.New)
		found, made := occurrences(lines, before), occurrences(lines, after)
		if expected := int(hunk.NewPosition) - 1 + skipped; slices.Contains(found, expected) {
			found = []int{expected}
		}
		// The old lines of an edit that adds lines may still be found once it is made.
		addsLines := len(after) > len(before) && len(before) > 0
		switch {
		case len(made) > 0 && (len(found) == 0 || addsLines && slices.Contains(made, found[0])):
			return lines, true
		case len(found) == 1:
			return slices.Replace(lines, found[0], found[0]+len(before), after...), true
		}
	}
	return lines, false
}

func withConflict(lines []string, hunk *gitdiff.TextFragment) []string {
	added := linesWhere(hunk.Lines, func(l gitdiff.Line) bool { return l.Op == gitdiff.OpAdd })
	removed := linesWhere(hunk.Lines, func(l gitdiff.Line) bool { return l.Op == gitdiff.OpDelete && slices.Contains(lines, l.Line) })
	at := min(max(int(hunk.NewPosition+hunk.LeadingContext)-1, 0), len(lines))
	block := slices.Concat(lines[:at], []string{"<<<<<<< the change removed these lines near here"}, removed,
		[]string{"======="}, added, []string{">>>>>>> and added these"})
	for i, line := range block {
		block[i] = strings.TrimSuffix(line, "\n") + "\n"
	}
	return append(block, lines[at:]...)
}

func linesWhere(lines []gitdiff.Line, has func(gitdiff.Line) bool) []string {
	return lo.FilterMap(lines, func(line gitdiff.Line, _ int) (string, bool) { return line.Line, has(line) })
}

// occurrences lists where run occurs in lines. An empty run occurs only in an empty text.
func occurrences(lines, run []string) (found []int) {
	if len(run) == 0 && len(lines) > 0 {
		return nil
	}
	for i := 0; i+len(run) <= len(lines); i++ {
		if slices.Equal(lines[i:i+len(run)], run) {
			found = append(found, i)
		}
	}
	return found
}
