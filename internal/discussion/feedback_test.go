package discussion

import (
	"slices"
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/github"
)

func TestPointsOfDifferentKindsNeverShareAnID(t *testing.T) {
	inline := []github.ReviewComment{{Comment: github.Comment{ID: 1}}, {Comment: github.Comment{ID: 2}}}
	points := []Point{{Feedback: task.Feedback{ID: 2}, ThreadComments: []int64{1, 2}}}
	for _, id := range []int64{1, 7, 7, 2} {
		points = append(points, Point{Feedback: task.Feedback{ID: id}})
	}
	assignUniqueIDs(points, inline)
	var got []int64
	for _, point := range points {
		got = append(got, point.ID)
	}
	if want := []int64{2, 8, 7, 9, 10}; !slices.Equal(got, want) {
		t.Errorf("got ids %v, want %v", got, want)
	}
}
