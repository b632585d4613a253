package tools

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agentfix/agentfix/internal/loop"
)

const matchesListed = 10

// replaceOnce replaces the only occurrence of old, and returns the line where it
// starts. LF and CRLF match each other. Every other byte of content stays as it is.
func replaceOnce(content, old, replacement string) (edited string, line int, err error) {
	plain := withLF(content)
	old, replacement = withLF(old), withLF(replacement)
	matches := findAll(plain, old)
	switch {
	case len(matches) == 0:
		return "", 0, notFound(plain, old)
	case len(matches) > 1:
		return "", 0, ambiguous(plain, matches)
	case old == replacement:
		return "", 0, errors.New(`"old" and "new" are the same`)
	}

	// Leaving alone what the two share keeps those lines' endings in a file of mixed ones.
	start, end := matches[0], matches[0]+len(old)
	for start < end && replacement != "" && plain[start] == replacement[0] {
		start, replacement = start+1, replacement[1:]
	}
	for start < end && replacement != "" && plain[end-1] == replacement[len(replacement)-1] {
		end, replacement = end-1, replacement[:len(replacement)-1]
	}
	start, end = originalOffset(content, start), originalOffset(content, end)
	return content[:start] + withEndings(replacement, content, start, end) + content[end:], lineAt(plain, matches[0]), nil
}

func withLF(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

func lineAt(s string, offset int) int { return 1 + strings.Count(s[:offset], "\n") }

// findAll returns where old occurs, overlaps included, up to one more than are listed.
func findAll(s, old string) []int {
	var matches []int
	for from := 0; len(matches) <= matchesListed && from < len(s); {
		i := strings.Index(s[from:], old)
		if i < 0 {
			break
		}
		matches = append(matches, from+i)
		from += i + 1
	}
	return matches
}

// originalOffset maps an offset in withLF(content) to one in content.
func originalOffset(content string, offset int) int {
	at := 0
	for range offset {
		if strings.HasPrefix(content[at:], "\r\n") {
			at++
		}
		at++
	}
	return at
}

// withEndings gives the lines of s the endings of the lines in content[start:end]
// that they replace. Further lines take the last ending seen.
func withEndings(s, content string, start, end int) string {
	nearest := strings.LastIndexByte(content[:start], '\n')
	if i := strings.IndexByte(content[start:], '\n'); i >= 0 {
		nearest = start + i
	}
	var out strings.Builder
	for line := range strings.Lines(s) {
		if i := strings.IndexByte(content[start:end], '\n'); i >= 0 {
			nearest, start = start+i, start+i+1
		}
		if text, ended := strings.CutSuffix(line, "\n"); ended && nearest > 0 && content[nearest-1] == '\r' {
			line = text + "\r\n"
		}
		out.WriteString(line)
	}
	return out.String()
}

func notFound(content, old string) error {
	hint := "Read the file again and copy the text exactly."
	squeezed := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	switch {
	case strings.ContainsRune(old, utf8.RuneError) && !utf8.ValidString(content):
		hint = "The file holds bytes that are not UTF-8, which you see as \uFFFD. Choose text that leaves them out, or use bash."
	case strings.Contains(squeezed(content), squeezed(old)):
		hint = "The same text is there with different whitespace. " + hint
	}
	return fmt.Errorf(`"old" was not found. %s`, hint)
}

func ambiguous(content string, matches []int) error {
	var list strings.Builder
	for _, at := range matches[:min(len(matches), matchesListed)] {
		line, _, _ := strings.Cut(content[strings.LastIndexByte(content[:at], '\n')+1:], "\n")
		fmt.Fprintf(&list, "\nline %d: %s", lineAt(content, at), readable([]byte(loop.Clip(line, 200))))
	}
	count := fmt.Sprint(len(matches))
	if len(matches) > matchesListed {
		count = fmt.Sprint("more than ", matchesListed)
	}
	return fmt.Errorf(`"old" matches %s places. Include more of the lines around it, so that it matches only one:%s`, count, &list)
}
