package agent_test

import (
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/server/servertest"
	"github.com/agentfix/agentfix/sandbox/sandboxtest"
)

const (
	buggy     = servertest.Buggy
	fixed     = servertest.Fixed
	newTest   = servertest.NewTest
	runsTests = servertest.Config
)

var (
	project = servertest.Project
	addTest = servertest.AddTest
	fixBug  = servertest.FixBug
	finish  = scripted.Finish(scripted.Finished{Summary: "add now adds."})
)

func finishAs(outcome task.Outcome, summary string) scripted.Step {
	return scripted.Finish(scripted.Finished{Outcome: string(outcome), Summary: summary})
}

// scriptedSettings returns settings whose model is a script on a loopback server.
func scriptedSettings(t *testing.T) (config.Settings, *scripted.Server) {
	t.Helper()
	sandboxtest.Require(t)
	model := scripted.New(scripted.Script{})
	server := httptest.NewServer(model)
	t.Cleanup(server.Close)
	settings := config.Defaults()
	settings.DataDir = sandboxtest.TempDir(t)
	settings.Models = config.Models{Provider: "openai", OpenAI: config.Provider{APIKey: "any", Model: "scripted", BaseURL: server.URL}}
	return settings, model
}

func contains(t *testing.T, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			t.Errorf("%q is missing from:\n%s", text, got)
		}
	}
}
