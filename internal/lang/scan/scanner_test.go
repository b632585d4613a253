package scan

import (
	"strings"
	"testing"
)

func TestNestedWrongGuessesCostOnlyAFewPasses(t *testing.T) {
	steps := 0
	// As in JSX, "<" may start an element with code in it. Here none is ever closed.
	syntax := &Syntax{Literal: func(s *Scanner) Kind {
		if steps++; !s.Has("<{") {
			return None
		}
		return s.Try(func() bool {
			s.Skip(1)
			s.EmbeddedCode("{", "}")
			return false
		})
	}}
	text := strings.Repeat("<{", 5000)
	if f := Parse(syntax, "a", text); len(f.Tokens) != len(text) || steps > 10*len(text) {
		t.Errorf("%d bytes gave %d tokens in %d steps", len(text), len(f.Tokens), steps)
	}
}
