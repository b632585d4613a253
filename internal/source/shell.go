package source

import (
	"fmt"
	"strings"
)

var shell = language{
	extensions:     ".sh .bash",
	checker:        "shell",
	interpreters:   "sh bash dash ash ksh zsh",
	lineComments:   []string{"#"},
	strictNewlines: true,
	literal:        shellWord,
	functions:      shellFunctions,
	variables:      shellVariables,
	top:            func(f *file) site { return f.topBefore(0) },
	probe:          shellProbe,
	imports:        shellImports,
	holdsTests:     lazy(`(?m)^\s*(assert\w* |(function )?test\w+ ?\(\))`),
}

var shellHeredoc = lazy(`^<<-?[ \t]*['"\\]?([^\s'";&|<>()]+)['"]?`)

// shellWord scans a whole word, with its quotes and expansions.
func shellWord(s *scanner) kind {
	const separators = " \t\n;&|()<>"
	switch {
	case s.has("<<<"):
		s.skip(3)
		return punctuation
	case s.has("<<"):
		if m := s.match(shellHeredoc); m != nil {
			s.heredocs = append(s.heredocs, m[1])
			s.skip(len(m[0]))
			return literal
		}
		return none
	case s.has("(("):
		s.balanced('(', ')')
		return literal
	case strings.IndexByte(separators+"#", s.peek(0)) >= 0:
		return none
	}
	for !s.done() && strings.IndexByte(separators, s.peek(0)) < 0 {
		if s.quoted(quoting{open: "'", shut: "'", raw: true, multiline: true}, quoting{open: "$'", shut: "'", multiline: true}) == none {
			shellPart(s)
		}
	}
	return word
}

// shellPart scans an expansion, a string in double quotes or one character.
func shellPart(s *scanner) {
	if s.nesting++; s.nesting > maxNesting {
		s.pos = len(s.text)
	}
	until := func(open int, shut byte) {
		for s.skip(open); !s.done() && s.peek(0) != shut; {
			if shut == '"' || s.guess(func() bool { return shellQuote(s) }) == none {
				shellPart(s)
			}
		}
		s.skip(1)
	}
	switch {
	case s.has(`\`):
		s.skip(2)
	case s.has(`"`):
		until(1, '"')
	case s.has("${"):
		until(2, '}')
	case s.has("$(("):
		s.skip(1)
		s.balanced('(', ')')
	case s.has("$("):
		s.skip(1)
		s.embedded("(", ")")
	case s.quoted(quoting{open: "`", shut: "`", multiline: true}) == none:
		s.skip(1)
	}
	s.nesting--
}

// shellQuote scans single quotes that end on their line. In "${a:-it's}" a lone one is only a character.
func shellQuote(s *scanner) bool {
	start := s.pos
	return s.quoted(quoting{open: "'", shut: "'", raw: true}) != none && s.pos > start+1 && s.peek(-1) == '\''
}

// balanced moves past the bracket that matches the one here.
func (s *scanner) balanced(open, shut byte) {
	for depth := 0; !s.done(); {
		switch s.pos++; s.peek(-1) {
		case '\\':
			s.skip(1)
		case open:
			depth++
		case shut:
			if depth--; depth == 0 {
				return
			}
		}
	}
}

func shellFunctions(f *file) (functions []Function) {
	for i, t := range f.tokens {
		body := i + 1
		if f.at(body) == "(" && f.at(body+1) == ")" {
			body += 2
		} else if f.at(i-1) != "function" {
			continue
		}
		if t.kind == word && !strings.HasSuffix(t.text, "=") && f.among(body, "{ (") {
			functions = append(functions, f.block(t.text, i, body, f.siteAfter(body)))
		}
	}
	return functions
}

// shellProbe restores $?, which a function may start by reading.
func shellProbe(m marker) string {
	return fmt.Sprintf(`agentfix_status=$?; agentfix_restore() { return "$agentfix_status"; }; true >>%s; agentfix_restore && :;`, m.path)
}

var shellAssignment = lazy(`^([A-Za-z_]\w*)=`)

func shellVariables(f *file) (names []string) {
	for i, t := range f.tokens {
		if t.depth == 0 && (t.first || f.among(i-1, "; export readonly declare -r -a -A -x")) {
			if m := shellAssignment().FindStringSubmatch(t.text); m != nil {
				names = append(names, m[1])
			}
		}
	}
	return names
}

func shellImports(f *file) (references []reference) {
	for i, t := range f.tokens {
		if !f.among(i, ". source") || !t.first && !f.among(i-1, "; && || { ( then else do") {
			continue
		}
		// What an expansion stands for is not known: it is taken to be a directory near the script.
		name := strings.NewReplacer(`"`, "", "'", "").Replace(f.at(i + 1))
		if expansion := strings.LastIndexAny(name, "$)}`"); expansion >= 0 {
			_, name, _ = strings.Cut(name[expansion:], "/")
		}
		references = append(references, reference{line: t.line, paths: []string{name}})
	}
	return references
}
