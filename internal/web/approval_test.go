package web_test

import (
	"strings"
	"testing"

	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/scripted"
	. "github.com/agentfix/agentfix/internal/server/servertest" //nolint:revive // the rig's words read best bare
)

const outsidersOrder = `{"repository": "example/project", "issue": 1}`

// heldRun returns a run whose change to the build waits for approval.
func heldRun(t *testing.T) (s site, id string) {
	s = newSite(t, localhub.RepoSpec{})
	s.Repo.OpenIssue(Outsider, "add subtracts", "")
	s.Play(AddTest, FixBug, scripted.Write("Makefile", "release:\n\t./upload\n"), Finish)
	id = s.start(outsidersOrder).ID
	s.ended(id, "question")
	return s, id
}

func TestPublishButtonApprovesOnlyWhatItsPageShowed(t *testing.T) {
	s, id := heldRun(t)
	b, page := s.as(Maintainer), "/runs/"+id
	shown := func(diff string) string {
		return b.get(page).is(200, diff, `value="publish"`).find(`name="turn" value="([^"]+)"`)
	}
	first := shown("./upload")

	s.Play(Finish)
	b.post(page, "action", "send", "message", "Do not publish yet; explain it first").is(200)
	s.ended(id, "question")
	s.Play(scripted.Write("Makefile", "release:\n\t./other\n"), Finish)
	b.post(page, "action", "send", "message", "Use the other script").is(200)
	s.ended(id, "question")
	b.post(page, "action", "publish", "turn", first).is(409, "has moved on")
	b.post(page, "action", "retry", "turn", first).is(409, "has moved on")
	Equal(t, "branches", len(s.Repo.Branches()), 1)

	b.post(page, "action", "publish", "turn", shown("./other")).is(200)
	s.Has(s.Repo.Git("show", s.ended(id, "satisfied").Branch+":Makefile"), "./other")
	b.get(page).lacks(`value="publish"`)
}

func TestAPIApprovesByPublishOrRetryAlone(t *testing.T) {
	for name, request := range map[string][2]string{"publish": {"/publish", `{"turn": "TURN"}`}, "retry": {"/messages", `{"retry": true}`}} {
		t.Run(name, func(t *testing.T) {
			s, id := heldRun(t)
			path := "/runs/" + id
			s.start(outsidersOrder)
			turns := s.ended(id, "question").Turns
			Equal(t, "branches", len(s.Repo.Branches()), 1)
			s.api("GET", path, "").is(200, `"held":{`, `./upload`)
			s.api("POST", path+"/publish", `{}`).is(400, `"field":"turn"`)

			s.api("POST", path+request[0], strings.Replace(request[1], "TURN", turns[1].ID, 1)).is(202)
			s.ended(id, "satisfied")
			s.api("POST", path+"/publish", `{"turn": "`+turns[1].ID+`"}`).is(409)
		})
	}
}
