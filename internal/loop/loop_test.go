package loop_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/loop"
	"github.com/agentfix/agentfix/internal/scripted"
)

func TestHistoryOnlyGrowsAndEndsWithTheLastResult(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		tn := newTurnOn(t, api, scripted.Together(scripted.Say("Looking."), echo("a"), echo("")), echo("c"), finish)
		tn.Images = []task.Image{{MediaType: "image/png", Data: []byte("picture")}}
		requests := tn.mustFinish(t)

		want := []scripted.Message{
			{Role: "system", Text: "You fix bugs."},
			{Role: "user", Text: thePrompt, Images: 1},
			{Role: "assistant", Text: "Looking.", Calls: []scripted.Call{
				{ID: "call_1_0", Name: "echo", Arguments: `{"text":"a","times":1}`},
				{ID: "call_1_1", Name: "echo", Arguments: `{"text":"","times":1}`},
			}},
			{Role: "tool", CallID: "call_1_0", Text: "a"},
			{Role: "tool", CallID: "call_1_1", Text: "(empty)"},
			{Role: "assistant", Calls: []scripted.Call{{ID: "call_2_0", Name: "echo", Arguments: `{"text":"c","times":1}`}}},
			{Role: "tool", CallID: "call_2_0", Text: "c"},
		}
		for i, n := range []int{2, 5, 7} {
			if diff := cmp.Diff(want[:n], requests[i].Messages); diff != "" {
				t.Errorf("request %d (-want +got):\n%s", i, diff)
			}
		}
	})
}

func TestEventsComeInOrderAndAddUpToTheUsage(t *testing.T) {
	tn := newTurn(t, echo("a"), finish)
	tn.mustFinish(t)
	var story []string
	var usage task.Usage
	for _, e := range tn.events {
		story = append(story, fmt.Sprint(e.Actor, " ", e.Kind, " ", e.Tool, " ", e.Text))
		usage = usage.Plus(e.Usage)
	}
	want := []string{
		"worker model  ", "worker tool echo ", "worker output echo a",
		"worker model  ", "worker tool finish changed", "worker output finish ",
	}
	if diff := cmp.Diff(want, story); diff != "" {
		t.Error(diff)
	}
	if usage != tn.Budget.Usage() || usage.Calls != 2 {
		t.Errorf("the events add up to %+v, and the budget to %+v", usage, tn.Budget.Usage())
	}
}

func TestUnknownToolIsAnswered(t *testing.T) {
	requests := newTurn(t, scripted.Tool("browse", "{}"), finish).mustFinish(t)
	wantIn(t, requests[1].Last().Text, `no tool named "browse"`, "finish, echo")
}

func TestAReplyWithNoCallGetsAFewReminders(t *testing.T) {
	tn := newTurn(t, scripted.Say(`{"plan": []}`), echo("a"), scripted.Forever(scripted.Say("All done!")))
	if err := loop.Run(t.Context(), tn.Options); !errors.Is(err, loop.ErrStuck) {
		t.Fatalf("got %v", err)
	}
	requests := tn.server.Requests()
	wantIn(t, requests[1].Last().Text, "call finish")
	if len(requests) != 6 {
		t.Errorf("%d requests were made", len(requests))
	}
}

func TestRepeatedFinishIsNotStuck(t *testing.T) {
	tn := newTurn(t, scripted.Forever(finish))
	attempts := 0
	tn.Tools[0] = ending("finish", func(context.Context) (loop.Reply, error) {
		attempts++
		return loop.Reply{Text: "A test fails.", Done: attempts == 20}, nil
	})
	if got := tn.mustFinish(t)[19].Last().Text; got != "A test fails." {
		t.Errorf("the model was shown %q", got)
	}
}

func TestRerunningACommandBetweenChangesIsNoRepetition(t *testing.T) {
	var steps []scripted.Step
	for i := range 15 {
		steps = append(steps, echo(fmt.Sprint("edit ", i)), echo("the tests fail"))
	}
	requests := newTurn(t, append(steps, finish)...).mustFinish(t)
	if strings.Contains(requests[30].Text(), "Warning") {
		t.Error("the model was warned")
	}
}

func TestSteeringFollowsTheLastResultOnce(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		var tn *turn
		tn = newTurnOn(t, api, scripted.Func(func(context.Context, scripted.Request) scripted.Step {
			tn.inbox.say("Keep the old name.")
			return echo("a")
		}), echo("b"), finish)
		requests := tn.mustFinish(t)
		wantIn(t, requests[1].Last().Text, "maintainer", "Keep the old name.")
		if n := strings.Count(requests[2].Text(), "Keep the old name."); n != 1 {
			t.Errorf("the steering appears %d times", n)
		}
	})
}

