package run

import (
	"slices"
	"testing"

	"github.com/agentfix/agentfix/agent/task"
)

func TestStillHeld(t *testing.T) {
	history := History{{Delivery: Delivery{Held: &task.Result{Tree: "held"}}}}
	for name, c := range map[string]struct {
		result task.Result
		want   bool
	}{
		"an explanation":  {task.Result{Outcome: task.NoChange, Tree: "held"}, true},
		"a question":      {task.Result{Outcome: task.Question, Tree: "held"}, true},
		"further edits":   {task.Result{Outcome: task.Question, Tree: "other"}, false},
		"a stopped turn":  {task.Result{Outcome: task.Cancelled, Tree: "held"}, false},
		"a turn given up": {task.Result{Outcome: task.GaveUp, Tree: "held"}, false},
	} {
		if got := history.StillHeld(c.result) != nil; got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestPlanOnly(t *testing.T) {
	for _, c := range []struct {
		body string
		last task.Outcome
		want bool
	}{
		{"yes", task.Question, true}, {"/fix", task.Question, false}, {"/fix", task.Failed, true},
		{"/fix now", task.Failed, false}, {"/fix", task.Planned, false}, {"/fix --plan", task.Satisfied, true},
	} {
		planning := ended(c.last)
		planning.Scope.PlanOnly = true
		if got := (History{planning}).PlanOnly(AsksIn(said(c.body, 1))); got != c.want {
			t.Errorf("%q after a plan that ended as %s: got %v", c.body, c.last, got)
		}
	}
}

func TestRegression(t *testing.T) {
	result := func(check task.Status, failing string, criterion bool) task.Result {
		return task.Result{
			Proof:    &task.Proof{PerTest: true, Checks: []task.Check{{ID: "c", Name: "a check", Status: check}}, Failing: []string{failing}},
			Criteria: []task.Judgement{{Criterion: "a criterion", Pass: criterion}},
		}
	}
	good, bad := result(task.Pass, "old", true), result(task.Fail, "old", false)
	for _, c := range []struct {
		previous, next task.Result
		want           string
	}{
		{good, good, ""}, {bad, bad, ""},
		{good, task.Result{}, "its tests were not run"},
		{good, result(task.Fail, "old", true), "a check"},
		{good, result(task.Pass, "new", true), "new"},
		{good, result(task.Pass, "old", false), "a criterion"},
	} {
		if what, found := (History{published(c.previous), ended(task.Cancelled)}).Regression(c.next); what != c.want || found != (c.want != "") {
			t.Errorf("got %q, want %q", what, c.want)
		}
	}
}

func TestHistoryBindsTheTask(t *testing.T) {
	first := published(task.Result{Outcome: task.Unverified, Reason: "No tests.", Claim: task.Claim{Summary: "Done.", Kind: "some kind"}})
	stopped := ended(task.Cancelled)
	stopped.Scope = Scope{Asked: "more", Automatic: true}
	history := History{first, ended(task.Failed), stopped}
	var got task.Task
	history.AddTo(&got)
	want := []task.EarlierTurn{{Outcome: task.Unverified, Summary: "Done.\n\nHow it ended: No tests.", Commit: "pushed"}, {Asked: "more", Outcome: task.Cancelled}}
	if !slices.Equal(got.Earlier, want) || !got.Unaccepted || got.Kind != "some kind" {
		t.Errorf("got %+v", got)
	}
	if turns, _ := history.Automatic(); turns != 1 || history.IsSatisfied() {
		t.Errorf("%d automatic turns, satisfied: %v", turns, history.IsSatisfied())
	}
}
