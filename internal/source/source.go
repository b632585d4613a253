// Package source knows just enough about source text for the proof: what is a
// comment, where the functions are, what is declared and imported, and how to
// make code say that it was reached.
//
// It reads tokens, not grammars, so it accepts any text, takes time in
// proportion to its length, and may overlook an unusual construct. Lines count from 1.
package source

import (
	"slices"
	"strings"
)

// Known reports whether the file is code in a language that this package reads.
func Known(path, text string) bool { return languageOf(path, text) != nil }

// Code returns the text without comments, Python docstrings and trailing space,
// line for line. Strings stay as they are, and so do comments that act, such as
// "#!" and "//go:build". A docstring that is a whole body becomes "pass".
// Text in an unknown language comes back unchanged.
func Code(path, text string) string {
	f := parse(path, text)
	if f == nil {
		return text
	}
	var prose []edit
	for _, c := range f.comments {
		if !f.acts(c) {
			prose = append(prose, f.erase(c))
		}
	}
	if f.lang.prose != nil {
		prose = f.lang.prose(f, prose)
	}
	quoted := make([]bool, len(f.lineStarts)+1)
	for _, t := range f.tokens {
		for line, last := t.line, t.lastLine(); line < last; line++ {
			quoted[line] = true
		}
	}
	for _, e := range prose {
		for line := f.lineOf(e.start); line <= f.lineOf(e.end); line++ {
			quoted[line] = false
		}
	}
	lines := strings.Split(apply(text, prose), "\n")
	for i := range lines {
		if !quoted[i+1] {
			lines[i] = strings.TrimRight(lines[i], f.lang.space())
		}
	}
	return strings.Join(lines, "\n")
}

func (f *file) acts(comment span) bool {
	text := f.text[comment.start:comment.end]
	return comment.start == 0 && strings.HasPrefix(text, "#!") || f.lang.directive != nil && f.lang.directive().MatchString(text)
}

// erase takes a span out, but for its line breaks, and keeps its neighbours apart.
func (f *file) erase(s span) edit {
	breaks := strings.Repeat("\n", strings.Count(f.text[s.start:s.end], "\n"))
	switch {
	case s.start == 0 || strings.IndexByte(" \t\n([", f.text[s.start-1]) >= 0:
		s.end = len(f.text) - len(strings.TrimLeft(f.text[s.end:], " \t"))
	case breaks == "" && s.end < len(f.text) && strings.IndexByte(" \t,;)]", f.text[s.end]) < 0:
		breaks = " "
	}
	return edit{s, breaks}
}

// Comment turns lines into comments that can be appended to the end of the
// file. It returns "" if the language is unknown.
func Comment(path, text, lines string) string {
	lang := languageOf(path, text)
	if lang == nil {
		return ""
	}
	var out strings.Builder
	if text != "" && !strings.HasSuffix(text, "\n") {
		out.WriteString("\n")
	}
	for line := range strings.FieldsFuncSeq(lines, func(r rune) bool { return strings.ContainsRune("\n\r\u2028\u2029", r) }) {
		if lang.comment != nil {
			out.WriteString(lang.comment(text, line) + "\n")
		} else {
			out.WriteString(lang.lineComments[0] + " " + line + "\n")
		}
	}
	return out.String()
}

// Function is a named function or method with a body.
type Function struct {
	Name string
	// Start and End are its first and last lines. Decorators and attributes are part of it.
	Start, End int

	entry site
}

// Functions lists a file's functions in the order in which they start, so an outer one comes before those in it.
func Functions(path, text string) []Function {
	f := parse(path, text)
	if f == nil {
		return nil
	}
	return f.lang.functions(f)
}

// Declared lists, in sorted order, the names that the text declares: functions,
// classes, types, top-level constants and variables, and exports.
func Declared(path, text string) []string {
	f := parse(path, text)
	if f == nil {
		return nil
	}
	var names []string
	for _, function := range f.lang.functions(f) {
		names = append(names, function.Name)
	}
	for i := range f.tokens {
		if f.among(i, f.lang.declarers) && !f.among(i-1, ". import") && f.isName(i+1) && !f.among(i+1, f.lang.declarers+" extends implements fn mut") {
			names = append(names, f.at(i+1))
		}
	}
	if f.lang.variables != nil {
		names = append(names, f.lang.variables(f)...)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" || name == "_" })
}
