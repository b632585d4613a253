package server_test

// This file runs in commit 0d37859, not here. README.md says how.

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/server/servertest"
	"github.com/agentfix/agentfix/internal/store"
	"github.com/agentfix/agentfix/internal/store/storetest"
)

func TestRecord(t *testing.T) {
	for _, kind := range []string{"sqlite", "postgres"} {
		t.Run(kind, func(t *testing.T) {
			r := &recorder{Rig: prepare(t, nil), kind: kind, issues: map[string]int{}}
			r.record()
		})
	}
}

type recorder struct {
	*servertest.Rig
	kind    string
	db      *sql.DB
	process *servertest.Process
	issues  map[string]int
	session string
	// stuck holds the names of the turns that have come to where they are to be killed.
	stuck sync.Map
}

func (r *recorder) record() {
	driver, source := "sqlite", store.File(r.Settings.DataDir)+"?_pragma=busy_timeout(60000)"
	if r.kind == "postgres" {
		r.Settings.Server.DatabaseURL = storetest.PostgresURL(r)
		driver, source = "pgx", r.Settings.Server.DatabaseURL
	}
	var err error
	r.db, err = sql.Open(driver, source)
	r.Must(err)
	defer r.db.Close()
	r.Hub.User(outsider)
	r.Must(config.Saved{GitHub: r.Settings.GitHub, Provider: "openai", Key: "any"}.Save(r.Settings.DataDir))
	r.Play(scripted.Forever(scripted.Func(r.coder)))
	r.Grade(scripted.Forever(scripted.Func(r.grader)))

	r.process = r.Spawn("AGENTFIX_WORKERS=32", "AGENTFIX_PRICES=scripted=3/15")
	r.finishRuns()
	r.signIn()
	r.killTurns()
	r.process = r.Spawn("AGENTFIX_ROLE=web")
	r.leaveRequests()
	r.saveAnswers()
	if r.kind == "sqlite" {
		r.saveBackup()
	}
	r.process.Kill()
	r.saveDatabase()
	r.saveGitHub()
}

func (r *recorder) open(by, name string) int {
	r.issues[name] = r.Repo.OpenIssue(by, "["+name+"] add subtracts", "`add 2 2` prints 0.")
	return r.issues[name]
}

func (r *recorder) ask(name string) { r.Repo.Label(maintainer, r.issues[name], label) }

func (r *recorder) review(name string) (pull int) {
	for _, p := range r.Repo.Pulls() {
		if p.Head == fmt.Sprint("agent-fix-", r.issues[name]) {
			pull = p.Number
		}
	}
	remark(r.Rig, reviewer, pull, servertest.WantsChange)
	return pull
}

var caseName = regexp.MustCompile(`\[([a-z ]+)\] add subtracts`)

func (r *recorder) stall(ctx context.Context, name string) {
	r.stuck.Store(name, true)
	<-ctx.Done()
}

func (r *recorder) coder(ctx context.Context, req scripted.Request) scripted.Step {
	name, first := caseName.FindStringSubmatch(req.Text())[1], req.Last().Role != "tool"
	switch {
	case name == "question":
		return finishAs(task.Question, "Should add take negative numbers?")
	case name == "no change":
		return finishAs(task.NoChange, "Nothing is wrong.")
	case name == "failed":
		return scripted.Status(http.StatusBadRequest, "no such model")
	case name == "held" && first:
		return scripted.Together(addTest, fixBug, scripted.Write("Makefile", "release:\n\t./upload\n"), scripted.Bash("echo edits are made"))
	case name == "proving" && first:
		hangsToday := fmt.Sprintf("[ $(date +%%s) -gt %d ] || sleep 600\n", time.Now().Add(4*time.Minute).Unix())
		return scripted.Together(scripted.Write("tests/test_add.sh", hangsToday+servertest.NewTest), fixBug, scripted.Bash("echo edits are made"))
	case name == "briefed", name == "working" && !first,
		name == "feedback" && !first && strings.Contains(req.Text(), servertest.WantsChange):
		r.stall(ctx, name)
	case name == "settled" && !first:
		r.WaitFor("the status comment", func() bool { return len(r.Statuses(r.issues[name])) > 0 })
		r.stallAt(name, localhub.Fault{Method: "PATCH", Path: fmt.Sprint("/comments/", r.Statuses(r.issues[name])[0].ID), Body: "state=satisfied"})
	}
	return servertest.Steady
}

