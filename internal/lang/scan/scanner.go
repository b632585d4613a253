package scan

import (
	"slices"
	"strings"
)

// MaxNesting bounds strings within strings. What lies deeper ends the scan.
const MaxNesting = 100

// Kind is what a token is.
type Kind uint8

// The kinds.
const (
	None Kind = iota
	Word
	Literal
	Punctuation
	// Skipped is text that yields no token.
	Skipped
)

// Span is a range of bytes.
type Span struct{ Start, End int }

// Token is a word, a literal or an operator.
type Token struct {
	Text        string
	Start, Line int
	// Partner is the index of the matching bracket, or -1. Depth counts the brackets around the token.
	Partner, Depth int32
	Kind           Kind
	// First says that the token starts a line that does not continue the one before.
	First bool
}

// End returns the offset after the token.
func (t Token) End() int { return t.Start + len(t.Text) }

// LastLine returns the line on which the token ends.
func (t Token) LastLine() int { return t.Line + strings.Count(t.Text, "\n") }

// Scanner splits text into tokens and comments. A string is one token, with any code in it.
type Scanner struct {
	syntax     *Syntax
	Path, Text string
	Pos        int
	Tokens     []Token
	Comments   []Span
	// Directives are the lines of C's preprocessor.
	Directives []Span

	Newline bool
	Nesting int
	// Heredocs are the words that end the documents which start on the next line.
	Heredocs []string
	// wasted counts the bytes that were scanned in vain by Try, and trying the calls of it that are under way.
	wasted, trying int
}

// Rest returns the text that is still to scan.
func (s *Scanner) Rest() string { return s.Text[s.Pos:] }

// Done reports whether all is scanned.
func (s *Scanner) Done() bool { return s.Pos >= len(s.Text) }

// Has reports whether the prefix comes next.
func (s *Scanner) Has(prefix string) bool { return strings.HasPrefix(s.Rest(), prefix) }

// Skip moves on by n bytes.
func (s *Scanner) Skip(n int) { s.Pos = min(s.Pos+n, len(s.Text)) }

// Peek returns the byte n places on, or zero.
func (s *Scanner) Peek(n int) byte {
	if i := s.Pos + n; i >= 0 && i < len(s.Text) {
		return s.Text[i]
	}
	return 0
}

// Match applies an anchored pattern to the next few bytes.
func (s *Scanner) Match(p Pattern) []string {
	return p().FindStringSubmatch(s.Text[s.Pos:min(s.Pos+80, len(s.Text))])
}

// Last returns the latest token.
func (s *Scanner) Last() Token {
	if len(s.Tokens) == 0 {
		return Token{}
	}
	return s.Tokens[len(s.Tokens)-1]
}

// SkipTo moves to the next occurrence of end, or to the end of the text.
func (s *Scanner) SkipTo(end string) {
	before, _, _ := strings.Cut(s.Rest(), end)
	s.Pos += len(before)
}

// SkipPast moves past the next occurrence of end.
func (s *Scanner) SkipPast(end string) {
	s.SkipTo(end)
	s.Skip(len(end))
}

// SkipWord moves past an identifier.
func (s *Scanner) SkipWord() {
	for IsWordByte(s.Peek(0)) {
		s.Pos++
	}
}

