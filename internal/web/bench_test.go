package web_test

import (
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/server/servertest"
	"github.com/agentfix/agentfix/internal/store"
)

// BenchmarkPages reads a SQLite store of 100,000 runs from 1,000 repositories over 90 days, whose newest run
// has 2,000 steps of 4 KB of output each. The person has access to 900 of the repositories.
func BenchmarkPages(b *testing.B) {
	rig := servertest.New(b, localhub.RepoSpec{})
	rig.Settings.Server.APIToken, rig.Settings.Server.Role = token, "web"
	s := site{rig.Start()}
	operator, person := s.asOperator(), s.as(servertest.Maintainer)
	seed(s)
	var grants []store.Grant
	for id := range int64(900) {
		grants = append(grants, store.Grant{Repo: store.Repo{ID: id, Owner: "example", Name: "any"}, CanWrite: true})
	}
	s.Must(s.Store().SetGrants(b.Context(), s.Hub.User(servertest.Maintainer).ID, grants))

	measure := func(name string, get func() answer) {
		b.Run(name, func(b *testing.B) {
			before := cpuTime(b)
			for b.Loop() {
				get().is(http.StatusOK)
			}
			b.ReportMetric(float64((cpuTime(b)-before).Milliseconds())/float64(b.N), "cpu-ms/op")
		})
	}
	const newest = "/runs/run100000"
	for _, path := range []string{"/", "/?state=failed", "/?state=planned", "/?repository=example/r7", "/overview", "/overview?days=90", newest} {
		measure("operator "+path, func() answer { return operator.get(path) })
		measure("person "+path, func() answer { return person.get(path) })
	}
	for _, path := range []string{"/runs", "/runs?limit=100&state=satisfied", newest, newest + "/events?after=3000"} {
		measure("api "+path, func() answer {
			return s.send(http.DefaultClient, "GET", "/api/v1"+path, "", "Authorization", "Bearer "+token)
		})
	}
}

// cpuTime is steadier than the clock on a busy machine. It counts the client too.
func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func seed(s site) {
	prose := strings.Repeat("It goes through the right branch. ", 10)
	result := task.Result{Outcome: task.Satisfied, Claim: task.Claim{Summary: prose}}
	for range 5 {
		result.Criteria = append(result.Criteria, task.Judgement{Criterion: "It is right.", Pass: true, Evidence: prose})
	}
	const count = `WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $1) `
	s.exec(count+`INSERT INTO runs (id, repo_id, repo_owner, repo_name, installation_id, generation, title, state, cost_usd,
			pull_number, pull_state, pull_wait, created_at, updated_at)
		SELECT printf('run%06d', i), i % 1000, 'example', 'r' || (i % 1000), 1, 1, 'Run ' || i, iif(i % 7, 'satisfied', 'failed'), 0.5,
			i, iif(i % 3, 'merged', 'closed'), 60000, $2 - (100000 - i) * 77000, $2 FROM n`, 100_000, time.Now().UnixMilli())
	s.exec(`INSERT INTO turns (id, run_id, seq, installation_id, place, result, created_at, finished_at)
		SELECT id, id, 1, 1, 'next', iif(id > 'run090000', $1, '{"outcome": "failed"}'), created_at, updated_at FROM runs`, s.json(result))
	s.exec(count+`INSERT INTO events (run_id, seq, turn_id, data, created_at)
		SELECT 'run100000', i, 'run100000', CASE i % 3 WHEN 1 THEN $2 WHEN 2 THEN $3 ELSE $4 END, 1 FROM n`, 6000,
		s.json(task.Event{Kind: task.EventModel, Text: prose}), s.json(task.Event{Kind: task.EventTool, Tool: "bash", Text: "make test"}),
		s.json(task.Event{Kind: task.EventOutput, Text: strings.Repeat("ok  \tthe/right/package <through> 0.01s\n", 105)}))
}
