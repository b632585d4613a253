package run

import (
	"testing"

	"github.com/agentfix/agentfix/agent/task"
)

func TestAsksAreCombined(t *testing.T) {
	got := AsksIn(said("/fix --base one --plan first", 0), event(Review, Wake, 1), said("/fix --base two", 2), said("second", 3))
	if len(got.Requests) != 3 || got.Instructions != "first\n\nsecond" || got.Base != "two" || !got.PlanOnly || !got.Commanded {
		t.Errorf("got %+v", got)
	}
	for body, bare := range map[string]bool{
		"/fix": true, "/fix --draft": true, "/fix please": false, "/fix --plan": false, "/fix --merge": false, "/fix --base x": false, "/fix --stop": false,
	} {
		if got := AsksIn(said(body, 0)).IsBare(); got != bare {
			t.Errorf("%q: IsBare is %v", body, got)
		}
	}
}

func TestNewRequestsSteerOrInterrupt(t *testing.T) {
	for _, c := range []struct {
		body, base         string
		merging, planning  bool
		steers, interrupts bool
	}{
		{body: "/fix"},
		{body: "/fix also this", steers: true},
		{body: "/fix --stop", interrupts: true},
		{body: "/fix --plan", interrupts: true},
		{body: "/fix --plan", planning: true},
		{body: "/fix --base other", base: "main", interrupts: true},
		{body: "/fix --base main", base: "main"},
		{body: "/fix --base other"},
		{body: "/add-feature", interrupts: true},
		{body: "/fix --merge carefully"},
		{body: "/fix --merge carefully", merging: true, steers: true},
	} {
		requests := []Request{said(c.body, 0)}
		steers, interrupts := len(Steering(requests, c.merging)) > 0, Interrupts(requests, task.Task{PlanOnly: c.planning}, c.base)
		if steers != c.steers || interrupts != c.interrupts {
			t.Errorf("%+v: steers %v, interrupts %v", c, steers, interrupts)
		}
	}
	if got := Steering([]Request{said("/fix --stop", 0), said("/fix next", 1)}, false); got != nil {
		t.Errorf("words after a stop steer the stopped turn: %+v", got)
	}
}

func TestStoppedWakes(t *testing.T) {
	wake, closedPull := event(Review, Wake, 0), event(Closed, Stop, 1)
	closedPull.OnPull = true
	for name, c := range map[string]struct {
		stop Request
		want int
	}{
		"a person's stop":         {said("/fix --stop", 1), 1},
		"a closed pull request":   {closedPull, 0},
		"a repository taken away": {event(Removed, Stop, 1), 0},
	} {
		if got := StoppedWakes([]Request{said("/fix", -1), wake, c.stop, wake}); len(got) != c.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
