package brief

import (
	"testing"

	"github.com/agentfix/agentfix/internal/command"
	"github.com/agentfix/agentfix/internal/discussion"
	"github.com/agentfix/agentfix/internal/run"
)

func TestMergeRuleFor(t *testing.T) {
	for _, c := range []struct {
		comment                     string
		inReview, autofix, reviewed bool
		want                        mergeRule
	}{
		{comment: "/fix", autofix: true, want: mergeAnyConflict},
		{comment: "/fix", want: neverMerge},
		{comment: "/fix do not merge main", autofix: true, reviewed: true, want: neverMerge},
		{comment: "/fix rebase and resolve the conflict", want: neverMerge},
		{comment: "/fix --merge carefully", want: alwaysMerge},
		{comment: "/fix --merge --plan", autofix: true, want: neverMerge},
		{inReview: true, autofix: true, reviewed: true, want: neverMerge},
		{autofix: true, reviewed: true, want: mergeNewConflict},
		{autofix: true, want: neverMerge},
	} {
		var asks run.Asks
		if parsed, ok := command.Parse(c.comment); ok {
			asks = run.AsksIn(run.Request{Intent: run.Ask, Command: &parsed})
		}
		if got := mergeRuleFor(asks, []discussion.Point{{Commanded: c.inReview}}, c.autofix, c.reviewed); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
