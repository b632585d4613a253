package lang

import (
	"iter"
	"regexp"
	"slices"
	"strings"
)

const (
	// MaxLogBytes bounds what is kept of the output of a command or a test.
	MaxLogBytes     = 32 << 10
	maxMessageBytes = 4 << 10
	maxLineBytes    = 400
	cutMark         = "[...]"
)

var terminalCodes = regexp.MustCompile(`\x1b(\[[0-9;?]*[A-Za-z]|\(B)|[\x00\r]`)

// PlainText removes terminal codes and invalid UTF-8.
func PlainText(text string) string {
	return terminalCodes.ReplaceAllString(strings.ToValidUTF8(text, "\uFFFD"), "")
}

// sourceLine matches a place in a file, as runners write it.
var sourceLine = regexp.MustCompile(`\.\w+(:\d+|", line \d+)|^E  `)

// ShortenMessage shortens a test's message by whole lines. Runners differ on which end tells the cause,
// so both stay, and so do the lines between them that name an error or a place in the project, rather than in a library.
func ShortenMessage(message string, library *regexp.Regexp) string {
	message = strings.TrimSpace(PlainText(message))
	if len(message) <= maxMessageBytes {
		return message
	}
	lines := strings.Split(message, "\n")
	for i, line := range lines {
		if len(line) > maxLineBytes {
			lines[i] = strings.ToValidUTF8(line[:maxLineBytes], "") + " " + cutMark
		}
	}
	kept := make([]bool, len(lines))
	keep := func(order iter.Seq2[int, string], wanted func(string) bool) {
		room := maxMessageBytes / 4
		for i, line := range order {
			if !kept[i] && wanted(line) {
				if room -= len(line) + 1; room < 0 {
					return
				}
				kept[i] = true
			}
		}
	}
	anyLine := func(string) bool { return true }
	inProject := func(line string) bool { return sourceLine.MatchString(line) && !library.MatchString(line) }
	keep(slices.All(lines), anyLine)
	keep(slices.Backward(lines), anyLine)
	keep(slices.All(lines), inProject)
	keep(slices.Backward(lines), inProject)
	var short []string
	for i, line := range lines {
		if kept[i] {
			short = append(short, line)
		} else if i == 0 || kept[i-1] {
			short = append(short, cutMark)
		}
	}
	return strings.Join(short, "\n")
}
