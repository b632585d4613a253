package server_test

import (
	"compress/gzip"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/server/servertest"
	"github.com/agentfix/agentfix/internal/store/storetest"
)

// unfinishedFirstTurns names the issues whose first turn the release left unfinished,
// and says how many calls to the coder and the grader each still needs.
var unfinishedFirstTurns = map[string]modelCalls{
	"queued": {2, 1}, "announced": {2, 1}, "briefed": {2, 1},
	"working": {1, 1}, "proving": {0, 1}, "grading": {0, 1},
	"result": {}, "committed": {}, "pushing": {}, "pushed": {}, "opening": {}, "opened": {}, "settled": {},
}

// notBegun names more such issues, in which the coder finds nothing to change. That spares the test their proofs.
var notBegun = []string{"unadmitted", "flood", "waiting"}

type modelCalls struct{ Coder, Grader int }

// The README in testdata/0d37859 says what the data holds.
func TestDataOfRelease0d37859OpensWholeAndItsTurnsGoOn(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"sqlite", "postgres"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			u := newUpgrade(t, kind)
			u.exec(u.read("database.sql"))
			u.checkOpensWhole()

			u.Play(scripted.Forever(scripted.Func(func(_ context.Context, req scripted.Request) scripted.Step {
				if slices.ContainsFunc(append(notBegun, "question"), func(name string) bool { return isAbout(req, name) }) {
					return alreadyFixed
				}
				return servertest.Steady
			})))
			u.serve()
			u.checkUnfinishedTurns()
			u.checkFinishedRunsGoOn()
		})
	}
}

func TestBackupOfRelease0d37859RestoresWhole(t *testing.T) {
	t.Parallel()
	u := newUpgrade(t, "sqlite")
	u.restoreBackup()
	u.checkOpensWhole()
}

// upgrade is today's server on what the release left in the database and on GitHub.
type upgrade struct {
	*servertest.Rig
	dir string
	db  *sql.DB
	// issues has their numbers, by the name in each title.
	issues map[string]int
}

