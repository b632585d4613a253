package web_test

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"strconv"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/scripted"
	. "github.com/agentfix/agentfix/internal/server/servertest" //nolint:revive // the rig's words read best bare
)

func TestARunsPageShowsItsEvidenceAsText(t *testing.T) {
	s := newSite(t, localhub.RepoSpec{})
	const markup = `<img src=x onerror="alert(1)">`
	var picture bytes.Buffer
	s.Must(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 3, 2))))
	s.Play(
		scripted.Bash("cd /tmp/screenshots; echo "+base64.StdEncoding.EncodeToString(picture.Bytes())+" | base64 -d >after.png; "+
			"echo '<svg/>' >fake.png; ln -s /etc/passwd link.png; cat after.png /dev/zero | head -c 3M >huge.png; mkfifo pipe.png"),
		scripted.Bash("echo '"+markup+"'"), AddTest, scripted.Write("calc.sh", Fixed+"# "+markup+token+"\n"),
		scripted.Finish(scripted.Finished{Summary: "`" + markup + "` " + token}),
	)
	b := s.as(Maintainer)
	form := []string{"repository", "example/project", "prompt", markup + token, "rubric", "- First " + markup + "\r\n\r\nSecond", "key", "once"}
	b.post("/new", append(form, "issue", "seven")...).is(400, "Issue must be", "Second</textarea>").lacks(markup)
	path := b.post("/new", form...).is(200).Request.URL.Path
	Equal(t, "the run of a form that is sent again", b.post("/new", form...).Request.URL.Path, path)
	run := s.ended(strings.TrimPrefix(path, "/runs/"), "satisfied")
	s.Has(s.Prompt(), "/tmp/screenshots")

	page := b.get(path).is(200, "Proven and graded", "a direct request", "<h2>Proof", "First &lt;img", "Second", "tests/test_add.sh", "after.png").
		lacks(markup, token, `alt="fake`, `alt="link`, `alt="huge`, `alt="pipe`)
	shot := b.get(page.find(`<img src="([^"]+)" alt="after.png"`)).is(200, picture.String())
	Equal(t, "the screenshot's type", shot.Header.Get("Content-Type"), "image/png")
	b.get(strings.TrimSuffix(shot.Request.URL.Path, "0") + "1").is(404)
	b.get(page.find(`href="([^"]+)">Download patch`)).is(200, "+"+Fixed).lacks(token)
	b.get("/").is(200, "&lt;img").lacks(markup, token)
	s.api("GET", path, "").lacks(token)
	b.get(path+"/live?version=stale").is(200, "event: changed")
	Equal(t, "the sender", run.Turns[0].Sender, Maintainer)
}

func TestBadgesFollowWebhooksAndTheButtonMakesUpForMissedOnes(t *testing.T) {
	s := newSite(t, localhub.RepoSpec{})
	_, pull := s.Fix()
	b := s.asOperator()
	badge := func(want string) {
		t.Helper()
		s.Idle()
		Equal(t, "the badge", b.get("/").find(`>#\d+ (\w+)</a>`), want)
	}
	badge("open")
	s.Repo.SetDraft(Maintainer, pull.Number, true)
	badge("draft")
	s.Repo.Close(Maintainer, pull.Number)
	badge("closed")
	b.get("/overview").is(200, `"whole">0%`)
	s.Repo.Reopen(Maintainer, pull.Number)
	s.Repo.SetDraft(Maintainer, pull.Number, false)
	badge("open")

	s.Hub.Hold()
	s.Repo.SetDraft(Maintainer, pull.Number, true)
	s.Repo.SetDraft(Maintainer, pull.Number, false)
	s.Repo.Merge(Maintainer, pull.Number)
	b.get("/").is(200, " open</a>")
	b.post("/refresh?state=satisfied").is(200, " merged</a>", `value="satisfied" selected`)
	s.Hub.Release()
	badge("merged")
	b.get("/overview").is(200, `"whole">100%`, `"whole">1<`)
	b.get("/?state=failed").is(200, "No run matches")
}

func TestAnInstallationsCheckSaysWhatIsWrong(t *testing.T) {
	s := newSite(t, localhub.RepoSpec{})
	b, id := s.asOperator(), strconv.FormatInt(s.Repo.InstallationID(), 10)
	b.post("/installations", "id", id).is(200, "every permission").lacks("ghs_")
	s.Hub.SetPermission(localhub.Owner, "contents", localhub.Read)
	s.as(Maintainer).post("/installations", "id", id).is(200, "cannot write: contents")
	s.Hub.Suspend(localhub.Owner)
	b.post("/installations", "id", id).is(200, "issued no token", "suspended")
}

