package run

import (
	"time"
)

// Action is what is done about a request.
type Action int

// The actions.
const (
	// Ignore ends the request without a word.
	Ignore Action = iota
	// StartWork starts a run, steers its turn, or gives it another.
	StartWork
	// StopWork stops the run's turn, or withdraws its question.
	StopWork
	// WakeRun has a turn read what is new on the run's pull request, and decide whose words count.
	WakeRun
	// RunCommand carries out the request's slash command.
	RunCommand
	// RefuseOwner says that this server does not work on the repository.
	RefuseOwner
	// RefuseSender says that it takes write access.
	RefuseSender
)

// Access is what decides who may start work, whether by comment, label, API or dashboard.
type Access struct {
	// Served is set when the operator has this server work on the repository.
	Served bool
	// CanWrite is set when the sender can push to it.
	CanWrite bool
}

// Check returns StartWork, or the refusal.
func (a Access) Check() Action {
	switch {
	case !a.Served:
		return RefuseOwner
	case !a.CanWrite:
		return RefuseSender
	default:
		return StartWork
	}
}

// Event is a request from an issue or pull request, with the facts that decide on it.
type Event struct {
	Request
	// Run is the run at that issue or pull request. It has no ID if there is none.
	Run Run
	// Access.CanWrite need be known only if NeedsWriteAccess.
	Access Access
	// FromApp is set for the App's own comments, and ForOthers for a comment that is addressed to someone else.
	FromApp, ForOthers bool
}

// NeedsWriteAccess reports whether the event could be an order. Anything else is at most feedback.
func (e Event) NeedsWriteAccess() bool {
	switch e.Trigger {
	case Review, ReviewComment:
		// On our own pull request a plain /fix is feedback, which is answered where it was given.
		return e.Command != nil && (!e.Run.Owns(e.Number) || !e.Command.IsPlain())
	case Comment:
		return e.Command != nil || e.Run.AwaitsAnswer()
	case Closed, Reopened:
		return false // whoever could close it has made the work moot
	default:
		return true
	}
}

// Decide says what is done about the event. Only /fix is ever refused aloud: an issue
// template applies the label in the name of whoever opens the issue.
func (e Event) Decide() Action {
	check := e.Access.Check()
	switch {
	case check == RefuseOwner && e.IsFix():
		return RefuseOwner
	case check == RefuseOwner:
		return Ignore
	case e.Trigger == Closed:
		return StopWork
	case !e.NeedsWriteAccess(), check == RefuseSender && !e.IsFix():
		return e.wake()
	case check == RefuseSender:
		return RefuseSender
	case e.Trigger == Labeled:
		return StartWork
	case e.Trigger == Unlabeled:
		return StopWork
	case e.Command != nil:
		return RunCommand
	default:
		return e.DecideRemark()
	}
}

// DecideRemark is Decide for a maintainer's comment that holds no command of ours. It may answer the run's question.
func (e Event) DecideRemark() Action {
	if e.Run.AwaitsAnswer() && !e.Subject.Closed && !e.ForOthers {
		return StartWork
	}
	return e.wake()
}

func (e Event) wake() Action {
	// Our own comments come this far on a pull request that was opened in someone else's name.
	if !e.Run.Owns(e.Number) || e.Run.PullClosed || e.FromApp {
		return Ignore
	}
	return WakeRun
}

// GitHub delivers events in any order, and its times are whole seconds.

// IsOvertaken reports whether work was asked for after a stop that is delivered only now.
// Within one second, a command that found the label gone came after its removal.
func IsOvertaken(stop Request, joined []Request) bool {
	if stop.At.IsZero() {
		return false
	}
	foundGone := false
	for _, ask := range AsksIn(joined...).Requests {
		switch {
		case ask.Trigger == Labeled && stop.Trigger == Unlabeled:
			foundGone = false // LabelMayBeLate has put these two in order
		case ask.At.After(stop.At):
			return true
		case ask.At.Equal(stop.At) && ask.Number == stop.Number && ask.Subject != nil:
			foundGone = ask.Subject.Unlabeled && stop.Trigger == Unlabeled
		}
	}
	return foundGone
}

// LabelMayBeLate reports whether adding or removing the label may have been reversed by an event that arrived first.
// Joined are the run's requests so far, and removed is when the label is last known to have been removed.
func LabelMayBeLate(event Request, joined []Request, removed time.Time) bool {
	labels := where(joined, func(r Request) bool { return r.Trigger == Labeled })
	if event.Trigger == Labeled {
		// A removal in the same second is taken to have ended an earlier label, if there was one.
		return !removed.IsZero() && (removed.After(event.At) || removed.Equal(event.At) && len(labels) == 0)
	}
	for i, label := range labels {
		// A label in the same second is taken to be the one that was removed, if it is the first.
		if label.At.After(event.At) || i > 0 && label.At.Equal(event.At) {
			return true
		}
	}
	return false
}
