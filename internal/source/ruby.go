package source

import (
	"fmt"
	"strings"
)

var ruby = language{
	extensions:   ".rb .rake",
	checker:      "ruby",
	interpreters: "ruby",
	lineComments: []string{"#"},
	literal:      rubyLiteral,
	directive:    lazy(`^#\s*(-\*-.*)?\b(frozen[-_]string[-_]literal|(en)?coding|warn_indent|shareable_constant_value|typed)\s*:`),
	functions:    rubyFunctions,
	declarers:    "class module",
	variables:    rubyVariables,
	top:          func(f *file) site { return f.topBefore(0) },
	probe:        rubyProbe,
	imports:      rubyImports,
	holdsTests:   lazy(`(?m)^\s*((RSpec\.)?describe[ (]|def test_|test ["'])`),
}

var (
	rubyHeredoc = lazy("^<<[-~]?(?:([A-Za-z_]\\w*)|['\"`]([^'\"`\n]+)['\"`])")
	rubyPercent = lazy(`^%([qQwWiIrsx]?)([^\w\s=])`)
	// rubyPeculiar matches globals, characters and symbols that look like the start of a string or a comment.
	rubyPeculiar = lazy("^(?:\\$[^\\w\\s{]|\\?\\\\?[^\\w\\s]|:[/%`])")
)

func rubyLiteral(s *scanner) kind {
	start, c := s.pos, s.peek(0)
	switch {
	case (s.pos == 0 || s.peek(-1) == '\n') && s.has("=begin"):
		s.skipPast("\n=end")
		s.skipTo("\n")
		s.comments = append(s.comments, span{start, s.pos})
		return skipped
	case s.peek(-1) == '\n' && s.has("__END__\n"):
		s.pos = len(s.text)
		return literal
	case c == '$' || c == ':' || c == '?' && rubyExpectsValue(s):
		if m := s.match(rubyPeculiar); m != nil {
			s.skip(len(m[0]))
			return literal
		}
	case isWordByte(c):
		if s.skipWord(); (s.peek(0) == '?' || s.peek(0) == '!') && s.peek(1) != '=' {
			s.pos++
		}
		return word
	case s.among("def .") && c == '`':
		return none
	case c == '<' && s.last().text != "class" && rubyExpectsValue(s):
		if m := s.match(rubyHeredoc); m != nil {
			s.heredocs = append(s.heredocs, m[1]+m[2])
			s.skip(len(m[0]))
			return literal
		}
	case c == '/' && rubyExpectsValue(s):
		return s.quoted(quoting{open: "/", shut: "/", multiline: true, code: "#{"})
	case c == '%' && rubyExpectsValue(s):
		m := s.match(rubyPercent)
		if m == nil {
			break
		}
		if i := strings.Index("([{<", m[2]); i >= 0 {
			s.balanced(m[2][0], ")]}>"[i])
			return literal
		}
		return s.quoted(quoting{open: m[0], shut: m[2], multiline: true})
	}
	return s.quoted(quoting{open: `"`, shut: `"`, multiline: true, code: "#{"}, quoting{open: "'", shut: "'", multiline: true},
		quoting{open: "`", shut: "`", multiline: true, code: "#{"})
}

func (s *scanner) among(words string) bool { return hasWord(words, s.last().text) }

// rubyExpectsValue reports whether an operand comes next. After a name it does
// if there is a space before it and none after, as in "puts /a/".
func rubyExpectsValue(s *scanner) bool {
	switch last := s.last(); {
	case s.among("def ."):
		return false
	case s.newline || s.among("if unless elsif when while until and or not return then else in"):
		return true
	case last.kind == word:
		next := s.peek(1)
		if s.has("<<") {
			next = s.peek(2)
		}
		return s.peek(-1) == ' ' && !isDigit(last.text[0]) && strings.IndexByte(" =\n", next) < 0
	default:
		return last.kind != literal && !s.among(") ] }")
	}
}

// rubyFunctions finds the end of a method by its indentation, as too many constructs end in "end".
func rubyFunctions(f *file) (functions []Function) {
	type block struct{ function, indent int }
	var open []block
	for i, t := range f.tokens {
		for len(open) > 0 && t.first && t.kind != literal && len(f.indent(i)) <= open[len(open)-1].indent && !f.among(i, "rescue ensure else )") {
			functions[open[len(open)-1].function].End = f.token(i - 1).lastLine()
			if t.text == "end" && len(f.indent(i)) == open[len(open)-1].indent {
				functions[open[len(open)-1].function].End = t.line
			}
			open = open[:len(open)-1]
		}
		if t.text != "def" || f.among(i-1, ". :") && !t.first || f.at(i+1) == ":" {
			continue
		}
		name := i + 1
		if f.among(name+1, ". ::") {
			name += 2
		}
		last := name
		for !f.among(last+1, "( ;") && f.token(last+1).start == f.token(last).end() && last < min(name+3, len(f.tokens)-1) {
			last++
		}
		function := f.function(f.text[f.token(name).start:f.token(last).end()], i, last, site{})
		if f.at(last+1) == "(" && !f.token(last+1).first {
			last = f.after(last+1) - 1
		} else if f.at(last+1) != "=" {
			for n := 0; f.near(n) && f.at(last+1) != ";" && (!f.token(last+1).first || f.at(last) == ","); n++ {
				last = f.after(last+1) - 1
			}
		}
		function.entry = site{form: statement, at: f.token(last).end(), before: "; "}
		if f.at(last+1) == "=" {
			function.entry = f.prefixOf(last + 2)
		}
		function.End = f.token(last).line
		line := f.text[f.lineStarts[t.line-1]:t.start]
		open = append(open, block{function: len(functions), indent: len(line) - len(strings.TrimLeft(line, " \t"))})
		functions = append(functions, function)
	}
	for _, b := range open {
		functions[b.function].End = f.token(len(f.tokens) - 1).lastLine()
	}
	return functions
}

func rubyProbe(m marker) string {
	code := fmt.Sprintf("($%s ||= (::Dir.mkdir(%q) rescue 0))", m.name(), m.path)
	if m.form == prefix {
		return "!" + code + " ? nil :"
	}
	return code + ";"
}

func rubyVariables(f *file) (names []string) {
	for i, t := range f.tokens {
		if t.first && t.kind == word && f.at(i+1) == "=" && (f.indent(i) == "" || 'A' <= t.text[0] && t.text[0] <= 'Z') {
			names = append(names, t.text)
		}
	}
	return names
}

func rubyImports(f *file) (references []reference) {
	for i, t := range f.tokens {
		if !f.among(i, "require require_relative load") {
			continue
		}
		name := i + 1
		if f.at(name) == "(" {
			name++
		}
		if f.isLiteral(name) {
			references = append(references, reference{line: t.line, relative: t.text == "require_relative", paths: []string{strings.TrimSuffix(f.unquoted(name), ".rb") + ".rb"}})
		}
	}
	return references
}
