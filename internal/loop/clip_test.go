package loop

import (
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestClipFitsAndStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, limit := rapid.StringN(0, 200, -1).Draw(t, "text"), rapid.IntRange(20, 200).Draw(t, "limit")
		if got := Clip(s, limit); len(got) > limit || !utf8.ValidString(got) || (len(s) <= limit && got != s) {
			t.Fatalf("got %q", got)
		}
	})
}