func newUpgrade(t *testing.T, kind string) *upgrade {
	t.Helper()
	dir, clone := filepath.Join("testdata", "0d37859", kind), t.TempDir()
	commits, err := os.Open(filepath.Join(dir, "repository.txt"))
	if err != nil {
		t.Fatal(err)
	}
	defer commits.Close()
	load := exec.Command("git", "-C", clone, "fast-import", "--quiet")
	load.Stdin = commits
	for _, cmd := range []*exec.Cmd{exec.Command("git", "init", "--bare", clone), load} {
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	u := &upgrade{Rig: servertest.New(t, localhub.RepoSpec{Files: files{}, CloneOf: clone}), dir: dir, issues: map[string]int{}}
	withheld(u.Rig, u.rebuildGitHub)

	app := u.Settings.GitHub
	secrets := map[string]string{"key": strings.ReplaceAll(app.PrivateKey, "\n", `\n`), "secret": app.WebhookSecret, "url": app.ServerURL}
	saved := os.Expand(u.read("setup.json"), func(name string) string { return secrets[name] })
	u.Must(os.WriteFile(filepath.Join(u.Settings.DataDir, "setup.json"), []byte(saved), 0o600))

	driver, source := "sqlite", filepath.Join(u.Settings.DataDir, "agentfix.db")+"?_pragma=busy_timeout(60000)"
	if kind == "postgres" {
		u.Settings.Server.DatabaseURL = storetest.PostgresURL(t)
		driver, source = "pgx", u.Settings.Server.DatabaseURL
	}
	u.db, err = sql.Open(driver, source)
	u.Must(err)
	u.db.SetMaxIdleConns(0) // a dump changes the settings of its connection
	t.Cleanup(func() { _ = u.db.Close() })
	return u
}

func (u *upgrade) read(name string) string {
	u.Helper()
	data, err := os.ReadFile(filepath.Join(u.dir, name))
	u.Must(err)
	return string(data)
}

func readLines[T any](u *upgrade, name string) (items []T) {
	u.Helper()
	for line := range strings.Lines(u.read(name)) {
		var item T
		u.Must(json.Unmarshal([]byte(line), &item))
		items = append(items, item)
	}
	return items
}

// rebuildGitHub makes each issue, pull request, comment and check again, under the id that the database knows it by.
func (u *upgrade) rebuildGitHub() {
	type item struct {
		ID, ReplyTo                       int64
		Number                            int
		Kind, By, Title, Body, Head, Path string
		ExternalID, Conclusion            string
		Labels                            []string
		Resolved                          bool
	}
	last := u.Hub.User(outsider).ID
	for _, it := range readLines[item](u, "github.jsonl") {
		for last < it.ID-1 {
			last = u.Hub.User(fmt.Sprint("spare-", last)).ID // a new account uses up an id
		}
		id := it.ID
		switch it.Kind {
		case "issue":
			name, _, _ := strings.Cut(it.Title[1:], "]")
			u.issues[name] = u.Repo.OpenIssue(it.By, it.Title, it.Body, it.Labels...)
			last = u.Repo.Issue(u.issues[name]).ID
		case "pull":
			last = u.Repo.Pull(u.Repo.OpenPull(it.By, localhub.PullSpec{Title: it.Title, Body: it.Body, Head: it.Head})).ID
		case "comment":
			last = u.Repo.Comment(it.By, it.Number, it.Body)
		case "check":
			last = u.Repo.ReportCheck(localhub.Check{App: it.By, Name: it.Title, SHA: it.Head, ExternalID: it.ExternalID, Conclusion: it.Conclusion})
		case "review":
			id, last = id+1, remark(u.Rig, it.By, it.Number, it.Body)
		case "reply":
			id, last = id+1, u.Repo.Reply(it.By, it.ReplyTo, it.Body)
			u.Repo.SetResolved(it.ReplyTo, it.Resolved)
		}
		equal(u, "the id of the "+it.Kind, last, id)
	}
}

func (u *upgrade) exec(statement string, args ...any) {
	u.Helper()
	_, err := u.db.ExecContext(u.Context(), statement, args...)
	u.Must(err)
}

func (u *upgrade) restoreBackup() {
	unzipped, err := gzip.NewReader(strings.NewReader(u.read("backup.db.gz")))
	u.Must(err)
	data, err := io.ReadAll(unzipped)
	u.Must(err)
	backup := filepath.Join(u.TempDir(), "backup.db")
	u.Must(os.WriteFile(backup, data, 0o600))
	if out, err := u.Command(nil, "db", "restore", backup).CombinedOutput(); err != nil {
		u.Fatalf("%v: %s", err, out)
	}
}

// keepFresh stops the session, the person's grants and the open question from ageing with the fixture.
func (u *upgrade) keepFresh() {
	soon := time.Now().Add(time.Hour).UnixMilli()
	u.exec(`UPDATE sessions SET expires_at = $1`, soon)
	u.exec(`UPDATE accounts SET checked_at = $1`, soon)
	u.exec(`UPDATE runs SET asked_at = $1 WHERE asked_at <> 0`, time.Now().UnixMilli())
}

func (u *upgrade) rowCounts() map[string]int {
	counts := map[string]int{}
	for table := range strings.FieldsSeq(`runs turns requests turn_requests journal events github_writes handled
		daily_spend idempotency_keys accounts grants sessions`) {
		var n int
		u.Must(u.db.QueryRowContext(u.Context(), `SELECT count(*) FROM `+table).Scan(&n))
		if counts[table] = n; n == 0 {
			u.Errorf("%s is empty", table)
		}
	}
	return counts
}

// serve starts a server that has the App's credentials and the model's key only from setup.json.
func (u *upgrade) serve(env ...string) *servertest.Process {
	return u.Spawn(append(env, "GITHUB_APP_ID=", "GITHUB_APP_PRIVATE_KEY=", "GITHUB_WEBHOOK_SECRET=", "OPENAI_API_KEY=",
		"AGENTFIX_RETENTION=876000h")...)
}

// checkOpensWhole uses a server with no worker, so that nothing moves while it is read.
func (u *upgrade) checkOpensWhole() {
	u.keepFresh()
	before := u.rowCounts()
	web := u.serve("AGENTFIX_ROLE=web")
	defer web.Terminate()
	u.checkAnswers(web)
	if diff := cmp.Diff(before, u.rowCounts()); diff != "" {
		u.Errorf("rows (-release +today):\n%s", diff)
	}
}

var loopbackURL = regexp.MustCompile(`http://127\.0\.0\.1:\d+`)

// checkAnswers insists on all that the release answered from the same data. Today's answers may have more keys.
func (u *upgrade) checkAnswers(web *servertest.Process) {
	type answer struct {
		Path, Cookie, Text string
		JSON               json.RawMessage
	}
	decode := func(data []byte) (value any) {
		u.Must(json.Unmarshal(loopbackURL.ReplaceAll(data, nil), &value))
		return value
	}
	for _, want := range readLines[answer](u, "answers.jsonl") {
		request, err := http.NewRequestWithContext(u.Context(), http.MethodGet, web.URL+want.Path, nil)
		u.Must(err)
		if request.Header.Set("Cookie", want.Cookie); want.Cookie == "" {
			request.Header.Set("Authorization", "Bearer "+servertest.Token)
		}
		response, err := http.DefaultTransport.RoundTrip(request)
		u.Must(err)
		body, err := io.ReadAll(response.Body)
		u.Must(err)
		u.Must(response.Body.Close())
		equal(u, want.Path, response.StatusCode, http.StatusOK)
		if want.JSON == nil {
			u.Has(string(body), want.Text)
			continue
		}
		old := decode(want.JSON)
		if diff := cmp.Diff(old, withKeysOf(old, decode(body))); diff != "" {
			u.Errorf("%s (-release +today):\n%s", want.Path, diff)
		}
	}
}

// withKeysOf drops from a JSON value, at every depth, the keys that the model lacks.
func withKeysOf(model, value any) any {
	switch value := value.(type) {
	case map[string]any:
		model, _ := model.(map[string]any)
		for key := range value {
			if part, known := model[key]; known {
				withKeysOf(part, value[key])
			} else {
				delete(value, key)
			}
		}
	case []any:
		model, _ := model.([]any)
		for i := range min(len(model), len(value)) {
			withKeysOf(model[i], value[i])
		}
	}
	return value
}

// pullOf insists that the named issue has one pull request, which holds the fix in so many commits.
func (u *upgrade) pullOf(name string, commits int) localhub.Pull {
	u.Helper()
	branch := regexp.MustCompile(fmt.Sprintf(`^agent-fix-%d\b`, u.issues[name]))
	pulls := slices.DeleteFunc(u.Repo.Pulls(), func(p localhub.Pull) bool { return !branch.MatchString(p.Head) })
	equal(u, name+": pull requests", len(pulls), 1)
	pull := pulls[0]
	equal(u, name+": branch", pull.Head, fmt.Sprint("agent-fix-", u.issues[name]))
	equal(u, name+": commits", u.Repo.Git("rev-list", "--count", "main.."+pull.Head), fmt.Sprint(commits))
	equal(u, name+": calc.sh", content(u.Rig, pull.Head, "calc.sh"), servertest.Fixed)
	return pull
}

func isAbout(r scripted.Request, name string) bool { return strings.Contains(r.Text(), "["+name+"]") }

func (u *upgrade) requestsAbout(name, actor string) []scripted.Request {
	return slices.DeleteFunc(u.Requests(actor), func(r scripted.Request) bool { return !isAbout(r, name) })
}

func (u *upgrade) callsAbout(name string) modelCalls {
	return modelCalls{len(u.requestsAbout(name, "coder")), len(u.requestsAbout(name, "grader"))}
}

func (u *upgrade) checkUnfinishedTurns() {
	for name := range unfinishedFirstTurns {
		u.Outcome(u.issues[name], 1, task.Satisfied)
	}
	u.Idle()
	for _, name := range notBegun {
		u.Outcome(u.issues[name], 1, task.NoChange)
		equal(u, name+": comments", len(u.Repo.Comments(u.issues[name])), 1)
	}
	for name, want := range unfinishedFirstTurns {
		equal(u, name+": comments", len(u.Repo.Comments(u.issues[name])), 1)
		// Turns that end in the same second make the same commit, so a check is told by its turn.
		status := u.Statuses(u.issues[name])[0]
		checks := slices.DeleteFunc(u.Repo.Checks(u.pullOf(name, 1).Head), func(c localhub.Check) bool {
			return !strings.Contains(status.Body, "turn="+c.ExternalID+" ")
		})
		equal(u, name+": check runs", len(checks), 1)
		if got := u.callsAbout(name); got != want {
			u.Errorf("%s: got the model calls %+v, want %+v", name, got, want)
		}
	}
	// The grader goes on from the command that it had run.
	equal(u, "the grader's last message", u.requestsAbout("grading", "grader")[0].Last().Role, "tool")

	pull := u.pullOf("feedback", 2)
	u.Outcome(pull.Number, 1, task.Satisfied)
	equal(u, "comments on the pull request", len(u.Repo.Comments(pull.Number)), 1)
	equal(u, "comments in the thread", len(u.Repo.Threads(pull.Number)[0].Comments), 2)
	equal(u, "feedback: model calls", u.callsAbout("feedback"), modelCalls{1, 1})
	u.Has(content(u.Rig, pull.Head, "README.md"), "It adds")
}

func (u *upgrade) checkFinishedRunsGoOn() {
	for _, name := range []string{"reviewed", "question", "held", "failed", "no change"} {
		equal(u, name+": model calls", u.callsAbout(name), modelCalls{})
	}
	reviewed := u.pullOf("reviewed", 2)
	remark(u.Rig, reviewer, reviewed.Number, "Why is this right?")
	u.Repo.Comment(maintainer, u.issues["question"], "Yes, it should.")
	u.Repo.Comment(maintainer, u.issues["held"], "/fix")

	u.Outcome(reviewed.Number, 2, task.NoChange)
	equal(u, "comments in the thread that was answered before", len(u.Repo.Threads(reviewed.Number)[0].Comments), 2)
	u.Outcome(u.issues["question"], 2, task.NoChange)
	u.Has(u.requestsAbout("question", "coder")[0].Text(), "Should add take negative numbers?", "Yes, it should.")
	u.Outcome(u.issues["held"], 2, task.Satisfied)
	u.Has(content(u.Rig, u.pullOf("held", 1).Head, "Makefile"), "./upload")
	equal(u, "held: model calls", u.callsAbout("held"), modelCalls{})
}
