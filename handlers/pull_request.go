package handlers

import (
	"context"

	"github.com/agentfix/agentfix/internal/run"
	"github.com/agentfix/agentfix/internal/store"
)

type pull struct {
	Number int  `json:"number"`
	User   user `json:"user"`
}

// pullRequest follows our pull requests as they close and reopen, and keeps their badges current.
type pullRequest struct{ intake }

func (pullRequest) Handles() []string { return []string{"pull_request"} }

func (h pullRequest) Handle(ctx context.Context, _, delivery string, payload []byte) error {
	var event struct {
		envelope
		Pull struct {
			pull
			store.PullStatus
		} `json:"pull_request"`
	}
	if err := decode(payload, &event); err != nil {
		return err
	}
	switch event.Action {
	case "closed", "reopened", "converted_to_draft", "ready_for_review":
		if err := h.db.NotePull(ctx, event.Repository.ID, event.Pull.Number, event.Pull.PullStatus); err != nil {
			return err
		}
	}
	r := event.request(run.Trigger(event.Action), delivery, payload)
	if r.Trigger != run.Closed && r.Trigger != run.Reopened {
		return nothingToDo("the pull request was neither closed nor reopened")
	}
	r.Number, r.OnPull = event.Pull.Number, true
	return h.addIfFollowed(ctx, r)
}
