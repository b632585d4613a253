package git

import (
	"bufio"
	"context"
	"io"
	"slices"

	"github.com/samber/lo"
)

// TextStats counts, in what is written to it, all that git goes by in converting line endings.
type TextStats struct {
	// CRLFs is the number of lines that end so.
	CRLFs int64
	// NUL is set once there has been such a byte.
	NUL bool

	crs, printable, unprintable int64
	last                        byte
}

func (s *TextStats) Write(p []byte) (int, error) {
	for _, b := range p {
		switch {
		case b == '\r':
			s.crs++
		case b == '\n':
			if s.last == '\r' {
				s.CRLFs++
			}
		case b == 0x7f || b < ' ' && b != '\b' && b != '\t' && b != 0x1b && b != '\f':
			s.unprintable++
			s.NUL = s.NUL || b == 0
		default:
			s.printable++
		}
		s.last = b
	}
	return len(p), nil
}

// looksLikeText is git's guess for text=auto.
func (s *TextStats) looksLikeText() bool {
	unprintable := s.unprintable
	if s.last == 0x1a { // DOS ends a file with it.
		unprintable--
	}
	return !s.NUL && s.crs == s.CRLFs && s.printable>>7 >= unprintable
}

// Added is new content for a path.
type Added struct {
	// Old is what the path held.
	Old   Entry
	Stats TextStats
}

// Normalized returns the paths of the files whose CRLFs git add would store as LFs, given the .gitattributes of tree.
func (r *Repo) Normalized(ctx context.Context, tree string, files []Added) (map[string]bool, error) {
	paths := lo.Map(files, func(file Added, _ int) string { return file.Old.Path })
	answers, err := checkAttributes(ctx, r.git, tree, paths, "text", "crlf", "eol")
	if err != nil {
		return nil, err
	}
	const fields = 3 * 3 // A path, a name and a value, for each attribute.
	normalized := map[string]bool{}
	for i, row := range slices.Collect(slices.Chunk(answers, fields)) {
		switch textAttribute(row[2], row[5], row[8]) {
		case "set", "input":
			normalized[paths[i]] = true
		case "auto":
			if normalized[paths[i]], err = r.normalizesByGuess(ctx, files[i]); err != nil {
				return nil, err
			}
		}
	}
	return normalized, nil
}

// textAttribute folds the older crlf attribute, and eol, into text.
func textAttribute(text, crlf, eol string) string {
	for _, value := range []string{text, crlf} {
		if slices.Contains([]string{"set", "unset", "input", "auto"}, value) {
			return value
		}
	}
	if eol == "lf" || eol == "crlf" {
		return "set"
	}
	return "unset"
}

// normalizesByGuess leaves alone what is binary, and a text file that is stored with CRLF already.
func (r *Repo) normalizesByGuess(ctx context.Context, file Added) (bool, error) {
	if text := file.Stats.looksLikeText(); !text || !file.Old.Mode.Regular() {
		return text, nil
	}
	var old TextStats
	err := r.CopyBlob(ctx, &old, file.Old.ID)
	return old.CRLFs == 0 || !old.looksLikeText(), err
}

// WithLF returns a reader that gives LF for each CRLF.
func WithLF(content io.Reader) io.Reader { return lfReader{bufio.NewReader(content)} }

type lfReader struct{ source *bufio.Reader }

func (r lfReader) Read(p []byte) (n int, err error) {
	for ; n < len(p); n++ {
		if p[n], err = r.source.ReadByte(); err != nil {
			return n, err
		}
		if p[n] != '\r' {
			continue
		}
		if next, _ := r.source.Peek(1); len(next) == 1 && next[0] == '\n' { // An error comes again with the next read.
			n--
		}
	}
	return n, nil
}
