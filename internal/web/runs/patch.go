package runs

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/store"
)

// A Diff names the files in this much of a patch, and has the lines of those that fit.
const (
	maxPatchBytes    = 4 << 20
	maxDiffFiles     = 100
	maxDiffLines     = 1500
	maxDiffBytes     = 256 << 10
	maxDiffLineBytes = 1000
)

// Diff is as much of a patch as suits a page.
type Diff struct {
	Files []DiffFile
	// Cut is set when some of the patch is not shown.
	Cut bool
}

// DiffFile is one file's change.
type DiffFile struct {
	Path           string
	Added, Deleted int
	Binary         bool
	// Large is set when the lines did not fit, and Uncounted when they were not all read.
	Large, Uncounted bool
	Lines            []DiffLine
}

// DiffLine is a line of a file's change, or the head of a hunk.
type DiffLine struct {
	// Kind is "hunk", "added", "deleted" or "kept".
	Kind string
	// Number is the line's in the new file, or zero.
	Number int64
	Text   string
}

var lineKinds = map[gitdiff.LineOp]string{gitdiff.OpAdd: "added", gitdiff.OpDelete: "deleted", gitdiff.OpContext: "kept"}

// Diff is Patch, for reading. It is empty if there is none.
func (s *Reader) Diff(ctx context.Context, v store.Viewer, id, upToTurnID string) (d Diff, err error) {
	patch, err := s.storedPatch(ctx, v, id, upToTurnID, maxPatchBytes)
	if errors.Is(err, errNoPatch) {
		return d, nil
	}
	partial, lineRoom, byteRoom := len(patch) == maxPatchBytes, maxDiffLines, maxDiffBytes
	for patch != "" && len(d.Files) < maxDiffFiles {
		var header, hunks, data string
		// Each line of a hunk has a prefix, so none can pass for one of these.
		header, patch = cutAtLine(patch, "diff --git ")
		header, hunks = cutAtLine(header, "@@ ")
		header, data = cutAtLine(header, "GIT binary patch")
		lines := strings.Count(hunks, "\n")
		file := DiffFile{Added: strings.Count(hunks, "\n+"), Deleted: strings.Count(hunks, "\n-"), Uncounted: partial && patch == ""}
		if file.Large = file.Uncounted || lines > lineRoom || len(hunks) > byteRoom; file.Large {
			hunks, d.Cut = "", true
		} else {
			lineRoom, byteRoom = lineRoom-lines, byteRoom-len(hunks)
		}
		parsed, _, unreadable := gitdiff.Parse(strings.NewReader(s.Redactor.Redact(header + hunks)))
		if unreadable != nil || len(parsed) != 1 {
			d.Cut = true
			continue
		}
		file.Path, file.Binary, file.Lines = cmp.Or(parsed[0].NewName, parsed[0].OldName), parsed[0].IsBinary || data != "", diffLines(parsed[0])
		d.Files = append(d.Files, file)
	}
	d.Cut = d.Cut || patch != ""
	return d, err
}

// cutAtLine splits text before the first line, after its own first, that starts with prefix.
func cutAtLine(text, prefix string) (before, rest string) {
	if i := strings.Index(text, "\n"+prefix); i >= 0 {
		return text[:i+1], text[i+1:]
	}
	return text, ""
}

func diffLines(file *gitdiff.File) (lines []DiffLine) {
	for _, hunk := range file.TextFragments {
		lines = append(lines, DiffLine{Kind: "hunk", Text: markup.Head(hunk.Header(), maxDiffLineBytes)})
		number := hunk.NewPosition
		for _, line := range hunk.Lines {
			row := DiffLine{Kind: lineKinds[line.Op], Text: markup.Head(strings.TrimRight(line.String(), "\r\n"), maxDiffLineBytes)}
			if line.New() {
				row.Number = number
				number++
			}
			lines = append(lines, row)
		}
	}
	return lines
}

var (
	errNoPatch = refuse(http.StatusNotFound, "", "This run has not changed anything, or its patch was deleted when the App lost the repository.")
	errNoTurn  = Invalid("turn", "must be the id of one of this run's turns.")
)

// Patch returns the change of the latest turn that made one, up to a turn unless that is empty.
// It applies to the commit that the turn began on.
func (s *Reader) Patch(ctx context.Context, v store.Viewer, id, upToTurnID string) (string, error) {
	patch, err := s.storedPatch(ctx, v, id, upToTurnID, store.WholePatch)
	return s.Redactor.RedactPatch(patch), err
}

// storedPatch is the start of Patch, not yet redacted.
func (s *Reader) storedPatch(ctx context.Context, v store.Viewer, id, upToTurnID string, maxBytes int) (string, error) {
	if _, err := s.summary(ctx, v, id); err != nil {
		return "", err
	}
	if !isText(upToTurnID) {
		return "", errNoTurn
	}
	if upToTurnID != "" {
		if turn, err := s.db.Turn(ctx, upToTurnID); err != nil && !errors.Is(err, store.ErrNotFound) {
			return "", err
		} else if turn.RunID != id {
			return "", errNoTurn
		}
	}
	patch, err := s.history.LatestPatch(ctx, id, upToTurnID, maxBytes)
	if errors.Is(err, store.ErrNotFound) {
		err = errNoPatch
	}
	return string(patch), err
}
