package server_test

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/scripted"
)

func TestQueuedIssuesOutlastTheProvidersOutage(t *testing.T) {
	r := prepare(t, nil)
	r.Settings.Server.Workers = 1
	r.Start()
	var recovered atomic.Bool
	r.Play(scripted.Forever(scripted.Func(func(context.Context, scripted.Request) scripted.Step {
		if recovered.Load() {
			return alreadyFixed
		}
		return scripted.Status(http.StatusServiceUnavailable, `{"error": {"message": "Down for repairs"}}`)
	})))
	first := labelled(r)
	r.WaitFor("the reason for the wait", func() bool { return strings.Contains(written(r, first), "Down for repairs") })
	issues := []int{first, labelled(r), labelled(r)}
	r.Admitted()
	r.Has(r.Statuses(first)[0].Body, "state=working", "Waiting for the model's provider")
	recovered.Store(true)
	for _, issue := range issues {
		r.Outcome(issue, 1, task.NoChange)
	}
}
