package run

import (
	"slices"
	"testing"
	"time"

	"github.com/agentfix/agentfix/agent/task"
)

func TestFollow(t *testing.T) {
	spent := task.Usage{Calls: 2}
	start := func(stage Stage, requests ...Request) *State {
		return &State{Turn: Turn{Stage: stage, Faults: 1, Work: Work{Spent: spent}}, Requests: numbered(requests...)}
	}
	for _, stay := range []Next{{}, Wait(time.Second)} {
		s := start(StagePush)
		if s.Follow(stay, noon); s.Stage != StagePush || s.Faults != 1 {
			t.Errorf("after %+v: %+v", stay, s.Turn)
		}
	}
	s := start(StagePush)
	if s.Follow(To(StageOpen), noon); s.Stage != StageOpen || s.Faults != 0 || s.Result != nil {
		t.Errorf("after a move: %+v", s.Turn)
	}

	failure := End(task.Failed, task.Problem{Reason: "why"})
	s = start(StageBrief, said("/fix", 0))
	s.Follow(failure, noon)
	if s.Stage != StageReport || s.Result.Outcome != task.Failed || s.Result.Reason != "why" || s.Result.Usage != spent || !s.Work.Ended.Equal(noon) {
		t.Errorf("after an ending: %+v with %+v", s.Turn, s.Result)
	}
	if len(s.Scope.Consumed) != 1 {
		t.Error("the request of a turn that could not read its brief would start that turn again")
	}
	s = start(StageWork, said("/fix", 0))
	if s.Follow(failure, noon); len(s.Scope.Consumed) != 0 {
		t.Error("a request that the brief did not cover is lost")
	}
}

func TestFailHoldsOnlyFinishedWork(t *testing.T) {
	for result, held := range map[*task.Result]bool{
		nil: false, {Outcome: task.Satisfied, Tree: "t"}: true, {Outcome: task.Satisfied}: false, {Outcome: task.GaveUp, Tree: "t"}: false,
	} {
		s := State{Turn: Turn{Stage: StagePush, Result: result}}
		s.Follow(s.Fail(task.Problem{}), noon)
		if s.HoldsWork() != held || s.Result.Outcome != task.Failed || held && s.Delivery.Held.Outcome != task.Satisfied {
			t.Errorf("%+v: holds %+v", result, s.Delivery.Held)
		}
	}
}

func TestStop(t *testing.T) {
	ask, stop, wake, closed := said("/fix one", 0), said("/fix --stop", 1), event(Review, Wake, 0), event(Closed, Stop, 1)
	for name, c := range map[string]struct {
		// passedOn counts the requests that the turn before left.
		passedOn   int64
		requests   []Request
		pullClosed bool
		consumed   int
		stage      Stage
		reason     string
	}{
		"no stop":                         {requests: []Request{ask}},
		"too late for the previous turn":  {passedOn: 2, requests: []Request{stop, ask}},
		"what follows starts a next turn": {requests: []Request{ask, stop, ask}, consumed: 2, stage: StageReport, reason: "`maintainer` asked to stop."},
		"the label is removed":            {requests: []Request{ask, event(Unlabeled, Stop, 1)}, consumed: 2, stage: StageReport, reason: "`maintainer` removed the label."},
		"a merge closes the issue":        {requests: []Request{wake, closed}, pullClosed: true, consumed: 2, stage: StageDone},
		"only the issue is closed":        {requests: []Request{wake, closed}, consumed: 2, stage: StageReport, reason: "`maintainer` closed the issue."},
		"someone waits for the turn":      {requests: []Request{ask, closed}, pullClosed: true, consumed: 2, stage: StageReport, reason: "`maintainer` closed the issue."},
	} {
		s := State{Turn: Turn{Seq: c.passedOn}, Requests: numbered(c.requests...)}
		var next Next
		if stop, stopped := s.StopRequest(); stopped {
			next = s.Cancel(stop, func() bool { return c.pullClosed })
		}
		if next.Stage != c.stage || next.Why.Reason != c.reason || len(s.Scope.Consumed) != c.consumed {
			t.Errorf("%s: got %+v, having consumed %v", name, next, s.Scope.Consumed)
		}
	}
}

