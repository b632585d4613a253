// Package source knows just enough about source text for the proof: what is a
// comment, where the functions are, what is declared and imported, and how to
// make code say that it was reached.
//
// It reads tokens, not grammars, so it accepts any text, takes time in
// proportion to its length, and may overlook an unusual construct. Lines count from 1.
package source

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/lang/scan"
	"github.com/agentfix/agentfix/internal/languages"
)

var syntaxes = languages.Collect(func(l *lang.Language) []*scan.Syntax { return l.Syntaxes })

// parse returns nil for a file that cannot be read.
func parse(path, text string) *scan.File { return scan.Parse(syntaxOf(path, text), path, text) }

// Known reports whether the file is code in a language that this package reads.
func Known(path, text string) bool { return syntaxOf(path, text) != nil }

// Code returns the text without comments, docstrings and trailing space,
// line for line. Strings stay as they are, and so do directives, such as
// "#!" and "//go:build". A docstring that is a whole body becomes "pass".
// Text in an unknown language comes back unchanged.
func Code(path, text string) string {
	f := parse(path, text)
	if f == nil {
		return text
	}
	var prose []scan.Edit
	for _, c := range f.Comments {
		if !isDirective(f, c) {
			prose = append(prose, f.Erase(c))
		}
	}
	if f.Syntax.FixErasures != nil {
		prose = f.Syntax.FixErasures(f, prose)
	}
	quoted := make([]bool, len(f.LineStarts)+1)
	for _, t := range f.Tokens {
		for line, last := t.Line, t.LastLine(); line < last; line++ {
			quoted[line] = true
		}
	}
	for _, e := range prose {
		for line := f.LineOf(e.Start); line <= f.LineOf(e.End); line++ {
			quoted[line] = false
		}
	}
	lines := strings.Split(scan.Apply(text, prose), "\n")
	for i := range lines {
		if !quoted[i+1] {
			lines[i] = strings.TrimRight(lines[i], f.Syntax.Space())
		}
	}
	return strings.Join(lines, "\n")
}

func isDirective(f *scan.File, comment scan.Span) bool {
	text := f.Text[comment.Start:comment.End]
	return comment.Start == 0 && strings.HasPrefix(text, "#!") || f.Syntax.Directive != nil && f.Syntax.Directive().MatchString(text)
}

// Comment turns lines into comments that can be appended to the end of the
// file. It returns "" if the language is unknown.
func Comment(path, text, lines string) string {
	syntax := syntaxOf(path, text)
	if syntax == nil {
		return ""
	}
	var out strings.Builder
	if text != "" && !strings.HasSuffix(text, "\n") {
		out.WriteString("\n")
	}
	for line := range strings.FieldsFuncSeq(lines, func(r rune) bool { return strings.ContainsRune("\n\r\u2028\u2029", r) }) {
		if syntax.Comment != nil {
			out.WriteString(syntax.Comment(text, line) + "\n")
		} else {
			out.WriteString(syntax.LineComments[0] + " " + line + "\n")
		}
	}
	return out.String()
}

// Functions lists a file's functions in the order in which they start, so an outer one comes before those in it.
func Functions(path, text string) []scan.Function {
	f := parse(path, text)
	if f == nil {
		return nil
	}
	return f.Syntax.Functions(f)
}

// Declared lists, in sorted order, the names that the text declares: functions,
// classes, types, top-level constants and variables, and exports.
func Declared(path, text string) []string {
	f := parse(path, text)
	if f == nil {
		return nil
	}
	names := lo.Map(f.Syntax.Functions(f), func(function scan.Function, _ int) string { return function.Name })
	for i := range f.Tokens {
		if f.OneOf(i, f.Syntax.DeclarationKeywords) && !f.OneOf(i-1, ". import") && f.IsName(i+1) && !f.OneOf(i+1, f.Syntax.DeclarationKeywords+" extends implements fn mut") {
			names = append(names, f.At(i+1))
		}
	}
	if f.Syntax.Variables != nil {
		names = append(names, f.Syntax.Variables(f)...)
	}
	return slices.DeleteFunc(lang.Distinct(names), func(name string) bool { return name == "" || name == "_" })
}

// syntaxOf goes by the extension, or else by the "#!" line.
func syntaxOf(file, text string) *scan.Syntax {
	program := interpreter(text)
	byExtension, _ := lo.Find(syntaxes, func(s *scan.Syntax) bool { return scan.HasWord(s.Extensions, path.Ext(file)) })
	byProgram, _ := lo.Find(syntaxes, func(s *scan.Syntax) bool { return scan.HasWord(s.Interpreters, program) })
	return cmp.Or(byExtension, byProgram)
}

// interpreter names the program on a "#!" line, without its version.
func interpreter(text string) string {
	if !strings.HasPrefix(text, "#!") {
		return ""
	}
	line, _, _ := strings.Cut(text[2:min(len(text), 256)], "\n")
	words := strings.Fields(line)
	program, found := lo.Find(words, func(word string) bool {
		return path.Base(word) != "env" && word[0] != '-' && !strings.Contains(word, "=")
	})
	if !found {
		return ""
	}
	return strings.TrimRight(path.Base(program), "0123456789.")
}
