package source

import (
	"slices"
	"strings"
)

// maxNesting bounds strings within strings. What lies deeper ends the scan.
const maxNesting = 100

type kind uint8

const (
	none kind = iota
	word
	literal
	punctuation
	// skipped is text that yields no token.
	skipped
)

type span struct{ start, end int }

type token struct {
	text        string
	start, line int
	// mate is the index of the matching bracket, or -1. depth counts the brackets around the token.
	mate, depth int32
	kind        kind
	// first says that the token starts a line that does not continue the one before.
	first bool
}

func (t token) end() int      { return t.start + len(t.text) }
func (t token) lastLine() int { return t.line + strings.Count(t.text, "\n") }

// scanner splits text into tokens and comments. A string is one token, with any code in it.
type scanner struct {
	lang       *language
	path, text string
	pos        int
	tokens     []token
	comments   []span
	// directives are the lines of C's preprocessor.
	directives []span

	newline bool
	nesting int
	// heredocs are the words that end the documents which start on the next line.
	heredocs []string
	// wasted counts the bytes that were scanned on a wrong guess.
	wasted int
}

func (s *scanner) rest() string           { return s.text[s.pos:] }
func (s *scanner) done() bool             { return s.pos >= len(s.text) }
func (s *scanner) has(prefix string) bool { return strings.HasPrefix(s.rest(), prefix) }
func (s *scanner) skip(n int)             { s.pos = min(s.pos+n, len(s.text)) }

// peek returns the byte n places on, or zero.
func (s *scanner) peek(n int) byte {
	if i := s.pos + n; i >= 0 && i < len(s.text) {
		return s.text[i]
	}
	return 0
}

// match applies an anchored pattern to the next few bytes.
func (s *scanner) match(p pattern) []string {
	return p().FindStringSubmatch(s.text[s.pos:min(s.pos+80, len(s.text))])
}

func (s *scanner) last() token {
	if len(s.tokens) == 0 {
		return token{}
	}
	return s.tokens[len(s.tokens)-1]
}

// skipTo moves to the next occurrence of end, or to the end of the text.
func (s *scanner) skipTo(end string) {
	before, _, _ := strings.Cut(s.rest(), end)
	s.pos += len(before)
}

func (s *scanner) skipPast(end string) {
	s.skipTo(end)
	s.skip(len(end))
}

func (s *scanner) skipWord() {
	for isWordByte(s.peek(0)) {
		s.pos++
	}
}

func isWordByte(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z'
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// step scans one token, comment or space.
func (s *scanner) step() {
	start := s.pos
	switch c := s.peek(0); {
	case c == '\n':
		s.pos++
		s.skipHeredocs()
		s.newline = true
		return
	case strings.IndexByte(s.lang.space(), c) >= 0:
		s.pos++
		return
	case s.has("\\\n") || s.has("\\\r\n"):
		s.skipPast("\n")
		return
	}
	first := s.newline
	found := s.lang.literal(s)
	switch {
	case found == skipped || found == none && s.comment():
		return
	case found != none:
	case isWordByte(s.peek(0)):
		found = word
		s.skipWord()
	default:
		found = punctuation
		s.pos += operatorLength(s.rest())
	}
	s.tokens = append(s.tokens, token{text: s.text[start:s.pos], start: start, kind: found, first: first})
	s.newline = false
}

func operatorLength(text string) int {
	switch {
	case strings.HasPrefix(text, "..."):
		return 3
	case len(text) < 2:
		return 1
	case text[1] == '=' && strings.IndexByte("=!<>+-*/%&|^:", text[0]) >= 0:
		return 2
	}
	switch text[:2] {
	case "=>", "->", "::", "?.", "??", "&&", "||", "++", "--":
		return 2
	}
	return 1
}

func (s *scanner) comment() bool {
	start := s.pos
	switch {
	case s.lang.blockComments && s.has("/*"):
		s.pos += 2
		for depth := 1; depth > 0 && !s.done(); s.skip(1) {
			if s.has("*/") {
				depth--
				s.pos++
			} else if s.lang.nestedComments && s.has("/*") {
				depth++
				s.pos++
			}
		}
	case slices.ContainsFunc(s.lang.lineComments, s.has), s.pos == 0 && s.has("#!") && !s.has("#!["):
		s.skipTo("\n")
	default:
		return false
	}
	s.comments = append(s.comments, span{start, s.pos})
	return true
}

// embedded scans the code in a string, from an opening bracket to its mate, and reports whether there was any.
func (s *scanner) embedded(open, shut string) (found bool) {
	if s.nesting++; s.nesting > maxNesting {
		s.pos = len(s.text)
	}
	outer, heredocs := len(s.tokens), s.heredocs
	s.heredocs = nil
	s.tokens = append(s.tokens, token{text: "(", kind: punctuation})
	s.skip(len(open))
	for depth := 1; depth > 0 && !s.done(); {
		count := len(s.tokens)
		if s.step(); len(s.tokens) > count && s.last().text == open {
			depth++
		} else if len(s.tokens) > count && s.last().text == shut {
			depth--
		}
	}
	found = len(s.tokens) > outer+2
	s.tokens, s.heredocs = s.tokens[:outer], heredocs
	s.nesting--
	return found
}

// quoting describes a kind of string.
type quoting struct {
	open, shut     string
	raw, multiline bool
	// code opens an expression that "}" ends.
	code string
}

// quoted scans the first of the kinds of string that starts here.
func (s *scanner) quoted(kinds ...quoting) kind {
	for _, q := range kinds {
		if !s.has(q.open) {
			continue
		}
		for s.skip(len(q.open)); !s.done() && (q.multiline || s.peek(0) != '\n'); {
			switch {
			case s.has(q.shut):
				s.skip(len(q.shut))
				return literal
			case !q.raw && s.has("\\\r\n"):
				s.skip(3)
			case !q.raw && s.peek(0) == '\\':
				s.skip(2)
			case q.code != "" && s.has(q.code):
				s.skip(len(q.code) - 1)
				s.embedded("{", "}")
			default:
				s.pos++
			}
		}
		return literal
	}
	return none
}

var (
	doubleQuoted = quoting{open: `"`, shut: `"`}
	singleQuoted = quoting{open: "'", shut: "'"}
)

// guess scans what may turn out to be something else, and then goes back. Once
// wrong guesses have cost several passes over the text it makes no more.
func (s *scanner) guess(scan func() bool) kind {
	if s.wasted > 4*len(s.text)+1000 {
		return none
	}
	start, comments, newline := s.pos, len(s.comments), s.newline
	if scan() {
		return literal
	}
	s.wasted += s.pos - start
	s.pos, s.comments, s.newline = start, s.comments[:comments], newline
	return none
}

func (s *scanner) skipHeredocs() {
	start := s.pos
	for _, end := range s.heredocs {
		for found := false; !found && !s.done(); {
			line := s.pos
			s.skipPast("\n")
			found = strings.TrimSpace(s.text[line:s.pos]) == end
		}
	}
	if s.heredocs = nil; s.pos > start {
		s.tokens = append(s.tokens, token{text: strings.TrimSuffix(s.text[start:s.pos], "\n"), start: start, kind: literal})
	}
}
