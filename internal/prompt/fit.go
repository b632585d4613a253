package prompt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/markup"
)

// Limits are the sizes of a prompt's sections, in bytes.
type Limits struct {
	Rules, NestedRules, Guidance, Tree, List int
	Issue, Comments, Earlier                 int
	Feedback, Hunks, Logs                    int
	CoderDiff, GraderDiff                    int
}

var limits = Limits{
	Rules: 48 << 10, NestedRules: 24 << 10, Guidance: 16 << 10, Tree: 6 << 10, List: 8 << 10,
	Issue: 64 << 10, Comments: 64 << 10, Earlier: 24 << 10,
	Feedback: 128 << 10, Hunks: 96 << 10, Logs: 32 << 10,
	CoderDiff: 32 << 10, GraderDiff: 96 << 10,
}

const (
	maxEarlierTurns = 20
	// minShare keeps each of very many texts worth reading.
	minShare = 400
)

// clip keeps the start and the end of a long text.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return markup.Head(text, limit*2/3) + "\n" + markup.Tail(text, limit/3-1)
}

// fit returns a copy of items whose texts share total bytes. Only the longest
// are cut, all to one length, so a huge one cannot crowd out the rest.
func fit[T any](items []T, total int, cut func(string, int) string, text func(*T) *string) []T {
	items = slices.Clone(items)
	sizes := lo.Map(items, func(item T, _ int) int { return len(*text(&item)) })
	slices.Sort(sizes)
	for i, size := range sizes {
		if share := total / (len(sizes) - i); size > share {
			for j := range items {
				*text(&items[j]) = cut(*text(&items[j]), max(share, minShare))
			}
			break
		}
		total -= size
	}
	return items
}

// recent is the end of a conversation.
type recent struct {
	Omitted int
	Kept    []task.Comment
}

// newest keeps as many of the last comments as fit, and always the very last.
func newest(comments []task.Comment, limit int) recent {
	const tags = 64 // what quoting adds to each
	var kept []task.Comment
	room := limit
	for _, c := range slices.Backward(comments) {
		c.Body = clip(c.Body, limit/2)
		if room -= len(c.Body) + tags; room < 0 {
			break
		}
		kept = append(kept, c)
	}
	slices.Reverse(kept)
	return recent{Omitted: len(comments) - len(kept), Kept: kept}
}

// clipDiff cuts each file's part separately, so that a lock file cannot hide the fix.
func clipDiff(diff string, limit int) string {
	const header = "\ndiff --git "
	if len(diff) <= limit {
		return diff
	}
	all := strings.Split(diff, header)
	shown := all[:min(len(all), limit/minShare)]
	text := strings.Join(fit(shown, limit, markup.Head, func(s *string) *string { return s }), header)
	if len(shown) < len(all) {
		text += fmt.Sprintf("\n(and %d more files)", len(all)-len(shown))
	}
	return text
}
