package proof

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	// place matches a file and line, as Go, Node, Java, Rust, pytest and Python's tracebacks write them.
	place = regexp.MustCompile(`([\w.-]+\.[A-Za-z]\w*)(?:", line |:)(\d+)(?::\d+)?`)
	// stackFrame matches the lines that only say how the code got there.
	stackFrame = regexp.MustCompile(`^(at |File "|goroutine |created by |\S+\.go:\d+( \+0x\w+)?$|[\w./*()\[\]-]+\(.*\)$|\S+:\d+: (in \S+)?$|\d+: \S+$)`)
	// volatile matches addresses, times, durations, temporary paths and the like.
	volatile = regexp.MustCompile(`0x[0-9a-f]+|@[0-9a-f]{5,}|\d{4}[-/]\d\d[-/]\d\d|\d+:\d\d:[\d.]+|` +
		`\b[\d.]+ ?([nµum]?s|seconds?)\b|/tmp/\S+|(127\.0\.0\.1|localhost):\d+|' \(\d+\) panicked`)
	quotedCode = regexp.MustCompile(`^[>\s]*(\d+ \|\s*)?`)
	digits     = regexp.MustCompile(`\d+`)
)

// failureReader reduces a failing test's message to what says where and how it failed.
type failureReader struct {
	// isSteady reports whether a file of that name is a test file whose lines have not moved.
	isSteady func(name string) bool
	// changedLines are the trimmed lines of the changed files, which tracebacks quote.
	changedLines map[string]bool
}

func (f failureReader) facts(message string) (facts []string) {
	for line := range strings.Lines(message) {
		line = strings.TrimSpace(line)
		for _, match := range place.FindAllStringSubmatch(line, -1) {
			if f.isSteady(match[1]) {
				facts = append(facts, match[1]+":"+match[2])
			}
		}
		if alphanumeric.MatchString(line) && !stackFrame.MatchString(line) && !f.changedLines[quotedCode.ReplaceAllString(line, "")] {
			facts = append(facts, place.ReplaceAllString(volatile.ReplaceAllString(line, ""), ""))
		}
	}
	return distinct(facts)
}

// differs reports whether a message says something that none on the base did.
// What varies between those is noise, and as much of it is allowed.
func (f failureReader) differs(message string, onBase []string) bool {
	var known [][]string
	for _, old := range onBase {
		known = append(known, f.facts(old))
	}
	unheardOf := func(facts []string, others [][]string) int {
		return len(filter(facts, func(fact string) bool {
			return !slices.ContainsFunc(others, func(other []string) bool { return slices.Contains(other, fact) })
		}))
	}
	noise := 0
	for i := 1; i < len(known); i++ {
		noise = max(noise, unheardOf(known[i], known[i-1:i]))
	}
	return unheardOf(f.facts(message), known) > noise
}

// hasNewComplaints reports whether a checker's output has lines that the base's lacks, beyond its counts and line numbers.
func hasNewComplaints(log string, onBase []string, changed []string) bool {
	complaints := func(log string) []string {
		return filter(strings.Split(digits.ReplaceAllString(volatile.ReplaceAllString(log, ""), ""), "\n"), alphanumeric.MatchString)
	}
	now := complaints(log)
	return all(onBase, func(oldLog string) bool {
		old := complaints(oldLog)
		left := map[string]int{}
		for _, line := range old {
			left[strings.Join(strings.Fields(line), " ")]++
		}
		return slices.ContainsFunc(now, func(line string) bool {
			line = strings.Join(strings.Fields(line), " ")
			left[line]--
			aboutTheChange := func(file string) bool { return strings.Contains(line, digits.ReplaceAllString(path.Base(file), "")) }
			return left[line] < 0 && (len(now) > len(old) || slices.ContainsFunc(changed, aboutTheChange))
		})
	})
}