func (r *recorder) grader(ctx context.Context, req scripted.Request) scripted.Step {
	if strings.Contains(req.Text(), "[grading]") {
		if req.Last().Role != "tool" {
			return scripted.Bash("cat calc.sh")
		}
		r.stall(ctx, "grading")
	}
	return scripted.Pass()
}

func (r *recorder) stallAt(name string, at localhub.Fault) {
	at.Stall, at.Times, at.Do = true, localhub.Always, func() { r.stuck.Store(name, true) }
	r.Hub.Inject(at)
}

func (r *recorder) finishRuns() {
	ends := map[string]task.Outcome{
		"reviewed": task.Satisfied, "feedback": task.Satisfied, "question": task.Question, "held": task.Question, "failed": task.Failed,
	}
	for name := range ends {
		r.open(map[bool]string{true: outsider, false: maintainer}[name == "held"], name)
		r.ask(name)
	}
	req, err := http.NewRequest("POST", r.process.URL+"/api/v1/runs",
		strings.NewReader(`{"repository": "example/project", "prompt": "[no change] add subtracts"}`))
	r.Must(err)
	req.Header = http.Header{"Authorization": {"Bearer " + servertest.Token}, "Idempotency-Key": {"a-key"}, "Content-Type": {"application/json"}}
	resp, err := http.DefaultClient.Do(req)
	r.Must(err)
	equal(r, "starting a run", resp.StatusCode, http.StatusAccepted)
	for name, outcome := range ends {
		r.Outcome(r.issues[name], 1, outcome)
	}
	r.Outcome(r.review("reviewed"), 1, task.Satisfied)
	r.Idle()
}

func (r *recorder) signIn() {
	jar, _ := cookiejar.New(nil)
	browser := http.Client{Jar: jar}
	resp, err := browser.Get(r.process.URL + "/auth/github?next=/account")
	r.Must(err)
	resp, err = browser.PostForm(resp.Request.URL.String(), url.Values{"login": {maintainer}})
	r.Must(err)
	page, _ := io.ReadAll(resp.Body)
	r.Has(string(page), "<h1>"+maintainer)
	r.session = jar.Cookies(resp.Request.URL)[0].String()
}

// refuse makes the database refuse a change to a turn, for stages whose end no request to GitHub marks.
func (r *recorder) refuse(trigger, name, change string) (undo string) {
	when := fmt.Sprintf(`%s AND NEW.run_id IN (SELECT id FROM runs WHERE issue_number = %d)`, change, r.issues[name])
	create := `CREATE TRIGGER ` + trigger + ` BEFORE UPDATE ON turns WHEN ` + when + ` BEGIN SELECT RAISE(ABORT, '` + trigger + `'); END`
	undo = `DROP TRIGGER ` + trigger + `;`
	if r.kind == "postgres" {
		create = `CREATE FUNCTION ` + trigger + `() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN IF ` + when + ` THEN RAISE '` + trigger +
			`'; END IF; RETURN NEW; END $$; CREATE TRIGGER ` + trigger + ` BEFORE UPDATE ON turns FOR EACH ROW EXECUTE FUNCTION ` + trigger + `()`
		undo = `DROP FUNCTION ` + trigger + ` CASCADE;`
	}
	_, err := r.db.Exec(create)
	r.Must(err)
	return undo
}

func (r *recorder) await(what string, done func() bool) {
	for deadline := time.Now().Add(4 * time.Minute); !done(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatal("never came to: " + what)
		}
	}
}

func (r *recorder) awaitStuck(names ...string) {
	for _, name := range names {
		r.await(name, func() bool { _, ok := r.stuck.Load(name); return ok })
	}
}

