package server_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/store/storetest"
)

func TestMetricsNeedTheTokenAndFollowTheWork(t *testing.T) {
	r := prepare(t, nil)
	process := r.Spawn("AGENTFIX_WORKERS=1", "AGENTFIX_PRICES=scripted=3/15")
	for _, token := range []string{"", "another token"} {
		status, _ := process.Get("/metrics", token)
		equal(t, "without the token", status, http.StatusUnauthorized)
	}
	equal(t, "queue age at first", process.Metrics()["agentfix_queue_age_seconds"], 0)

	busy, reached, resume := r.Pause(alreadyFixed)
	r.Play(busy, alreadyFixed)
	labelled(r)
	reached()
	labelled(r)
	r.Admitted()
	eventually(t, "the queue to age", func() bool { return process.Metrics()["agentfix_queue_age_seconds"] > 0 })
	equal(t, "turns in the queue", process.Metrics()[`agentfix_queue_depth{queue="turns"}`], 2)
	resume()

	eventually(t, "both outcomes", func() bool { return process.Metrics()[`agentfix_turns_total{outcome="no_change"}`] == 2 })
	metrics := process.Metrics()
	equal(t, "queue age at last", metrics["agentfix_queue_age_seconds"], 0)
	for _, name := range []string{
		"agentfix_spend_usd_total", `agentfix_tokens_total{kind="input"}`, `agentfix_phase_seconds_sum{phase="work"}`,
		fmt.Sprintf(`agentfix_github_rate_limit_remaining{installation="%d"}`, r.Repo.InstallationID()),
	} {
		if metrics[name] <= 0 {
			t.Errorf("%s has not moved", name)
		}
	}
}

func TestBackupOfARunningServerMovesItToPostgreSQL(t *testing.T) {
	r := prepare(t, nil)
	db := func(succeeds bool, says string, args ...string) {
		t.Helper()
		out, err := r.Command(nil, append([]string{"db"}, args...)...).CombinedOutput()
		r.Has(string(out), says)
		equal(t, fmt.Sprint(args, " succeeds"), err == nil, succeeds)
	}
	backup := filepath.Join(t.TempDir(), "my backup?.db")
	db(false, "no database to back up", "backup", backup)

	process := r.Spawn()
	cutShort, reached, _ := r.Pause(finish)
	r.Play(addTest, fixBug, cutShort, finish)
	issue := labelled(r)
	reached()
	db(true, "Backed up", "backup", backup)
	db(false, "exists already", "backup", backup)
	db(false, "in use already", "restore", backup)
	process.Kill()
	before, err := os.ReadFile(backup)
	r.Must(err)

	r.Settings.Server.DatabaseURL = storetest.PostgresURL(t)
	db(false, "is not a backup", "restore", "operations_test.go")
	db(true, "Restored", "restore", backup)
	if after, err := os.ReadFile(backup); err != nil || !bytes.Equal(before, after) {
		t.Errorf("restoring changed the backup (%v)", err)
	}
	r.Spawn(r.Disk())
	r.Outcome(issue, 1, task.Satisfied)
	equal(t, "comments", len(r.Repo.Comments(issue)), 1)
	equal(t, "coder's calls", len(r.Requests("coder")), 4)
}
