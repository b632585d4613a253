package report

import (
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/brief"
	"github.com/agentfix/agentfix/internal/discussion"
	"github.com/agentfix/agentfix/internal/run"
)

func TestAnswerTo(t *testing.T) {
	fixed, argued := []task.Reply{{ID: 7, Body: "Fixed.", Resolved: true}}, []task.Reply{{ID: 7, Body: "It is right."}}
	for name, c := range map[string]struct {
		outcome                     task.Outcome
		replies                     []task.Reply
		edited, pushed              bool
		text                        string
		answered, resolves, interim bool
	}{
		"a pushed fix":             {outcome: task.Satisfied, replies: fixed, edited: true, pushed: true, text: "Fixed.", answered: true, resolves: true},
		"an argument":              {outcome: task.NoChange, replies: argued, text: "It is right.", answered: true},
		"a fix that is only words": {outcome: task.NoChange, replies: fixed, text: "Fixed.", answered: true},
		"a fix that is not pushed": {outcome: task.MaxIterationsReached, replies: fixed, edited: true, answered: true, interim: true},
		"no reply and no change":   {outcome: task.NoChange, text: "The summary.", answered: true},
		"no reply at a limit":      {outcome: task.LimitReached, edited: true, pushed: true},
		"a stopped turn":           {outcome: task.Cancelled},
	} {
		turn := &brief.Turn{Brief: &brief.Brief{Head: "old"}}
		turn.Stage, turn.Delivery = run.StageReport, run.Delivery{Commit: "new", Pushed: c.pushed}
		if turn.Result = (&task.Result{Outcome: c.outcome, Claim: task.Claim{Summary: "The summary.", Replies: c.replies}}); c.edited {
			turn.Result.Tree = "tree"
		}
		got, answered := answerTo(turn, discussion.Point{ThreadComments: []int64{7}})
		if got.Text != c.text || answered != c.answered || got.Resolves() != c.resolves || got.Interim != c.interim {
			t.Errorf("%s: got %+v, %v", name, got, answered)
		}
	}
}
