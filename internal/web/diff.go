package web

import (
	"cmp"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/agentfix/agentfix/internal/markup"
)

// A page shows this much of a patch. The download has all of it.
const (
	maxDiffFiles     = 100
	maxDiffLines     = 1500
	maxDiffLineBytes = 1000
)

type diff struct {
	Files []diffFile
	// Cut is set when some of the patch is not shown.
	Cut bool
}

type diffFile struct {
	Path           string
	Added, Deleted int64
	Binary         bool
	Lines          []diffLine
}

type diffLine struct {
	// Kind is "hunk", "added", "deleted" or "kept".
	Kind string
	// Number is the line's in the new file, or zero.
	Number int64
	Text   string
}

var lineKinds = map[gitdiff.LineOp]string{gitdiff.OpAdd: "added", gitdiff.OpDelete: "deleted", gitdiff.OpContext: "kept"}

func readDiff(patch string) (d diff) {
	files, _, err := gitdiff.Parse(strings.NewReader(patch))
	d.Cut = err != nil || len(files) > maxDiffFiles
	room := maxDiffLines
	for _, file := range files[:min(len(files), maxDiffFiles)] {
		shown := diffFile{Path: cmp.Or(file.NewName, file.OldName), Binary: file.IsBinary}
		for _, hunk := range file.TextFragments {
			shown.Added, shown.Deleted = shown.Added+hunk.LinesAdded, shown.Deleted+hunk.LinesDeleted
			lines := hunk.Lines[:min(len(hunk.Lines), room)]
			room, d.Cut = room-len(lines), d.Cut || len(lines) < len(hunk.Lines)
			if len(lines) > 0 {
				shown.Lines = append(shown.Lines, diffLine{Kind: "hunk", Text: markup.Head(hunk.Header(), maxDiffLineBytes)})
			}
			number := hunk.NewPosition
			for _, line := range lines {
				row := diffLine{Kind: lineKinds[line.Op], Text: markup.Head(strings.TrimRight(line.String(), "\r\n"), maxDiffLineBytes)}
				if line.New() {
					row.Number = number
					number++
				}
				shown.Lines = append(shown.Lines, row)
			}
		}
		d.Files = append(d.Files, shown)
	}
	return d
}
