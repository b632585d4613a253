package web_test

import (
	"fmt"
	"strings"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/run"
)

// What stands out in the store that seedWide fills.
const (
	// busyRepo has half of the runs, the newest among them.
	busyRepo = 5000
	// longRun has 2,000 steps with 4 KB of output each, and heavyRun 4,000 events of 16 KB.
	longRun  = "/runs/run1100000"
	heavyRun = "/runs/run1099998"
	// patchRun has a patch of 20 MB, and turnsRun 200 turns.
	patchRun = "/runs/run1099996"
	turnsRun = "/runs/run1099994"
)

// upTo starts a statement with the table n, whose i counts from 1.
func upTo(count int) string {
	return fmt.Sprintf(`WITH RECURSIVE n (i) AS (SELECT CAST(1 AS BIGINT) UNION ALL SELECT i + 1 FROM n WHERE i < %d) `, count)
}

// seedWide stores 100,000 runs from 5,000 repositories over 90 days. 10,000 are queued, as are 10,000 requests.
// The newest 100 have five turns each.
func seedWide(s site) {
	prose := strings.Repeat("It goes through the right branch. ", 10)
	output := func(size int) string {
		const line = "ok  \tthe/right/package <through> 0.01s\n"
		return strings.Repeat(line, size/len(line))
	}
	result := task.Result{Outcome: task.Satisfied, Claim: task.Claim{Summary: prose}, Usage: task.Usage{Calls: 20, CostUSD: 0.1}, Proof: &task.Proof{}}
	for range 5 {
		result.Criteria = append(result.Criteria, task.Judgement{Criterion: "It is right.", Pass: true, Evidence: prose})
		result.Proof.Checks = append(result.Proof.Checks, task.Check{Name: "The tests pass", Status: task.Pass, Detail: prose, Log: output(500)})
	}
	progress := s.json(map[string]any{"asked": prose, "report": output(4 << 10), "ended": time.Now()})

	s.exec(upTo(100_000)+`INSERT INTO runs (id, repo_id, repo_owner, repo_name, installation_id, generation, title, state, cost_usd,
			pull_number, pull_state, pull_wait, created_at, updated_at)
		SELECT 'run' || (1000000 + i), repo, 'example', 'r' || repo, 1, 1, 'Run ' || i,
			CASE WHEN i > 80000 AND i <= 90000 THEN 'queued' WHEN i % 7 = 0 THEN 'failed' ELSE 'satisfied' END, 0.5,
			i, CASE WHEN i % 3 = 0 THEN 'closed' ELSE 'merged' END, 60000, CAST($1 AS BIGINT) - (100000 - i) * 77000, 1
		FROM (SELECT i, CASE WHEN i % 2 = 0 THEN 5000 ELSE i / 2 % 4999 + 1 END AS repo FROM n) placed`, time.Now().UnixMilli())
	const insertTurns = `INSERT INTO turns (id, run_id, seq, installation_id, place, progress, result, created_at, finished_at) `
	s.exec(insertTurns+`SELECT id, id, 1, 1, '', CASE WHEN id > 'run1099000' THEN $1 ELSE '{}' END,
		CASE WHEN state = 'queued' THEN 'null' WHEN id > 'run1099000' THEN $2 ELSE '{"outcome": "failed"}' END,
		created_at, CASE WHEN state = 'queued' THEN 0 ELSE 1 END FROM runs`, progress, s.json(result))
	for runs, turns := range map[string]int{`id > 'run1099900' AND id <> 'run1099994'`: 5, `id = 'run1099994'`: 200} {
		s.exec(upTo(turns-1)+insertTurns+`SELECT id || '-' || i, id, i + 1, 1, '', $1, $2, created_at, 1 FROM runs, n WHERE `+runs, progress, s.json(result))
	}
	s.exec(`INSERT INTO requests (id, identity, repo_id, number, data, created_at, finished_at)
		SELECT id, id, 1, 1, $1, created_at, finished_at FROM turns WHERE finished_at = 0 OR run_id > 'run1099900'`,
		s.json(run.Request{Trigger: run.Comment, Intent: run.Ask, Body: prose}))
	s.exec(`INSERT INTO turn_requests (run_id, seq, turn_id, request_id) SELECT run_id, seq, id, id FROM turns WHERE run_id > 'run1099900'`)

	const insertEvents = `INSERT INTO events (run_id, seq, turn_id, data, created_at) `
	s.exec(upTo(6000)+insertEvents+`SELECT 'run1100000', i, 'run1100000', CASE i % 3 WHEN 1 THEN $1 WHEN 2 THEN $2 ELSE $3 END, 1 FROM n`,
		s.json(task.Event{Kind: task.EventModel, Text: prose}), s.json(task.Event{Kind: task.EventTool, Tool: "bash", Text: "make test"}),
		s.json(task.Event{Kind: task.EventOutput, Text: output(4 << 10)}))
	s.exec(upTo(4000)+insertEvents+`SELECT 'run1099998', i, 'run1099998', $1, 1 FROM n`, s.json(task.Event{Kind: task.EventOutput, Text: output(16 << 10)}))

	var patch strings.Builder
	for i := range 500 {
		patch.WriteString(newFile(fmt.Sprint("file", i), 1000, "const line = 'it goes through a branch'"))
	}
	s.exec(`UPDATE turns SET patch = $1 WHERE id = 'run1099996-4'`, []byte(patch.String()))
	if s.Settings.Server.DatabaseURL != "" {
		s.exec(`VACUUM ANALYZE`) // as PostgreSQL soon would by itself
	}
}

// newFile is the patch that adds a file of one line, repeated.
func newFile(name string, lines int, line string) string {
	return fmt.Sprintf("diff --git a/%[1]s b/%[1]s\nnew file mode 100644\n--- /dev/null\n+++ b/%[1]s\n@@ -0,0 +1,%[2]d @@\n", name, lines) +
		strings.Repeat("+"+line+"\n", lines)
}
