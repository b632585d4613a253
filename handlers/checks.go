package handlers

import (
	"cmp"
	"context"

	"github.com/agentfix/agentfix/internal/run"
)

type check struct {
	HeadSHA string `json:"head_sha"`
	App     struct {
		ID int64 `json:"id"`
	} `json:"app"`
}

type checksEvent struct {
	envelope
	Run      check  `json:"check_run"`
	Suite    check  `json:"check_suite"`
	Workflow check  `json:"workflow_run"`
	SHA      string `json:"sha"`
	State    string `json:"state"`
}

// checks wakes a run when a check finishes on the commit that it last pushed.
// Successes count too: the last check to finish may be one, after another has failed.
func (in intake) checks(ctx context.Context, d delivery, event checksEvent) error {
	finished := event.Action == "completed" || d.eventType == "status" && event.State != "pending"
	r := event.request(run.CheckFinished, d)
	r.Commit = cmp.Or(event.Run.HeadSHA, event.Suite.HeadSHA, event.Workflow.HeadSHA, event.SHA)
	ours := cmp.Or(event.Run.App.ID, event.Suite.App.ID) == in.appID
	if !finished || ours || r.Commit == "" {
		return nothingToDo("no CI check has finished")
	}
	runs, err := in.db.RunsAtHead(ctx, r.Repo.ID, r.Commit)
	return in.addIfRunsFound(ctx, r, runs, err)
}
