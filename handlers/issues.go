package handlers

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/agentfix/agentfix/internal/command"
	"github.com/agentfix/agentfix/internal/run"
)

// Label starts a run when it is added to an issue.
const Label = command.Label

type issue struct {
	Number    int       `json:"number"`
	Title     string    `json:"title"`
	Body      string    `json:"body"`
	State     string    `json:"state"`
	User      user      `json:"user"`
	UpdatedAt time.Time `json:"updated_at"`
	Pull      *struct{} `json:"pull_request"`
	Labels    []label   `json:"labels"`
}

type label struct {
	Name string `json:"name"`
}

func (l label) isOurs() bool { return strings.EqualFold(l.Name, Label) }

func (i issue) subject() *run.Subject {
	return &run.Subject{Title: i.Title, Body: i.Body, Closed: i.State == "closed", Unlabeled: !slices.ContainsFunc(i.Labels, label.isOurs)}
}

type issuesEvent struct {
	envelope
	Issue issue `json:"issue"`
	Label label `json:"label"`
}

// issues starts a run on the label, and stops it when the label goes or the issue closes.
// An issue opened with the label also sends "labeled", so "opened" needs nothing.
func (in intake) issues(ctx context.Context, d delivery, event issuesEvent) error {
	r := event.request(run.Trigger(event.Action), d)
	r.Number, r.At = event.Issue.Number, event.Issue.UpdatedAt
	ours := event.Label.isOurs()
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
	r.Subject = event.Issue.subject()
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
