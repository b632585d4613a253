package handlers

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/agentfix/agentfix/internal/command"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/run"
)

// Label starts a run when it is added to an issue.
const Label = command.Label

func subjectOf(i github.Issue) *run.Subject {
	return &run.Subject{Title: i.Title, Body: i.Body, Closed: i.State == "closed", Unlabeled: !i.HasLabel(Label)}
}

type issuesEvent struct {
	envelope
	Issue github.Issue `json:"issue"`
	Label github.Label `json:"label"`
}

// issues starts a run on the label, and stops it when the label goes or the issue closes.
// An issue opened with the label also sends "labeled", so "opened" needs nothing.
func (in intake) issues(ctx context.Context, d delivery, event issuesEvent) error {
	r := event.request(run.Trigger(event.Action), d)
	r.Number, r.At = event.Issue.Number, event.Issue.UpdatedAt
	ours := strings.EqualFold(event.Label.Name, Label)
	switch {
	case r.Trigger == run.Closed:
		return in.addIfFollowed(ctx, r)
	case r.Trigger == run.Unlabeled && ours:
		return in.unlabeled(ctx, r)
	case r.Trigger != run.Labeled || !ours:
		return nothingToDo("the " + Label + " label was neither added nor removed")
	case r.Sender.Bot:
		return nothingToDo("bots cannot start a run")
	}
	r.Subject = subjectOf(event.Issue)
	return in.add(ctx, r)
}

// unlabeled remembers even a removal that has nothing to stop, since the label's own event may be still to come.
func (in intake) unlabeled(ctx context.Context, r run.Request) error {
	err := in.addIfFollowed(ctx, r)
	if errors.Is(err, ErrNothingToDo) {
		return cmp.Or(in.db.NoteUnlabeled(ctx, r), err)
	}
	return err
}