// IsWordByte reports whether c can be part of an identifier.
func IsWordByte(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || IsDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// IsDigit reports whether c is a decimal digit.
func IsDigit(c byte) bool { return '0' <= c && c <= '9' }

// step scans one token, comment or space.
func (s *Scanner) step() {
	start := s.Pos
	switch c := s.Peek(0); {
	case c == '\n':
		s.Pos++
		s.skipHeredocs()
		s.Newline = true
		return
	case strings.IndexByte(s.syntax.Space(), c) >= 0:
		s.Pos++
		return
	case s.Has("\\\n") || s.Has("\\\r\n"):
		s.SkipPast("\n")
		return
	}
	first := s.Newline
	found := s.syntax.Literal(s)
	switch {
	case found == Skipped || found == None && s.Comment():
		return
	case found != None:
	case IsWordByte(s.Peek(0)):
		found = Word
		s.SkipWord()
	default:
		found = Punctuation
		s.Pos += operatorLength(s.Rest())
	}
	s.Tokens = append(s.Tokens, Token{Text: s.Text[start:s.Pos], Start: start, Kind: found, First: first})
	s.Newline = false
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

// Comment scans a comment, if one starts here.
func (s *Scanner) Comment() bool {
	start := s.Pos
	switch {
	case s.syntax.BlockComments && s.Has("/*"):
		s.Pos += 2
		for depth := 1; depth > 0 && !s.Done(); s.Skip(1) {
			if s.Has("*/") {
				depth--
				s.Pos++
			} else if s.syntax.NestedComments && s.Has("/*") {
				depth++
				s.Pos++
			}
		}
	case slices.ContainsFunc(s.syntax.LineComments, s.Has), s.Pos == 0 && s.Has("#!") && !s.Has("#!["):
		s.SkipTo("\n")
	default:
		return false
	}
	s.Comments = append(s.Comments, Span{start, s.Pos})
	return true
}

// EmbeddedCode scans the code in a string, from an opening bracket to its partner, and reports whether there was any.
func (s *Scanner) EmbeddedCode(open, closing string) (found bool) {
	if s.Nesting++; s.Nesting > MaxNesting {
		s.Pos = len(s.Text)
	}
	outer, heredocs := len(s.Tokens), s.Heredocs
	s.Heredocs = nil
	s.Tokens = append(s.Tokens, Token{Text: "(", Kind: Punctuation})
	s.Skip(len(open))
	for depth := 1; depth > 0 && !s.Done(); {
		count := len(s.Tokens)
		if s.step(); len(s.Tokens) > count && s.Last().Text == open {
			depth++
		} else if len(s.Tokens) > count && s.Last().Text == closing {
			depth--
		}
	}
	found = len(s.Tokens) > outer+2
	s.Tokens, s.Heredocs = s.Tokens[:outer], heredocs
	s.Nesting--
	return found
}

// Balanced moves past the bracket that matches the one here.
func (s *Scanner) Balanced(open, closing byte) {
	for depth := 0; !s.Done(); {
		switch s.Pos++; s.Peek(-1) {
		case '\\':
			s.Skip(1)
		case open:
			depth++
		case closing:
			if depth--; depth == 0 {
				return
			}
		}
	}
}

// Quoting describes a kind of string.
type Quoting struct {
	Open, Close    string
	Raw, Multiline bool
	// Code opens an expression that "}" ends.
	Code string
}

// Quoted scans the first of the kinds of string that starts here.
func (s *Scanner) Quoted(kinds ...Quoting) Kind {
	for _, q := range kinds {
		if !s.Has(q.Open) {
			continue
		}
		for s.Skip(len(q.Open)); !s.Done() && (q.Multiline || s.Peek(0) != '\n'); {
			switch {
			case s.Has(q.Close):
				s.Skip(len(q.Close))
				return Literal
			case !q.Raw && s.Has("\\\r\n"):
				s.Skip(3)
			case !q.Raw && s.Peek(0) == '\\':
				s.Skip(2)
			case q.Code != "" && s.Has(q.Code):
				s.Skip(len(q.Code) - 1)
				s.EmbeddedCode("{", "}")
			default:
				s.Pos++
			}
		}
		return Literal
	}
	return None
}

// The usual strings, which end on their line.
var (
	DoubleQuoted = Quoting{Open: `"`, Close: `"`}
	SingleQuoted = Quoting{Open: "'", Close: "'"}
)

// Try scans what may turn out to be something else, and then goes back. Once
// wrong guesses have cost several passes over the text it makes no more.
func (s *Scanner) Try(scan func() bool) Kind {
	budget := 4*len(s.Text) + 1000
	if s.wasted > budget {
		return None
	}
	start, comments, newline := s.Pos, len(s.Comments), s.Newline
	s.trying++
	found := scan()
	if s.trying--; found {
		return Literal
	}
	s.wasted += s.Pos - start
	s.Pos, s.Comments, s.Newline = start, s.Comments[:comments], newline
	if s.wasted > budget && s.trying > 0 {
		s.Pos = len(s.Text) // The guesses around this one fail too, or each would scan the rest again.
		return Skipped
	}
	return None
}

func (s *Scanner) skipHeredocs() {
	start := s.Pos
	for _, end := range s.Heredocs {
		for found := false; !found && !s.Done(); {
			line := s.Pos
			s.SkipPast("\n")
			found = strings.TrimSpace(s.Text[line:s.Pos]) == end
		}
	}
	if s.Heredocs = nil; s.Pos > start {
		s.Tokens = append(s.Tokens, Token{Text: strings.TrimSuffix(s.Text[start:s.Pos], "\n"), Start: start, Kind: Literal})
	}
}
