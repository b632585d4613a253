package discussion

import (
	"testing"
	"time"

	"github.com/agentfix/agentfix/internal/github"
)

func TestApprovalCoversOnlyWhatStoodAtTheTime(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	approval := Approval{At: at(10), Heard: at(20)}
	for name, c := range map[string]struct {
		created, updated, issueUpdated int64
		want                           bool
	}{
		"written before":                          {5, 5, 30, true},
		"edited before":                           {5, 9, 30, true},
		"edited in the same second":               {5, 10, 30, false},
		"edited while the event was on its way":   {5, 15, 10, false},
		"written while the event was on its way":  {15, 15, 15, false},
		"the issue's time does not move":          {15, 15, 10, true},
		"nor does it, for a comment written late": {25, 25, 10, false},
	} {
		comment := github.Comment{CreatedAt: at(c.created), UpdatedAt: at(c.updated)}
		if got := approval.covers(comment, github.Issue{UpdatedAt: at(c.issueUpdated)}); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