func (r *recorder) killTurns() {
	started := []string{"announced", "briefed", "working", "grading", "result", "committed", "pushing", "pushed", "opening", "opened", "settled", "proving"}
	for _, name := range append(started, "waiting", "queued") {
		r.open(maintainer, name)
	}
	branch := func(name, end string) string { return fmt.Sprint("agent-fix-", r.issues[name], end) }
	r.stallAt("announced", localhub.Fault{Method: "GET", Path: fmt.Sprintf(`/issues/%d/comments$`, r.issues["announced"])})
	r.stallAt("committed", localhub.Fault{Path: `/git-receive-pack$`, Body: branch("committed", "\x00")})
	r.stallAt("pushing", localhub.Fault{Path: `/git-receive-pack$`, Body: branch("pushing", "\x00"), AfterEffect: true})
	r.stallAt("pushed", localhub.Fault{Method: "POST", Path: `/pulls$`, Body: branch("pushed", `"`)})
	r.stallAt("opening", localhub.Fault{Method: "POST", Path: `/pulls$`, Body: branch("opening", `"`), AfterEffect: true})
	undo := r.refuse("no_commit", "result", `NEW.progress LIKE '%"commit":%'`) +
		r.refuse("no_settling", "opened", `NEW.progress LIKE '%"settled":%'`) +
		r.refuse("no_start", "waiting", `NEW.place = ''`) + r.refuse("no_lease", "queued", `NEW.lease_until <> 0`)

	r.review("feedback")
	for _, name := range append(started, "waiting") {
		r.ask(name)
	}
	r.awaitStuck("feedback", "announced", "briefed", "working", "grading", "committed", "pushing", "pushed", "opening", "settled")
	r.await("the refusals", func() bool {
		return strings.Contains(r.process.Log(), "no_commit") && strings.Contains(r.process.Log(), "no_settling")
	})
	r.await("the proof", func() bool {
		var n int
		r.Must(r.db.QueryRow(`SELECT count(*) FROM events JOIN runs ON runs.id = run_id
			WHERE issue_number = $1 AND data LIKE '%"text":"proof"%'`, r.issues["proving"]).Scan(&n))
		return n > 0
	})
	r.await("the wait's comment", func() bool { return len(r.Statuses(r.issues["waiting"])) > 0 })
	r.ask("queued")
	r.Admitted()
	r.process.Kill()
	_, err := r.db.Exec(undo)
	r.Must(err)
}

// leaveRequests stores one request with a job of its own, and one with the job that a flood shares.
func (r *recorder) leaveRequests() {
	labelled := func(name string) localhub.Delivery {
		r.open(maintainer, name)
		held := withheld(r.Rig, func() { r.ask(name) })
		return held[len(held)-1]
	}
	alone, flood := labelled("unadmitted"), labelled("flood")
	equal(r, "the answer", r.Hub.Deliver(alone)/100, 2)

	lock, err := r.db.Begin()
	r.Must(err)
	_, err = lock.Exec(map[string]string{"sqlite": `UPDATE requests SET fence = fence`, "postgres": `LOCK requests IN EXCLUSIVE MODE`}[r.kind])
	r.Must(err)
	var sending sync.WaitGroup
	sending.Go(func() { r.Hub.Deliver(alone) })
	time.Sleep(time.Second)
	for range 16 {
		sending.Go(func() { r.Hub.Deliver(flood) })
	}
	time.Sleep(2 * time.Second)
	r.Must(lock.Rollback())
	sending.Wait()
	var shared int
	r.Must(r.db.QueryRow(`SELECT count(*) FROM requests JOIN river_job ON river_job.id = job_id WHERE args->>'id' = ''`).Scan(&shared))
	if shared == 0 {
		r.Fatal("no request shares a job")
	}
}

func (r *recorder) save(name, content string) {
	path := filepath.Join(os.Getenv("RECORD_TO"), name)
	r.Must(os.MkdirAll(filepath.Dir(path), 0o755))
	r.Must(os.WriteFile(path, []byte(content), 0o644))
}

func (r *recorder) run(cmd *exec.Cmd) string {
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	r.Must(err)
	return string(out)
}

func jsonLines[T any](items []T) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	for _, item := range items {
		_ = encoder.Encode(item)
	}
	return text.String()
}

func (r *recorder) saveAnswers() {
	type answer struct {
		Path   string
		Cookie string          `json:",omitempty"`
		JSON   json.RawMessage `json:",omitempty"`
		Text   string          `json:",omitempty"`
	}
	answers := []answer{{Path: "/account", Cookie: r.session, Text: "<h1>" + maintainer}}
	get := func(path string) []byte {
		status, body := r.process.Get(path, servertest.Token)
		if status == http.StatusOK && json.Valid([]byte(body)) {
			answers = append(answers, answer{Path: path, JSON: []byte(body)})
		} else if status == http.StatusOK {
			answers = append(answers, answer{Path: path, Text: body})
		}
		return []byte(body)
	}
	var list struct{ Runs []struct{ ID string } }
	r.Must(json.Unmarshal(get("/api/v1/runs?limit=100"), &list))
	for _, run := range list.Runs {
		for _, part := range []string{"", "/events", "/patch"} {
			get("/api/v1/runs/" + run.ID + part)
		}
	}
	r.save(r.kind+"/answers.jsonl", jsonLines(answers))
}

