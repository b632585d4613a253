package loop_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/loop"
	"github.com/agentfix/agentfix/internal/scripted"
)

func actors(requests []scripted.Request) string {
	var names []string
	for _, req := range requests {
		names = append(names, req.Actor)
	}
	return strings.Join(names, " ")
}

func TestFullConversationGoesOnFromTaskSummaryAndDiff(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		tn := newTurnOn(t, api, echoTimes("a", 300_000), echoTimes("b", 300_000), scripted.Status(http.StatusUnauthorized, ""), finish)
		tn.inbox.say("Keep the old name.")
		tn.Diff = func(context.Context) (string, error) { return "+the diff", nil }
		if err := loop.Run(t.Context(), tn.Options); err == nil {
			t.Fatal("the first run was meant to fail")
		}
		requests := tn.mustFinish(t)
		if got := actors(requests); got != "coder coder summary coder coder" {
			t.Fatalf("requests: %s", got)
		}
		fresh := requests[4]
		wantIn(t, fresh.Messages[1].Text, thePrompt, "Keep the old name.", "keeps no notes", "+the diff")
		wantIn(t, fresh.Last().Text, "bbb")
		if len(fresh.Raw) > 100_000 || fresh.Last().Role != "tool" || !slices.Equal(fresh.Raw, requests[3].Raw) {
			t.Errorf("after a restart, the request has %d bytes and ends with a %s message", len(fresh.Raw), fresh.Last().Role)
		}
		if calls := tn.Budget.Usage().Calls; calls != 4 {
			t.Errorf("%d calls are counted", calls)
		}
	})
}

func TestSmallWindowIsLearnedFromAnOverflow(t *testing.T) {
	overflow := scripted.Status(http.StatusBadRequest, "prompt is too long")
	tn := newTurn(t, echoTimes("a", 30_000), echoTimes("b", 30_000), overflow, echoTimes("c", 30_000), finish)
	if got := actors(tn.mustFinish(t)); got != "coder coder coder coder summary coder" {
		t.Errorf("requests: %s", got)
	}
}

func TestShortConversationIsNotSummarisedWhateverTheCount(t *testing.T) {
	tn := newTurn(t)
	tn.Model, tn.Budget = ownModel{tool: "echo", usage: task.Usage{InputTokens: 900_000}}, loop.NewBudget(config.Limits{MaxSteps: 3}, nil)
	wantLimit(t, loop.Run(t.Context(), tn.Options), "step")
	if calls := tn.Budget.Usage().Calls; calls != 3 {
		t.Errorf("%d calls were made", calls)
	}
}

func TestHistoryGoesBeforeAnyOfTheTask(t *testing.T) {
	tn := newTurn(t, echo("a"), scripted.Status(http.StatusBadRequest, "prompt is too long"), finish)
	tn.Prompt = strings.Repeat(thePrompt, 2000)
	if got := tn.mustFinish(t)[2].Last().Text; got != tn.Prompt {
		t.Errorf("%d of the task's %d bytes were kept", len(got), len(tn.Prompt))
	}
}
