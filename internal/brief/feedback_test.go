package brief

import (
	"slices"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/internal/discussion"
)

func TestTurnTakesItsShareOfTheFeedback(t *testing.T) {
	for _, c := range []struct{ points, bytes, taken int }{
		{3, 10, 3}, {pointsPerTurn + 5, 10, pointsPerTurn}, {5, bytesPerTurn / 2, 2}, {2, 2 * bytesPerTurn, 1},
	} {
		point := discussion.Point{Items: []string{"item"}}
		point.Body = strings.Repeat("x", c.bytes)
		var b Brief
		if b.take(slices.Repeat([]discussion.Point{point}, c.points)); len(b.Task.Feedback) != c.taken || len(b.Left) != c.points-c.taken {
			t.Errorf("%+v: took %d and left %d", c, len(b.Task.Feedback), len(b.Left))
		}
	}
}