func (r *recorder) saveBackup() {
	backup := filepath.Join(r.TempDir(), "backup.db")
	r.run(r.Command(nil, "db", "backup", backup))
	r.save("sqlite/backup.db.gz", r.run(exec.Command("gzip", "-9nc", backup)))
}

func (r *recorder) saveDatabase() {
	var dump string
	if r.kind == "sqlite" {
		dump = r.run(exec.Command("sqlite3", store.File(r.Settings.DataDir), ".dump"))
		dump = regexp.MustCompile(`X'(7b|6469)[0-9a-f]+'`).ReplaceAllStringFunc(dump, func(blob string) string {
			text, _ := hex.DecodeString(blob[2 : len(blob)-1])
			return "CAST('" + strings.ReplaceAll(string(text), "'", "''") + "' AS BLOB)"
		})
	} else {
		cmd := exec.Command("pg_dump", "--inserts", "--no-owner", r.Settings.Server.DatabaseURL)
		cmd.Env = append(os.Environ(), "PGOPTIONS=-c bytea_output=escape")
		dump = regexp.MustCompile(`(?m)^(--.*|\\(un)?restrict .*)\n+`).ReplaceAllString(r.run(cmd), "")
	}
	r.save(r.kind+"/database.sql", dump)

	saved, err := os.ReadFile(filepath.Join(r.Settings.DataDir, config.SavedFile))
	r.Must(err)
	key, _ := json.Marshal(r.Settings.GitHub.PrivateKey)
	r.save(r.kind+"/setup.json", strings.NewReplacer(string(key), `"${key}"`,
		r.Settings.GitHub.WebhookSecret, "${secret}", r.Hub.URL, "${url}").Replace(string(saved)))
}

func (r *recorder) saveGitHub() {
	type item struct {
		ID                      int64
		Kind, By                string
		Number                  int      `json:",omitempty"`
		Title, Body, Head, Path string   `json:",omitempty"`
		Labels                  []string `json:",omitempty"`
		ReplyTo                 int64    `json:",omitempty"`
		Resolved                bool     `json:",omitempty"`
		ExternalID, Conclusion  string   `json:",omitempty"`
	}
	var items []item
	comments := func(number int) {
		for _, c := range r.Repo.Comments(number) {
			items = append(items, item{ID: c.ID, Kind: "comment", By: c.Author, Number: number, Body: c.Body})
		}
	}
	for _, number := range r.issues {
		i := r.Repo.Issue(number)
		items = append(items, item{ID: i.ID, Kind: "issue", By: i.Author, Number: number, Title: i.Title, Body: i.Body, Labels: i.Labels})
		comments(number)
	}
	for _, p := range r.Repo.Pulls() {
		items = append(items, item{ID: p.ID, Kind: "pull", By: p.Author, Number: p.Number, Title: p.Title, Body: p.Body, Head: p.Head})
		comments(p.Number)
		for _, c := range r.Repo.Checks(p.Head) {
			items = append(items, item{ID: c.ID, Kind: "check", By: c.App, Title: c.Name, Head: c.SHA, ExternalID: c.ExternalID, Conclusion: c.Conclusion})
		}
		for _, thread := range r.Repo.Threads(p.Number) {
			// Each comment comes with a review, which takes the id before its own.
			root := thread.Comments[0]
			items = append(items, item{ID: root.ID - 1, Kind: "review", By: root.Author, Number: p.Number, Path: thread.Path, Body: root.Body})
			for _, c := range thread.Comments[1:] {
				items = append(items, item{ID: c.ID - 1, Kind: "reply", By: c.Author, ReplyTo: root.ID, Body: c.Body, Resolved: thread.Resolved})
			}
		}
	}
	slices.SortFunc(items, func(a, b item) int { return cmp.Compare(a.ID, b.ID) })
	r.save(r.kind+"/github.jsonl", jsonLines(items))
	r.save(r.kind+"/repository.txt", r.run(exec.Command("git", "-C", r.Repo.Dir, "fast-export", "--branches")))
}
