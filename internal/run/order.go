package run

import (
	"time"
)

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
