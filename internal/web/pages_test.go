package web_test

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"strconv"
	"strings"
	"testing"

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