func TestBareRequestDuringThePreviousTurnIsDoneAlready(t *testing.T) {
	for name, c := range map[string]struct {
		request Request
		last    task.Outcome
		want    bool
	}{
		"during it":         {said("/fix", -1), task.Satisfied, false},
		"with words":        {said("/fix more", -1), task.Satisfied, true},
		"after it":          {said("/fix", 1), task.Satisfied, true},
		"it was then ended": {said("/fix", -1), task.Cancelled, true},
	} {
		s := State{Earlier: History{ended(c.last)}, Requests: []Request{c.request}}
		if got := s.Asks().Any(); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestRetry(t *testing.T) {
	const half = 500 * time.Millisecond
	for name, c := range map[string]struct {
		fault  Fault
		worked bool
		age    time.Duration
		want   []time.Duration
	}{
		"a refusal":                   {fault: Fault{Kind: Permanent}, want: []time.Duration{0}},
		"before work":                 {fault: Fault{Kind: Transient}, want: []time.Duration{half, 2 * half, 0}},
		"after work":                  {fault: Fault{Kind: Transient}, worked: true, want: []time.Duration{half, 2 * half, 4 * half, 8 * half, 0}},
		"a rate limit":                {fault: Fault{RateLimited, time.Hour}, want: slices.Repeat([]time.Duration{time.Hour}, 9)},
		"an outage":                   {fault: Fault{Kind: Outage}, want: slices.Repeat([]time.Duration{OutageWait}, 9)},
		"a long outage":               {fault: Fault{Kind: Outage}, age: 48 * time.Hour, want: []time.Duration{time.Minute}},
		"one service down":            {fault: Fault{Kind: ServiceDown}, worked: true, age: time.Minute, want: slices.Repeat([]time.Duration{6 * time.Second}, 9)},
		"one service down for hours":  {fault: Fault{Kind: ServiceDown}, worked: true, age: 2 * time.Hour, want: []time.Duration{half, 2 * half, 4 * half, 8 * half, 0}},
		"one service down, no result": {fault: Fault{Kind: ServiceDown}, want: []time.Duration{half, 2 * half, 0}},
	} {
		turn := Turn{Created: noon, Work: Work{Ended: noon}}
		if c.worked {
			turn.Result = &task.Result{}
		}
		var got []time.Duration
		for range c.want {
			got = append(got, turn.Retry(c.fault, noon.Add(c.age)))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: waits %v, want %v", name, got, c.want)
		}
	}
}

func TestIsApprovedBy(t *testing.T) {
	submitted := func(body, turn string) Request {
		r := said(body, 1)
		r.Trigger, r.Approves = API, turn
		return r
	}
	late := said("/fix", -1)
	late.Received = noon.Add(time.Hour)
	for name, c := range map[string]struct {
		request   Request
		cut, want bool
	}{
		"a bare command":              {request: said("/fix", 1), want: true},
		"with words":                  {request: said("/fix publish it", 1)},
		"with a flag":                 {request: said("/fix --draft", 1)},
		"a plain comment":             {request: said("yes", 1)},
		"the label":                   {request: event(Labeled, Ask, 3600)},
		"delivered late":              {request: late},
		"a diff that comments cut":    {request: said("/fix", 1), cut: true},
		"the button":                  {request: submitted("/fix", "held"), cut: true, want: true},
		"the button of an older turn": {request: submitted("/fix", "older")},
		"a follow-up":                 {request: submitted("/fix explain", "held")},
	} {
		held := Turn{ID: "held", Work: Work{Ended: noon}}
		if got := held.IsApprovedBy(c.request, noon, !c.cut); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
