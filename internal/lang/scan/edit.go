package scan

import (
	"fmt"
	"slices"
	"strings"
)

// Form is what a site can take.
type Form uint8

// The forms.
const (
	NoProbe Form = iota
	Statement
	// Prefix is code that makes, with the expression after it, an expression of the same value.
	Prefix
)

// Site is a place for a probe, and what must surround it there.
type Site struct {
	Form          Form
	At            int
	Before, After string
}

// SiteAfter is the site for a statement after token i.
func (f *File) SiteAfter(i int) Site { return Site{Form: Statement, At: f.Token(i).End(), Before: " "} }

// PrefixOf is the site in front of the expression that starts at token i.
func (f *File) PrefixOf(i int) Site { return Site{Form: Prefix, At: f.Token(i).Start, After: " "} }

// Marker is what a language needs to write one probe.
type Marker struct {
	Form Form
	// Path is the entry to make. It needs no escaping.
	Path string
	// ID is an identifier that is unique to the file, and Index counts the file's probes.
	ID    string
	Index int
}

// Name is an identifier that is unique to the probe.
func (m Marker) Name() string { return fmt.Sprintf("%s_%d", m.ID, m.Index) }

// TopBefore is the site before a file's token i, or on a new last line if there is no such token.
func (f *File) TopBefore(i int) Site {
	if i >= len(f.Tokens) {
		return Site{Form: Statement, At: len(f.Text), Before: "\n", After: "\n"}
	}
	return Site{Form: Statement, At: f.Token(i).Start, After: " "}
}

// Erase takes a span out, but for its line breaks, and keeps its neighbours apart.
func (f *File) Erase(s Span) Edit {
	breaks := strings.Repeat("\n", strings.Count(f.Text[s.Start:s.End], "\n"))
	switch {
	case s.Start == 0 || strings.IndexByte(" \t\n([", f.Text[s.Start-1]) >= 0:
		s.End = len(f.Text) - len(strings.TrimLeft(f.Text[s.End:], " \t"))
	case breaks == "" && s.End < len(f.Text) && strings.IndexByte(" \t,;)]", f.Text[s.End]) < 0:
		breaks = " "
	}
	return Edit{s, breaks}
}

// Edit replaces a span of text.
type Edit struct {
	Span
	Text string
}

// Insert returns an edit that adds text.
func Insert(at int, text string) Edit { return Edit{Span{at, at}, text} }

// Apply makes edits, in the order given where they start at one place.
func Apply(text string, edits []Edit) string {
	slices.SortStableFunc(edits, func(a, b Edit) int { return a.Start - b.Start })
	var out strings.Builder
	at := 0
	for _, e := range edits {
		if e.Start >= at {
			out.WriteString(text[at:e.Start])
			out.WriteString(e.Text)
			at = e.End
		}
	}
	out.WriteString(text[at:])
	return out.String()
}
