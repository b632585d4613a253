package main

import (
	"strings"
	"testing"

	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/server/servertest"
)

func TestRunsReadsAndStopsAServersRuns(t *testing.T) {
	rig := servertest.New(t, localhub.RepoSpec{})
	rig.Settings.Server.APIToken = "the-operators-token"
	rig.Start()
	onlyEnvironment(t, "AGENTFIX_DATA_DIR", t.TempDir(), "AGENTFIX_PUBLIC_URL", rig.URL, "AGENTFIX_API_TOKEN", rig.Settings.Server.APIToken)
	runs := func(code int, line string, parts ...string) string {
		t.Helper()
		var out strings.Builder
		if got := execute(t.Context(), strings.Fields("runs "+line), &out, &out); got != code {
			t.Fatalf("runs %s exited with %d:\n%s", line, got, &out)
		}
		rig.Has(out.String(), parts...)
		return out.String()
	}
	runs(0, "list", "No runs.")

	_, pull := rig.Fix(scripted.Bash(`printf 'bell\a\n'`), servertest.AddTest, servertest.FixBug, servertest.Finish)
	rig.Idle()
	_, row, _ := strings.Cut(runs(0, "list --state satisfied", "#2 open", "add subtracts"), "\n")
	id := strings.Fields(row)[0]
	runs(0, "show "+id, "Turn 1 (label): satisfied", "Proof:", "/example/project/pull/2")
	runs(0, "show "+rig.URL+"/runs/"+id+"?until=3", "Turn 1 (label): satisfied")
	runs(0, "show --json "+id, `"state":"satisfied"`)
	rig.Lacks(runs(0, "logs "+id, "bash   printf", "output bell"), "\a")
	runs(0, "patch "+id, "+"+servertest.Fixed)

	paused, reached, _ := rig.Pause(servertest.Finish)
	rig.Play(paused)
	rig.Repo.Comment(servertest.Maintainer, pull.Number, "/fix once more")
	reached()
	runs(0, "cancel "+id)
	runs(0, "logs --follow "+id)
	rig.Idle()
	rig.Fix()
	_, hint, _ := strings.Cut(runs(0, "list --limit 1", "--before"), "--before ")
	runs(0, "list --limit 1 --before "+strings.Fields(hint)[0], id)
	runs(0, "list --json", `"state":"cancelled"`)

	runs(2, "show none", "no run with this id")
	runs(2, "show", "the id of one run")
	runs(2, "list --server "+rig.URL+"/elsewhere", "answered 404")
	runs(2, "list --server "+strings.TrimPrefix(rig.URL, "http://"), "--server must start with http")
	runs(0, "list --server "+rig.URL+"/api/v1/", id)
	runs(2, "list --repository project", "OWNER/NAME")
	t.Setenv("AGENTFIX_API_TOKEN", "wrong")
	runs(2, "list", "AGENTFIX_API_TOKEN")
}