func TestSteeringDuringTheFinalCallIsNotLost(t *testing.T) {
	var tn *turn
	tn = newTurn(t, scripted.Func(func(context.Context, scripted.Request) scripted.Step {
		tn.inbox.say("Also update the docs.")
		return finish
	}), echo("docs"), finish)
	requests := tn.mustFinish(t)
	if len(requests) != 3 {
		t.Fatalf("%d requests were made", len(requests))
	}
	wantIn(t, requests[1].Text(), "Not run")
	wantIn(t, requests[1].Last().Text, "Also update the docs.")
}

func TestCancelInterruptsTheModel(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		ctx, cancel := context.WithCancel(t.Context())
		tn := newTurnOn(t, api, scripted.Func(func(request context.Context, _ scripted.Request) scripted.Step {
			cancel()
			<-request.Done()
			return finish
		}))
		if err := loop.Run(ctx, tn.Options); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}

// The model answers by the length of the history, so it can be asked the same thing twice.
func TestCrashAtAnyPointGivesTheSameConversation(t *testing.T) {
	steps := []scripted.Step{scripted.Together(echo("a"), echo("b")), scripted.Say("Hmm."), echo("a"), echo("a"), finish}
	byHistory := scripted.Forever(scripted.Func(func(_ context.Context, req scripted.Request) scripted.Step {
		return steps[len(slices.DeleteFunc(slices.Clone(req.Messages), func(m scripted.Message) bool { return m.Role != "assistant" }))]
	}))
	whole := newTurn(t, byHistory)
	whole.inbox.say("Be careful.")
	want := whole.mustFinish(t)[len(steps)-1].Text()
	wantIn(t, want, "Be careful.", "Warning")

	crash := errors.New("killed")
	for at := range whole.journal.entries {
		tn := newTurn(t, byHistory)
		tn.inbox.say("Be careful.")
		tn.journal.refuse = func() error {
			if len(tn.journal.entries) == at {
				return crash
			}
			return nil
		}
		if err := loop.Run(t.Context(), tn.Options); !errors.Is(err, crash) {
			t.Fatalf("got %v", err)
		}
		tn.journal.refuse, tn.Budget = nil, loop.NewBudget(config.Limits{}, nil)
		tn.journal.entries = append(tn.journal.entries, task.Entry{Kind: "attempt", Data: json.RawMessage(`[1]`)})
		requests := tn.mustFinish(t)
		if diff := cmp.Diff(want, requests[len(requests)-1].Text()); diff != "" {
			t.Errorf("after a crash at entry %d:\n%s", at, diff)
		}
		if calls := tn.Budget.Usage().Calls; calls != len(steps) {
			t.Errorf("after a crash at entry %d, %d calls are counted", at, calls)
		}
	}
}

func TestCallThatEndedTheLoopRunsAgain(t *testing.T) {
	tn := newTurn(t, echo("a"), finish)
	finishes := 0
	tn.Tools[0] = ending("finish", func(context.Context) (loop.Reply, error) {
		finishes++
		return loop.Reply{Done: true}, nil
	})
	tn.mustFinish(t)
	requests := tn.mustFinish(t)
	if finishes != 2 || len(requests) != 2 || len(tn.echoed) != 1 || tn.Budget.Usage().Calls != 2 {
		t.Errorf("%d finishes, %d requests, echoes %q, usage %+v", finishes, len(requests), tn.echoed, tn.Budget.Usage())
	}
}

func TestEachConversationInAJournalGoesOnByItself(t *testing.T) {
	tn := newTurn(t, finish)
	tn.Budget = loop.NewBudget(config.Limits{MaxSteps: 1}, nil)
	tn.mustFinish(t)

	grader := tn.Options
	grader.Actor, grader.Prompt = loop.Grader, "Grade it."
	grader.Tools = []loop.Tool{ending("verdict", func(context.Context) (loop.Reply, error) { return loop.Reply{Done: true}, nil })}
	for _, grader.Conversation = range []string{"first", "second", "first"} {
		if err := loop.Run(t.Context(), grader); err != nil {
			t.Fatal(err)
		}
	}
	tn.Budget = loop.NewBudget(config.Limits{MaxSteps: 1}, nil)
	requests := tn.mustFinish(t)
	if len(requests) != 3 || len(requests[2].Messages) != 2 || tn.Budget.Usage().Calls != 3 {
		t.Errorf("%d requests, the last with %q; usage %+v", len(requests), requests[len(requests)-1].Text(), tn.Budget.Usage())
	}
}
