package tools

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func textOf(pieces ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOf(rapid.SampledFrom(pieces)), func(parts []string) string { return strings.Join(parts, "") })
}

func TestEditChangesOnlyTheMatch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		around, inside := textOf("a", "\n", "\r\n", "\xe9", "é"), textOf("a", "b", "\n", "é", "è")
		before, after := around.Draw(t, "before"), around.Draw(t, "after")
		old, replacement := "<"+inside.Draw(t, "old")+">", inside.Draw(t, "new")
		ending := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "ending")
		spelled := func(s string) string { return strings.ReplaceAll(s, "\n", ending) }

		got, _, err := replaceOnce(before+spelled(old)+ending+after, old, replacement)
		if want := before + spelled(replacement) + ending + after; err != nil || got != want {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	})
}

func TestOutputDoesNotDependOnHowItArrives(t *testing.T) {
	filler := strings.Repeat("a line of 世界\n", 1500)
	printed := []byte(filler + "main.go:7: error: the needle\n" + filler)
	rapid.Check(t, func(t *rapid.T) {
		var whole, pieces output
		_, _ = whole.Write(printed)
		for piece := range slices.Chunk(printed, rapid.IntRange(16, len(printed)).Draw(t, "size")) {
			_, _ = pieces.Write(piece)
		}
		if got := pieces.shortened(""); got != whole.shortened("") || !strings.Contains(got, "1501: main.go:7: error: the needle") {
			t.Fatalf("got %q", got)
		}
	})
}

func TestFloodIsStopped(t *testing.T) {
	out := output{total: floodBytes - 1}
	if _, err := out.Write([]byte("y\n")); !errors.Is(err, errFlood) {
		t.Errorf("got %v", err)
	}
}
