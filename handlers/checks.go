package handlers

import (
	"cmp"
	"context"

	"github.com/agentfix/agentfix/internal/run"
)

// checks wakes a run when a check finishes on the commit that it last pushed.
// Successes count too: the last check to finish may be one, after another has failed.
type checks struct {
	intake
	// appID is ours, whose own check is not CI.
	appID int64
}

func (checks) Handles() []string {
	return []string{"check_run", "check_suite", "workflow_run", "status"}
}

func (h checks) Handle(ctx context.Context, eventType, delivery string, payload []byte) error {
	type check struct {
		HeadSHA string `json:"head_sha"`
		App     struct {
			ID int64 `json:"id"`
		} `json:"app"`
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
	r := event.request(run.CheckFinished, delivery, payload)
	r.Commit = cmp.Or(event.Run.HeadSHA, event.Suite.HeadSHA, event.Workflow.HeadSHA, event.SHA)
	ours := cmp.Or(event.Run.App.ID, event.Suite.App.ID) == h.appID
	if !finished || ours || r.Commit == "" {
		return nothingToDo("no CI check has finished")
	}
	runs, err := h.db.RunsAtHead(ctx, r.Repo.ID, r.Commit)
	return h.addIfRunsFound(ctx, r, runs, err)
}
