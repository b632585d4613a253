package markup

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/samber/lo"
)

var (
	backticks = regexp.MustCompile("`+")
	// terminalStyle matches the colours and cursor moves in a command's output.
	terminalStyle = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)
	pipe          = regexp.MustCompile(`\\?\|`)
)

// Fence returns s as a code block that nothing in s can end or act from.
// lang is trusted.
func Fence(lang, s string) string {
	s = strings.TrimRight(defuseCode(s), "\n")
	fence := backtickFence(s, 3)
	return fence + lang + "\n" + s + "\n" + fence
}

// Code returns s as a code span on one line, or nothing if s is blank.
// In a table, pass the result through Cell.
func Code(s string) string {
	s = strings.TrimSpace(strings.ReplaceAll(defuseCode(s), "\n", " "))
	if s == "" {
		return ""
	}
	ticks := backtickFence(s, 1)
	if s[0] == '`' || s[len(s)-1] == '`' {
		s = " " + s + " "
	}
	return ticks + s + ticks
}

// Cell returns Markdown, defused, as the content of one table cell.
func Cell(md string) string {
	// The letter keeps the cell's start from being read as the start of a block.
	const lead = "x "
	line := pipe.ReplaceAllString(strings.Join(strings.Fields(printable(md)), " "), `\|`)
	if defused, ok := strings.CutPrefix(Defuse(lead+line), lead); ok {
		return defused
	}
	return Code(line)
}

func defuseCode(s string) string {
	return rewriteUntilStable(printable(terminalStyle.ReplaceAllString(s, "")), everywhere)
}

// backtickFence returns more backticks than s has in a row, and no fewer than least.
func backtickFence(s string, least int) string {
	for _, run := range backticks.FindAllString(s, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

// cutMark stands where Head or Tail left something out.
const cutMark = "[…]"

// Head returns the start of s as valid UTF-8, in at most maxBytes, marked if cut.
func Head(s string, maxBytes int) string {
	s = strings.ToValidUTF8(s, "\uFFFD")
	if len(s) <= maxBytes {
		return s
	}
	end := maxBytes - len(cutMark)
	if end < 0 {
		return ""
	}
	for !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end] + cutMark
}

// Tail returns the end of s as valid UTF-8, in at most maxBytes, marked if cut.
func Tail(s string, maxBytes int) string {
	s = strings.ToValidUTF8(s, "\uFFFD")
	if len(s) <= maxBytes {
		return s
	}
	start := len(s) - maxBytes + len(cutMark)
	if start > len(s) {
		return ""
	}
	for start < len(s) && !utf8.RuneStart(s[start]) {
		start++
	}
	return cutMark + s[start:]
}

// CodeList returns the texts as inline code, with commas between them.
func CodeList(texts []string) string {
	return strings.Join(lo.Map(texts, func(text string, _ int) string { return Code(text) }), ", ")
}

// ShortList names the first few of a list, and counts the rest.
func ShortList(names []string, few int) string {
	if len(names) <= few {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
}
