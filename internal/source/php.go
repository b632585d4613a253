package source

import (
	"fmt"
	"strings"
)

var php = language{
	extensions:    ".php",
	checker:       "php",
	interpreters:  "php",
	blockComments: true,
	literal:       phpLiteral,
	// Frameworks read annotations in documentation.
	directive:  lazy(`(?s)^/\*\*.*[\s*]@[A-Z]`),
	comment:    phpComment,
	functions:  phpFunctions,
	declarers:  "class interface trait enum const",
	variables:  phpVariables,
	top:        phpTop,
	probe:      phpProbe,
	imports:    phpImports,
	holdsTests: lazy(`extends \S*TestCase\b|(?m)^(it|test)\(`),
}

var phpHeredoc = lazy(`^<<<[ \t]*['"]?(\w+)`)

// phpLiteral takes the text outside PHP's tags, with the tags, for a string.
func phpLiteral(s *scanner) kind {
	start := s.pos
	switch {
	case len(s.tokens) == 0 || s.has("?>"):
		for s.skipPast("<?"); !s.done() && !s.has("php") && !s.has("="); {
			s.skipPast("<?")
		}
		if s.has("=") {
			s.skip(1)
		} else {
			s.skip(len("php"))
		}
		return literal
	case s.has("//") || s.has("#") && !s.has("#["):
		for !s.done() && !s.has("\n") && !s.has("?>") {
			s.pos++
		}
		s.comments = append(s.comments, span{start, s.pos})
		return skipped
	case s.has("<<<"):
		if m := s.match(phpHeredoc); m != nil {
			for !s.done() && (!s.has(m[1]) || isWordByte(s.peek(len(m[1])))) {
				s.skipPast("\n")
				s.pos = len(s.text) - len(strings.TrimLeft(s.rest(), " \t"))
			}
			s.skip(len(m[1]))
			return literal
		}
	}
	return s.quoted(quoting{open: `"`, shut: `"`, multiline: true}, quoting{open: "'", shut: "'", multiline: true})
}

func phpComment(text, line string) string {
	comment := "/* " + strings.ReplaceAll(line, "*/", "* /") + " */"
	if strings.LastIndex(text, "?>") >= max(strings.LastIndex(text, "<?php"), strings.LastIndex(text, "<?=")) {
		return "<?php " + comment + " ?>"
	}
	return comment
}

func phpFunctions(f *file) (functions []Function) {
	for i := range f.tokens {
		if !f.among(i, "function fn") || f.among(i-1, "use -> ::") {
			continue
		}
		name := i + 1
		if f.at(name) == "&" {
			name++
		}
		start := f.declarationStart(i)
		if f.at(name) == "(" {
			if name = i - 2; f.at(i-1) == "static" {
				name--
			}
			if start = name; !f.among(name+1, "= =>") || f.token(name).kind == punctuation {
				continue
			}
		}
		for start < i && f.isLiteral(start) && start != name {
			start++
		}
		switch body, called := f.seek(i+1, "{ ; =>"), strings.TrimPrefix(f.unquoted(name), "$"); f.at(body) {
		case "{":
			functions = append(functions, f.block(called, start, body, f.siteAfter(body)))
		case "=>":
			functions = append(functions, f.function(called, start, f.expressionEnd(body+1), f.prefixOf(body+1)))
		}
	}
	return functions
}

// phpTop comes after the statements that must be first.
func phpTop(f *file) site {
	if !strings.HasSuffix(f.at(0), "<?php") {
		return site{}
	}
	last := 0
	for f.among(last+1, "declare namespace") {
		if last = f.seek(last+1, "; {"); last < 0 {
			return site{}
		}
	}
	return f.siteAfter(last)
}

// phpProbe remembers in a constant, which tests that compare globals do not see.
func phpProbe(m marker) string {
	code := fmt.Sprintf(`\defined('%[1]s') || \define('%[1]s', \is_dir('%[2]s') || @\mkdir('%[2]s'))`, m.name(), m.path)
	if m.form == prefix {
		return "((" + code + ") ? null : null) ??"
	}
	return code + ";"
}

func phpVariables(f *file) (names []string) {
	for i, t := range f.tokens {
		if t.depth == 0 && t.text[0] == '$' && f.at(i+1) == "=" {
			names = append(names, t.text[1:])
		} else if t.text == "define" && f.isLiteral(i+2) {
			names = append(names, f.unquoted(i+2))
		}
	}
	return names
}

func phpImports(f *file) (references []reference) {
	for i, t := range f.tokens {
		if !f.among(i, "require require_once include include_once use") {
			continue
		}
		end := f.seek(i, "; as")
		if end < 0 || f.token(end).start-t.end() > maxPath {
			continue
		}
		if t.text == "use" {
			// The first part of a namespace usually stands for a source root.
			name := strings.Trim(strings.ReplaceAll(f.text[t.end():f.token(end).start], `\`, "/"), " /") + ".php"
			_, rest, _ := strings.Cut(name, "/")
			references = append(references, reference{line: t.line, paths: []string{name, rest}})
			continue
		}
		if f.at(end-1) == ")" {
			end--
		}
		references = append(references, reference{line: t.line, paths: []string{f.unquoted(end - 1)}})
	}
	return references
}
