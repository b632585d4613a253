package web_test

import (
	"bytes"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/scripted"
	. "github.com/agentfix/agentfix/internal/server/servertest" //nolint:revive // the rig's words read best bare
)

func TestFollowUpShowsAtOnceAndOutlivesStopAndRetry(t *testing.T) {
	const followUp = "Keep it POSIX"
	s := newSite(t, localhub.RepoSpec{})
	s.Issue()
	paused, reached, _ := s.Pause(Finish)
	s.Play(AddTest, FixBug, paused, Finish)
	id := s.start(`{"repository": "example/project", "issue": 1}`).ID
	b, page := s.as(Maintainer), "/runs/"+id
	reached()
	b.post(page, "action", "send", "message", followUp).is(200, followUp)
	s.api("GET", page, "").is(200, followUp)

	b.post(page, "action", "stop").is(200)
	Equal(t, "what the stopped turn was asked", s.ended(id, "cancelled").Turns[0].Asked, followUp)
	b.post(page, "action", "retry").is(200)
	Equal(t, "what the next was asked", s.ended(id, "satisfied").Turns[1].Asked, followUp)
	s.Has(s.Prompt(), followUp)
}

func TestDownloadedPatchAppliesByteForByte(t *testing.T) {
	const fake = "FAKE_TOKEN=ghp_0123456789abcdefghijklmnopqrstuvwxyz\n"
	s := newSite(t, localhub.RepoSpec{Files: Project(map[string]string{"fake.sh": fake, "run.bat": "one\r\n"})})
	edits := `echo 'github_pat_from_environment() { :; }' >> fake.sh; printf 'two\r\n' >> run.bat; printf 'caf\351\n' > latin.txt
		printf '\0\1' > tests/blob.bin; echo ` + s.Settings.DataDir + ` > path.txt`
	s.Play(scripted.Bash(edits+"; echo key="+token+" > key.txt"), scripted.Finish(scripted.Finished{Outcome: "gave_up", Summary: "Stuck."}))
	id := s.start(promptOrder).ID
	s.ended(id, "gave_up")

	for _, got := range []answer{s.api("GET", "/runs/"+id+"/patch", ""), s.as(Maintainer).get("/runs/" + id + "/patch")} {
		got.is(200, "+key=[redacted]").lacks(token)
		compare := exec.CommandContext(t.Context(), "sh", "-ec",
			`git clone -q "$1" a; git clone -q "$1" b; git -C a apply; rm a/key.txt; (cd b; eval "$2"); diff -r -x .git a b`, "sh", s.Repo.Dir, edits)
		compare.Dir, compare.Stdin = t.TempDir(), strings.NewReader(got.body)
		if out, err := compare.CombinedOutput(); err != nil {
			t.Fatalf("applying the patch: %v\n%s", err, bytes.ToValidUTF8(out, nil))
		}
	}
}

func TestCommentNeverOffersAnAlteredPatch(t *testing.T) {
	s := newSite(t, localhub.RepoSpec{})
	s.Play(scripted.Write("env.sh", "github_pat_from_environment() { :; }\n"), scripted.Finish(scripted.Finished{Outcome: "gave_up", Summary: "Stuck."}))
	s.Repo.Comment(Maintainer, s.Issue(), "/fix")
	if body := s.Outcome(1, 1, "gave_up").Body; regexp.MustCompile(`(?s)git apply change.patch.*\[redacted]`).MatchString(body) {
		t.Errorf("the patch to apply has been altered:\n%s", body)
	}
}
