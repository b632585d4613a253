package tools

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/outbuf"
)

const (
	// Output up to wholeBytes, as from reading an ordinary file, is shown whole.
	wholeBytes = 32 << 10
	// Of longer output the start and the end are shown. The end gets more, since results and errors come last.
	headBytes = 6 << 10
	tailBytes = 10 << 10
	// keptBytes are saved to a file, and a command is stopped at floodBytes.
	keptBytes  = 8 << 20
	floodBytes = 256 << 20

	errorLinesShown = 24
	errorLineBytes  = 240
	// longestLine is how much of an unfinished line is held back for scanning.
	longestLine = 4 << 10
)

var errFlood = errors.New("too much output")

// output takes in what a command prints, in bounded memory.
type output struct {
	total int
	kept  []byte
	end   outbuf.Tail
	// The first scanned bytes, which hold that many lines, were searched for errors.
	scanned, lines int
	unscanned      []byte
	found          []errorLine
	shapes         map[string]bool
}

type errorLine struct {
	offset, number int
	text           string
}

func (o *output) Write(p []byte) (int, error) {
	o.total += len(p)
	o.kept = append(o.kept, p[:min(len(p), keptBytes-len(o.kept))]...)
	_, _ = o.end.Write(p)
	o.unscanned = append(o.unscanned, p...)
	if o.total > wholeBytes {
		o.scan()
	}
	if o.total > floodBytes {
		return len(p), errFlood
	}
	return len(p), nil
}

var (
	// errorHints are a quick test for the few lines that are worth the pattern's time.
	errorHints   = []string{"error", "err!", "fail", "panic", "fatal", "exception", "traceback", "not ok", "assert"}
	errorPattern = regexp.MustCompile(`(?i:\b(error|fail|failed|failure|panic|panicked|fatal|exception|traceback|assert|assertion)\b)` +
		`|[a-z](Error|Exception)\b|\b(ERROR|FAIL|FATAL)|ERR!|^\s*not ok\b`)
	// passPattern spares the lines of passing tests that are named after errors.
	passPattern = regexp.MustCompile(`^\s*(=== (RUN|PAUSE|CONT)|(--- )?PASS|ok\b|[✓✔])|( PASSED\b|\.\.\. ok\s*$)`)
)

func hintsAtError(text []byte) bool {
	lower := bytes.ToLower(text)
	return slices.ContainsFunc(errorHints, func(hint string) bool { return bytes.Contains(lower, []byte(hint)) })
}

// scan looks for errors in the complete lines that have come in.
func (o *output) scan() {
	n := bytes.LastIndexByte(o.unscanned, '\n') + 1
	if len(o.unscanned)-n > longestLine {
		n = len(o.unscanned)
	}
	if block := o.unscanned[:n]; hintsAtError(block) {
		offset, number := o.scanned, o.lines+1
		for line := range bytes.Lines(block) {
			if offset+len(line) > headBytes && hintsAtError(line) {
				o.addIfError(line, offset, number)
			}
			offset, number = offset+len(line), number+1
		}
	}
	o.scanned, o.lines = o.scanned+n, o.lines+bytes.Count(o.unscanned[:n], []byte("\n"))
	o.unscanned = o.unscanned[:copy(o.unscanned, o.unscanned[n:])]
}

// addIfError keeps the first and the latest error lines. Of those that differ only
// in their numbers it keeps one, so that noise cannot crowd out the line that matters.
func (o *output) addIfError(line []byte, offset, number int) {
	const mostShapes = 1000
	shape := strings.Map(withoutDigits, string(line[:min(len(line), errorLineBytes)]))
	if o.shapes[shape] {
		return
	}
	if o.shapes == nil || len(o.shapes) == mostShapes {
		o.shapes = map[string]bool{}
	}
	o.shapes[shape] = true
	match := errorPattern.FindIndex(line)
	if match == nil || passPattern.Match(line) {
		return
	}
	if len(o.found) == errorLinesShown {
		o.found = slices.Delete(o.found, errorLinesShown/2, errorLinesShown/2+1)
	}
	start := max(0, min(match[0]-errorLineBytes/3, len(line)-errorLineBytes))
	excerpt := bytes.TrimSpace(line[start:min(len(line), start+errorLineBytes)])
	o.found = append(o.found, errorLine{offset: offset + start, number: number, text: readable(excerpt)})
}

func withoutDigits(r rune) rune {
	if r >= '0' && r <= '9' {
		return -1
	}
	return r
}

// whole returns all of the output, if it is short enough to show.
func (o *output) whole() (string, bool) {
	if o.total > wholeBytes {
		return "", false
	}
	text := readable(o.kept)
	return text, len(text) <= wholeBytes
}

// shortened returns the head, the error lines, the tail, and where the rest is.
func (o *output) shortened(where string) string {
	var out strings.Builder
	// Binary output grows when it is made readable, so each end is cut again.
	head, tail := readable(o.kept[:headBytes]), readable(o.end.Last(tailBytes))
	out.WriteString(strings.ToValidUTF8(head[:min(len(head), headBytes)], ""))
	fmt.Fprintf(&out, "\n[... cut: the output has %d bytes. %s ...]\n", o.total, where)
	between := slices.DeleteFunc(o.found, func(e errorLine) bool { return e.offset >= o.total-tailBytes })
	if len(between) > 0 {
		out.WriteString("[Lines from the cut part that look like errors:]\n")
		for _, e := range between {
			fmt.Fprintf(&out, "%d: %s\n", e.number, e.text)
		}
		out.WriteString("[The output ends:]\n")
	}
	out.WriteString(strings.ToValidUTF8(tail[max(0, len(tail)-tailBytes):], ""))
	return out.String()
}

// readable replaces the bytes that neither a provider nor a database takes as text.
func readable(data []byte) string {
	return strings.ReplaceAll(strings.ToValidUTF8(string(data), "\uFFFD"), "\x00", "\uFFFD")
}
