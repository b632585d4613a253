package handlers

import (
	"context"

	"github.com/agentfix/agentfix/internal/run"
	"github.com/agentfix/agentfix/internal/store"
)

type pullRequestEvent struct {
	envelope
	Pull struct {
		Number int `json:"number"`
		store.PullStatus
	} `json:"pull_request"`
}

// pullRequest follows our pull requests as they close and reopen, and keeps their badges current.
func (in intake) pullRequest(ctx context.Context, d delivery, event pullRequestEvent) error {
	switch event.Action {
	case "closed", "reopened", "converted_to_draft", "ready_for_review":
		if err := in.db.NotePull(ctx, event.Repository.ID, event.Pull.Number, event.Pull.PullStatus); err != nil {
			return err
		}
	}
	r := event.request(run.Trigger(event.Action), d)
	if r.Trigger != run.Closed && r.Trigger != run.Reopened {
		return nothingToDo("the pull request was neither closed nor reopened")
	}
	r.Number, r.OnPull = event.Pull.Number, true
	return in.addIfFollowed(ctx, r)
}
