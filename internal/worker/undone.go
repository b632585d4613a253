package worker

import (
	"context"
	"slices"

	"github.com/agentfix/agentfix/internal/command"
	"github.com/agentfix/agentfix/internal/store"
)

// labelEventIsUndone reports whether adding or removing the label was reversed by an event that arrived first.
// The issue's present labels decide, but only once there is such a doubt: an event in its turn is believed.
func (a *admission) labelEventIsUndone(ctx context.Context) (bool, error) {
	added, mayBeLate := a.request.Trigger == store.Labeled, a.removalMayBeLate
	if added {
		mayBeLate = a.labelMayBeLate
	} else if err := a.Store.NoteUnlabeled(ctx, a.request); err != nil {
		return false, err
	}
	if doubt, err := mayBeLate(ctx); err != nil || !doubt {
		return false, err
	}
	issue, err := a.GitHub.Issue(ctx, a.request.Number)
	if refusedForGood(err) {
		return false, nil
	}
	return err == nil && issue.HasLabel(command.Label) != added, err
}

// GitHub's times are whole seconds. A removal in the same second is taken to have ended an earlier label, if there was one.
func (a *admission) labelMayBeLate(ctx context.Context) (bool, error) {
	removed, err := a.Store.LastUnlabeled(ctx, a.request)
	if err != nil || removed.IsZero() || removed.Before(a.request.At) {
		return false, err
	}
	labels, err := a.labelsSoFar(ctx)
	return removed.After(a.request.At) || len(labels) == 0, err
}

// A label in the same second is taken to be the one that was removed, if it is the first.
func (a *admission) removalMayBeLate(ctx context.Context) (bool, error) {
	labels, err := a.labelsSoFar(ctx)
	for i, label := range labels {
		if label.At.After(a.request.At) || i > 0 && label.At.Equal(a.request.At) {
			return true, nil
		}
	}
	return false, err
}

// labelsSoFar returns the requests by label that the run has had.
func (a *admission) labelsSoFar(ctx context.Context) ([]store.Request, error) {
	requests, err := a.Store.RunRequests(ctx, a.run.ID)
	return slices.DeleteFunc(requests, func(r store.Request) bool { return r.Trigger != store.Labeled }), err
}

// isOvertaken reports whether work was asked for after a stop that is delivered only now.
// Within one second, a command that found the label gone came after its removal.
func isOvertaken(stop store.Request, joined []store.Request) bool {
	if stop.At.IsZero() {
		return false
	}
	foundGone := false
	for _, ask := range wishOf(joined).asks {
		switch {
		case ask.Trigger == store.Labeled && stop.Trigger == store.Unlabeled:
			foundGone = false // labelEventIsUndone has put these two in order
		case ask.At.After(stop.At):
			return true
		case ask.At.Equal(stop.At) && ask.Number == stop.Number && ask.Subject != nil:
			foundGone = ask.Subject.Unlabeled && stop.Trigger == store.Unlabeled
		}
	}
	return foundGone
}
