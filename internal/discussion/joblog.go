package discussion

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/markup"
)

const (
	closingLines = 60
	linesBefore  = 3
	linesAfter   = 8
	longestLine  = 500
	excerptBytes = 16 << 10
	runnerError  = "##[error]"
)

var (
	// decoration is the runner's time stamp, and colour.
	decoration = regexp.MustCompile(`(?m)^\x{FEFF}?\d{4}-\d\d-\d\dT[\d:.]+Z ?|\x1b\[[0-9;]*[A-Za-z]|\r`)
	errorLine  = regexp.MustCompile(`(?i)\b(fail(ed|ure)?|\w*error|panic|fatal|\w*exception|traceback|not ok)\b|[✗✖✕●]|^E  |^\s*\S+\.\w+:\d+`)
	// volatile is what differs between two runs that fail in the same way.
	volatile = regexp.MustCompile(`\d+(\.\d+)? ?(ns|µs|ms|s|sec|seconds)\b|\b0x[0-9a-f]+|\b[0-9a-f]{7,}\b|/tmp/\S+|:\d+|line \d+|\d{4}-\d\d-\d\d[T ]?\d*`)
)

// excerpt keeps the lines of a job's log that report errors, with their surroundings and
// the end of the failing step. The signature is the same for logs that fail in the same way.
func excerpt(log string) (text, signature string) {
	lines := strings.Split(strings.TrimSpace(decoration.ReplaceAllString(log, "")), "\n")
	// What follows the runner's last error is its own cleaning up.
	for i, line := range slices.Backward(lines) {
		if strings.Contains(line, runnerError) {
			lines = lines[:i+1]
			break
		}
	}

	keep := make([]bool, len(lines))
	var errors []string
	for i, line := range lines {
		keep[i] = keep[i] || i >= len(lines)-closingLines
		if errorLine.MatchString(line) {
			for near := max(i-linesBefore, 0); near <= min(i+linesAfter, len(lines)-1); near++ {
				keep[near] = true
			}
			if !strings.Contains(line, "Process completed with exit code") {
				errors = append(errors, line)
			}
		}
	}
	var kept strings.Builder
	for i, line := range lines {
		if keep[i] {
			kept.WriteString(markup.Head(line, longestLine) + "\n")
		} else if i == 0 || keep[i-1] {
			kept.WriteString("[...]\n")
		}
	}
	text = strings.TrimSpace(kept.String())
	if len(text) > excerptBytes {
		// The first error is often the cause of the rest.
		text = markup.Head(text, excerptBytes/2) + "\n" + markup.Tail(text, excerptBytes/2)
	}
	if len(errors) == 0 {
		errors = []string{text}
	}
	return text, fmt.Sprintf("%.8x", sha256.Sum256([]byte(volatile.ReplaceAllString(strings.Join(errors, "\n"), ""))))
}
