package handlers

import (
	"cmp"
	"context"

	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/store"
)

// checks wakes a run when a check finishes on the commit that it last pushed.
// Successes count too: the last check to finish may be one, after another has failed.
type checks struct{ intake }

func (checks) Handles() []string {
	return []string{"check_run", "check_suite", "workflow_run", "status"}
}

func (h checks) Handle(ctx context.Context, eventType, delivery string, payload []byte) error {
	type check struct {
		Name    string `json:"name"`
		HeadSHA string `json:"head_sha"`
	}
	var event struct {
		envelope
		Run      check  `json:"check_run"`
		Suite    check  `json:"check_suite"`
		Workflow check  `json:"workflow_run"`
		SHA      string `json:"sha"`
		State    string `json:"state"`
	}
	if err := decode(payload, &event); err != nil {
		return err
	}
	finished := event.Action == "completed" || eventType == "status" && event.State != "pending"
	r := event.request(store.CheckFinished, delivery, payload)
	r.Commit = cmp.Or(event.Run.HeadSHA, event.Suite.HeadSHA, event.Workflow.HeadSHA, event.SHA)
	if !finished || r.Commit == "" || event.Run.Name == publish.CheckName {
		return nothing("no CI check has finished")
	}
	runs, err := h.db.RunsAtHead(ctx, r.Repo.ID, r.Commit)
	return h.addIfAny(ctx, r, runs, err)
}
