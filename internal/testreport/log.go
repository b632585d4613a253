package testreport

import (
	"bytes"
	"iter"
	"regexp"
	"slices"
	"strings"
)

const (
	maxLogBytes     = 32 << 10
	maxMessageBytes = 4 << 10
	maxLineBytes    = 400
	cutMark         = "[...]"
)

// logTail keeps the end of what is written to it.
type logTail struct {
	data []byte
	// jvmCrashed is set once Maven or Gradle has said so. They write no report of it, and may even succeed.
	jvmCrashed bool
}

var jvmCrash = regexp.MustCompile(`The forked VM terminated without|There was an? (timeout|error) (or other error )?in the fork|` +
	`Process 'Gradle Test Executor \d+' finished with non-zero`)

func (l *logTail) Write(p []byte) (int, error) {
	l.data = append(l.data, p...)
	if recent := l.data[max(0, len(l.data)-len(p)-100):]; bytes.Contains(recent, []byte(" fork")) || bytes.Contains(recent, []byte("Gradle Test")) {
		l.jvmCrashed = l.jvmCrashed || jvmCrash.Match(recent)
	}
	if len(l.data) > 2*maxLogBytes {
		l.data = append(l.data[:0], l.data[len(l.data)-maxLogBytes:]...)
	}
	return len(p), nil
}

func (l *logTail) String() string {
	return plain(string(l.data[max(0, len(l.data)-maxLogBytes):]))
}

var terminalCodes = regexp.MustCompile(`\x1b(\[[0-9;?]*[A-Za-z]|\(B)|[\x00\r]`)

func plain(text string) string {
	return terminalCodes.ReplaceAllString(strings.ToValidUTF8(text, "\uFFFD"), "")
}

// sourceLine matches a place in a file, as runners write it, and foreign one that is not the project's.
var (
	sourceLine = regexp.MustCompile(`\.\w+(:\d+|", line \d+)|^E  `)
	foreign    = regexp.MustCompile(`node_modules/|node:|site-packages/|/go/src/|\bat (java|jdk|sun|org\.(junit|apache|gradle|testng))\b`)
)

// brief shortens a test's message by whole lines. Runners differ on which end tells the cause,
// so both stay, and so do the lines between them that name an error or a place in the project.
func brief(message string) string {
	message = strings.TrimSpace(plain(message))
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
	telling := func(line string) bool { return sourceLine.MatchString(line) && !foreign.MatchString(line) }
	keep(slices.All(lines), anyLine)
	keep(slices.Backward(lines), anyLine)
	keep(slices.All(lines), telling)
	keep(slices.Backward(lines), telling)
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