func TestALongRunThatFellShortShowsWhyAndPagesItsTimeline(t *testing.T) {
	s := newSite(t, localhub.RepoSpec{})
	s.Play(noChange)
	id := s.start(promptOrder).ID
	s.ended(id, "no_change")
	s.Idle()
	s.exec(`UPDATE runs SET state = 'max_iterations_reached'`)
	s.exec(`UPDATE turns SET result = $1, patch = $2`, s.json(task.Result{
		Outcome: task.MaxIterationsReached, Reason: "A test still fails.", Remedy: "Comment `/fix`.", Log: "the log's tail",
		BlockedHosts: []string{"cdn.example.com"}, WithheldPatch: "the withheld patch", Notes: []string{"A note."},
		Criteria: []task.Judgement{{Criterion: "It is small.", Evidence: "It is not."}, {Criterion: "In scope.", Pass: true, Overridden: true}},
		Proof: &task.Proof{
			Checks:  []task.Check{{Name: "The tests pass", Status: task.Fail, Log: "the check's log"}, {Name: "Lint", Status: task.Unknown}},
			Failing: []string{"test_red"}, AlreadyFailing: []string{"test_old"}, Flaky: []string{"test_flaky"},
			ChangedTests: []task.ChangedTest{{Name: "test_gone", Reason: "It was wrong."}}, UntestedHunks: []task.Hunk{{Path: "calc.sh", StartLine: 3}},
		},
	}), []byte("diff --git a/big b/big\nnew file mode 100644\n--- /dev/null\n+++ b/big\n@@ -0,0 +1,2001 @@\n"+strings.Repeat("+line\n", 2000)+"+last line\n"))
	s.exec(`DELETE FROM events`)
	s.exec(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 700)
		INSERT INTO events (run_id, seq, turn_id, data, created_at)
		SELECT run_id, i, id, json_object('kind', 'note', 'text', 'step ' || i || '.'), 1 FROM n, turns`)

	b, path := s.asOperator(), "/runs/"+id
	page := b.get(path).is(200, "attempts ran out", "<code>/fix</code>", "s tail", "cdn.example.com", "the withheld patch", "A note.",
		"It is not.", "Overridden", `aria-label="Fail"`, `aria-label="Unverified"`, "test_red", "test_old", "test_flaky", "test_gone", "calc.sh:3",
		">Retry<", "+2001", "not all of it", "step 401.", "step 700.").lacks("last line", "step 400.")
	page = b.get(path+page.find(`"([^"]+)">Show earlier`)).is(200, "step 101.", "step 400.").lacks("step 401.", "live.js")
	page = b.get(path+page.find(`"([^"]+)">Show earlier`)).is(200, "step 1.", "step 100.").lacks("step 101.", "Show earlier")
	b.get(path+page.find(`"([^"]+)">Show later`)).is(200, "step 101.")

	paused, reached, _ := s.Pause(noChange)
	s.Play(paused)
	b.post(path, "action", "retry").is(200, ">Stop<")
	reached()
	b.post(path, "action", "stop").is(200)
	s.ended(id, "cancelled")
}

func TestAnUnpairedBacktickStaysText(t *testing.T) {
	s := newSite(t, localhub.RepoSpec{})
	s.Play(scripted.Finish(scripted.Finished{Outcome: "no_change", Summary: "A ` alone.\nRun `add`:\n```sh\necho `date`\n```\nDone."}))
	run := s.ended(s.start(promptOrder).ID, "no_change")
	s.asOperator().get("/runs/"+run.ID).is(200, "A ` alone.\nRun <code>add</code>:\n```sh\necho `date`\n```\nDone.")
}

func TestAFormThatIsChangedAndSentAgainIsANewRequest(t *testing.T) {
	s := newSite(t, localhub.RepoSpec{})
	s.Play(scripted.Forever(noChange))
	b := s.asOperator()
	send := func(fields ...string) answer {
		return b.post("/new", append([]string{"repository", "example/project", "key", "the-pages-key"}, fields...)...)
	}
	send("prompt", "One", "max_iterations", "50").is(400, "Attempts must be from 1 to 20")
	send("prompt", "One").is(200, "<h1>One")
	send("prompt", "Two").is(200, "<h1>Two")
}

func TestARepositorysFilterCoversAllThatHadItsName(t *testing.T) {
	s := newSite(t, localhub.RepoSpec{})
	deleted := s.idleRun()
	s.exec(`UPDATE runs SET repo_id = 1`)
	remade := s.idleRun()
	page := s.asOperator().get("/?repository=example/project").is(200, deleted, remade)
	Equal(t, "the choices of that name", strings.Count(page.body, ">example/project</option>"), 1)
	s.as(Maintainer).get("/?repository=example/project").is(200, remade).lacks(deleted)
}

func TestTheDiffNamesEveryKindOfChange(t *testing.T) {
	s := newSite(t, localhub.RepoSpec{Files: Project(map[string]string{"old.txt": "moved\n", "gone.sql": "-- a comment\n", "run.sh": "true\n"})})
	s.Play(
		scripted.Bash(`mv old.txt new.txt; rm gone.sql; chmod +x run.sh; : >empty; printf 'a\0b' >blob; printf '++ no end' >'naïve name'; seq 2000 >'long ï list'`),
		scripted.Finish(scripted.Finished{Summary: "Tidied.", Kind: "other"}),
	)
	run := s.ended(s.start(promptOrder).ID, "satisfied")
	s.asOperator().get("/runs/"+run.ID).is(200, "new.txt <ins>", "gone.sql <ins>+0</ins> <del>−1<", "run.sh <ins>+0<", "empty <ins>+0<",
		`blob <span class="muted">binary`, "naïve name <ins>+1<", "long ï list <ins>+2000<")
}
