package run

import (
	"cmp"
	"slices"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/markup"
)

// State is a turn under way, with what it needs to know of its run.
type State struct {
	Turn
	Run     Run
	Earlier History
	// Requests are those that had joined the turn when it was last read.
	Requests []Request
	// Handled names the feedback and failed checks that need no further turn. They are stored as the turn ends.
	Handled []string
}

// Follow takes the turn where its stage has sent it.
func (s *State) Follow(next Next, now time.Time) {
	if next.Outcome != "" {
		if _, stopped := s.StopRequest(); s.Stage == StageBrief && !stopped {
			s.Consume(s.Requests...) // or they would start the same turn again
		}
		if s.Result == nil {
			s.Result = &task.Result{Usage: s.Work.Spent}
		}
		s.Result.Outcome, s.Result.Reason, s.Result.Remedy, s.Result.Log = next.Outcome, next.Why.Reason, next.Why.Remedy, next.Why.Log
		s.Work.Ended = now
	}
	if next.Stage != "" {
		s.Stage, s.Faults = next.Stage, 0
	}
}

// Fail ends the turn. A change that was ready to publish is held, so that it need not be paid for again.
func (s *State) Fail(why task.Problem) Next {
	if s.HasChange() {
		s.Delivery.Held = new(*s.Result)
	}
	return End(task.Failed, why)
}

// Consume marks requests as dealt with.
func (s *State) Consume(requests ...Request) {
	for _, r := range requests {
		if !slices.Contains(s.Scope.Consumed, r.Seq) {
			s.Scope.Consumed = append(s.Scope.Consumed, r.Seq)
		}
	}
}

// Asks is what people have asked of the turn. A bare request that came while the previous
// turn was at work is left out, since that turn has done what it asks.
func (s *State) Asks() Asks {
	last := s.Earlier.Last()
	return AsksIn(where(s.Requests, func(r Request) bool {
		doneAlready := AsksIn(r).IsBare() && r.Received.Before(last.Work.Ended) && last.Result.Outcome != task.Cancelled
		return !doneAlready
	})...)
}

// StopRequest returns the newest stop that has something to stop.
// One that merely came too late for the previous turn has not.
func (s *State) StopRequest() (stop Request, found bool) {
	begun := len(s.Requests) > 0 && s.Requests[0].Seq > s.Seq
	for _, r := range s.Requests {
		if r.Intent != Stop {
			begun = true
		} else if begun {
			stop, found = r, true
		}
	}
	return stop, found
}

// Cancel ends the turn on a stop. What was asked after the stop starts the next turn.
// A turn that nobody asked for or saw ends without a word when its pull request is closed.
func (s *State) Cancel(stop Request, pullIsClosed func() bool) Next {
	before := where(s.Requests, func(r Request) bool { return r.Seq <= stop.Seq })
	s.Scope.Asked = s.Scope.AskedWith(where(before, func(r Request) bool { return !slices.Contains(s.Scope.Consumed, r.Seq) }))
	s.Consume(before...)
	unnoticed := s.Status.Page == 0 && !AsksIn(before...).Any()
	if stop.Trigger == Closed && unnoticed && (stop.OnPull || pullIsClosed()) {
		return To(StageDone)
	}
	did := "asked to stop"
	switch {
	case stop.IsAboutInstallation():
		did = "took the repository away from agentfix"
	case stop.Trigger == Unlabeled:
		did = "removed the label"
	case stop.Trigger == Closed && stop.OnPull:
		did = "closed the pull request"
	case stop.Trigger == Closed:
		did = "closed the issue"
	}
	return End(task.Cancelled, task.Problem{Reason: cmp.Or(markup.Code(stop.Sender.Login), "The operator") + " " + did + "."})
}

// StatusPage is where the turn's status comment goes: where the turn was asked for.
func (s *State) StatusPage() int {
	if asks := s.Asks(); asks.Any() && asks.Requests[0].Trigger != API {
		return cmp.Or(s.Status.Page, asks.Requests[0].Number)
	}
	return cmp.Or(s.Status.Page, s.Run.Pull, s.Run.Issue)
}
