package web_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/scripted"
	. "github.com/agentfix/agentfix/internal/server/servertest" //nolint:revive // the rig's words read best bare
	"github.com/agentfix/agentfix/internal/web/api"
	"github.com/agentfix/agentfix/internal/web/runs"
)

const promptOrder = `{"repository": "example/project", "prompt": "Make add add"}`

var noChange = scripted.Finish(scripted.Finished{Outcome: "no_change", Summary: "It works already."})

func TestEveryRouteOfTheDescriptionExistsAndTakesTheToken(t *testing.T) {
	s := newSite(t, localhub.RepoSpec{})
	doc, err := description()
	s.Must(err)
	s.Must(doc.Validate(t.Context()))
	for path, item := range doc.Paths.Map() {
		for method := range item.Operations() {
			path := strings.ReplaceAll(path, "{id}", "unknown")
			for _, header := range []string{"", "Bearer ", "Bearer wrong", "Basic " + token, token, "Bearer " + token + "x"} {
				s.api(method, path, "{}", "Authorization", header).is(http.StatusUnauthorized, `"field":"Authorization"`)
			}
			s.send(http.DefaultClient, method, api.Root+path, "{}", "Authorization", "bearer "+token).lacks("no such route", "This route takes", "Authorization must")
		}
	}
	s.send(http.DefaultClient, "GET", api.Root+"/nothing", "", "Authorization", "Bearer "+token).is(http.StatusNotFound, `{"error":`)
	s.send(http.DefaultClient, "DELETE", api.Root+"/runs", "", "Authorization", "Bearer "+token).is(http.StatusMethodNotAllowed, `{"error":`)
	s.asOperator().get(api.Root + "/runs").is(http.StatusUnauthorized)

	s.Stop()
	s.Settings.Server.APIToken = ""
	s.Start()
	for _, header := range []string{"", "Bearer", "Bearer ", "Bearer " + token} {
		s.api("GET", "/runs", "", "Authorization", header).is(http.StatusUnauthorized)
	}
	s.browser().post("/login", "token", "").is(http.StatusUnauthorized)
}

func TestBadInputNamesItsFieldAndStartsNothing(t *testing.T) {
	s := newSite(t, localhub.RepoSpec{})
	s.Hub.CreateRepo(localhub.RepoSpec{Owner: "stranger"})
	closed := s.Issue()
	s.Repo.Close(Maintainer, closed)
	with := func(fields string) string { return `{"repository": "example/project", "prompt": "p", ` + fields + `}` }
	for _, c := range []struct {
		body, field string
		status      int
	}{
		{``, "body", 400},
		{`[]`, "body", 400},
		{`{"repository": `, "body", 400},
		{promptOrder + `{}`, "body", 400},
		{`null`, "repository", 400},
		{`{"repository": "example/..", "prompt": "p"}`, "repository", 400},
		{`{"repository": "example/project", "prompt": " "}`, "prompt", 400},
		{`{"repository": "example/project", "prompt": "a\u0000b"}`, "prompt", 400},
		{with(`"issue": "7"`), "issue", 400},
		{with(`"issue": 0`), "issue", 400},
		{with(`"rubric": "one"`), "rubric", 400},
		{with(`"rubric": [1]`), "rubric", 400},
		{with(`"rubric": [""]`), "rubric", 400},
		{with(`"max_iterations": 0`), "max_iterations", 400},
		{with(`"base": "--upload-pack=x"`), "base", 400},
		{with(`"workflow": "../x"`), "workflow", 400},
		{with(`"darft": true`), "darft", 400},
		{with(`"base": "` + strings.Repeat("x", 1<<20) + `"`), "body", 413},
		{with(`"issue": 99`), "issue", 422},
		{with(fmt.Sprintf(`"issue": %d`, closed)), "issue", 422},
		{with(`"repositories": ["example/missing"]`), "repositories", 422},
		{with(`"repositories": ["stranger/project"]`), "repositories", 403},
	} {
		s.api("POST", "/runs", c.body).is(c.status, `"field":"`+c.field+`"`)
	}
	s.api("POST", "/runs", with("")).is(400, "invalid character '}'", "at byte 50")
	s.api("POST", "/runs", "\ufeff{}").is(400, `"field":"repository"`)
	for query, field := range map[string]string{
		"state=done": "state", "limit=0": "limit", "limit=101": "limit", "before=%00": "before", "before=2": "before",
		"repository=project": "repository", "status=failed": "status", "state=failed&state=queued": "state",
	} {
		s.api("GET", "/runs?"+query, "").is(400, `"field":"`+field+`"`)
	}
	for _, path := range []string{"/runs/none", "/runs/%ff", "/runs/none/events", "/runs/none/patch"} {
		s.api("GET", path, "").is(404, `"field":"id"`)
	}
	s.api("GET", "/runs", "").is(200, `{"runs":[]}`)

	// Branches and workflows are known only once the repository has been fetched.
	for _, field := range []string{"base", "workflow"} {
		s.Has(s.ended(s.start(with(`"`+field+`": "missing"`)).ID, "failed").Turns[0].Result.Reason, "missing")
	}
	Equal(t, "the model's calls", len(s.Model.Requests()), 0)
}

func TestARunFromAnIssueIsGradedByItsRubricAndCanBeReadBack(t *testing.T) {
	s := newSite(t, localhub.RepoSpec{})
	s.Play(scripted.Bash("echo "+token), AddTest, FixBug, Finish)
	order := fmt.Sprintf(`{"repository": "Example/Project", "issue": %d, "rubric": ["It uses no bashism"], "draft": true}`, s.Issue())
	started := s.start(order)
	Equal(t, "the status path", started.StatusPath, "/api/v1/runs/"+started.ID)
	run := s.ended(started.ID, "satisfied")

	pull := s.Repo.Pulls()[0]
	s.Has(pull.Body, "Fixes #1", "It uses no bashism")
	Equal(t, "the pull request", *run.PullRequest, runs.Pull{Number: pull.Number, URL: s.Hub.URL + "/example/project/pull/2", State: "draft"})
	Equal(t, "the title", run.Title, "add subtracts")
	Equal(t, "the trigger", run.Turns[0].Trigger, "api")
	Equal(t, "the calls", run.Usage.Calls, len(s.Model.Requests()))
	s.api("GET", "/runs", "").is(200, started.ID, "It uses no bashism")
	s.api("GET", "/runs/"+run.ID+"/patch", "").is(200, "+"+Fixed)

	var paged []runs.Event
	for after := int64(0); len(paged) == 0 || after != 0; {
		page := decode[runs.EventPage](s.api("GET", fmt.Sprintf("/runs/%s/events?limit=4&after=%d", run.ID, after), "").is(200).lacks(token))
		paged, after = append(paged, page.Events...), page.Next
	}
	last := paged[len(paged)-1].Seq
	Equal(t, "the events", int64(len(paged)), last)
	resumed := s.api("GET", "/runs/"+run.ID+"/events", "", "Accept", "text/event-stream", "Last-Event-ID", fmt.Sprint(last-1))
	Equal(t, "the events after a reconnection", strings.Count(resumed.body, "id: "), 1)

	s.Play(noChange)
	Equal(t, "the run of a second order for the issue", s.start(order).ID, run.ID)
	Equal(t, "the criteria after a turn with none", len(s.ended(run.ID, "no_change").Criteria), len(run.Criteria))
}

func TestAnIdempotencyKeyStartsOneRun(t *testing.T) {
	s := newSite(t, localhub.RepoSpec{})
	s.Play(scripted.Forever(noChange))
	s.api("POST", "/runs", `{"repository": "example/missing", "prompt": "p"}`, runs.KeyField, "k").is(422)
	ids := make([]string, 6)
	var callers sync.WaitGroup
	for i := range ids {
		callers.Go(func() { ids[i] = s.start(promptOrder, runs.KeyField, "k").ID })
	}
	callers.Wait()
	Equal(t, "the runs of callers at the same time", len(slices.Compact(ids)), 1)
	s.ended(ids[0], "no_change")

	s.Stop()
	s.Start()
	Equal(t, "the run after a restart", s.start(`{"prompt":"Make add add","repository":"example/project"}`, runs.KeyField, "k").ID, ids[0])
	s.api("POST", "/runs", `{"repository": "example/project", "prompt": "Other"}`, runs.KeyField, "k").is(409, runs.KeyField)
	s.Idle()
	Equal(t, "the model's calls", len(s.Model.Requests()), 1)

	second, third := s.start(promptOrder, runs.KeyField, "other").ID, s.start(promptOrder).ID
	page := s.list("limit=2")
	Equal(t, "the first page", page.Runs[0].ID+page.Runs[1].ID, third+second)
	rest := s.list("limit=2&repository=EXAMPLE/project&before=" + page.Next)
	Equal(t, "the last page", rest.Runs[0].ID+rest.Next, ids[0])
	Equal(t, "the runs elsewhere, or failed", len(s.list("repository=example/other").Runs)+len(s.list("state=failed").Runs), 0)
}

func TestARunCanBeStoppedRetriedContinuedAndStackedOn(t *testing.T) {
	s := newSite(t, localhub.RepoSpec{})
	paused, reached, _ := s.Pause(noChange)
	s.Play(paused)
	id := s.start(promptOrder).ID
	path := "/runs/" + id
	reached()
	s.api("GET", path, "").is(200, `"state":"working"`, `"pull_request":null`)
	s.api("GET", path+"/patch", "").is(404, "not changed")
	s.api("POST", path+"/messages", `{"message": "More", "stacked": true}`).is(409, `"field":"stacked"`)
	s.api("POST", path+"/messages", `{}`).is(400, `"field":"message"`)
	s.api("POST", path+"/messages", `{"message": "This", "text": "and that"}`).is(400, `"field":"message"`)
	s.api("GET", path+"/events?since=3", "").is(400, `"field":"since"`)
	s.api("GET", path+"/patch?turn=1", "").is(400, `"field":"turn"`)
	s.api("POST", path+"/cancel", "").is(202)
	s.ended(id, "cancelled")
	s.api("POST", path+"/cancel", "").is(409, "nothing to stop")

	s.Play(AddTest, FixBug, Finish)
	s.api("POST", path+"/messages", `{"retry": true}`).is(202)
	first := s.ended(id, "satisfied")

	s.Play(scripted.Write("README.md", "It adds.\n"), Finish)
	s.api("POST", path+"/messages", `{"message": "Say that it adds"}`).is(202, id)
	s.ended(id, "satisfied")
	s.Has(s.Prompt(), "Say that it adds")
	Equal(t, "the README on the branch", strings.TrimSpace(s.Repo.Git("show", first.Branch+":README.md")), "It adds.")
	s.api("GET", path+"/patch", "").is(200, "+It adds.").lacks(Fixed)
	s.api("GET", path+"/patch?turn="+first.Turns[1].ID, "").is(200, Fixed)

	s.Play(scripted.Write("NEWS", "add adds\n"), scripted.Finish(scripted.Finished{Summary: "News.", Kind: "other"}))
	stacked := decode[api.Accepted](s.api("POST", path+"/messages", `{"text": "Write the news", "stacked": true}`).is(202))
	Equal(t, "the stacked base", s.Repo.Pull(s.ended(stacked.ID, "satisfied").PullRequest.Number).Base, first.Branch)

	s.Repo.Merge(Maintainer, first.PullRequest.Number)
	s.Idle()
	s.api("POST", path+"/messages", `{"message": "More"}`).is(409, "merged")
}

func TestAQuestionIsWithdrawnOnce(t *testing.T) {
	s := newSite(t, localhub.RepoSpec{})
	s.Play(scripted.Finish(scripted.Finished{Outcome: "question", Summary: "Which add?"}))
	path := "/runs/" + s.ended(s.start(fmt.Sprintf(`{"repository": "example/project", "issue": %d}`, s.Issue())).ID, "question").ID
	s.Idle()
	s.api("POST", path+"/cancel", "").is(202)
	s.Idle()
	s.api("POST", path+"/cancel", "").is(409, "nothing to stop")
}

func TestLinkedRunsKeepAPrivateIssueOutOfPublicRepositories(t *testing.T) {
	const confidential, publicReadme = "the unannounced merger", "A calculator for all."
	t.Parallel()
	s := site{New(t, localhub.RepoSpec{Private: true})}
	s.Settings.Server.APIToken, s.Settings.Server.Workers = token, 1
	s.Start()
	sibling := s.Hub.CreateRepo(localhub.RepoSpec{Name: "sibling", Private: true, Files: Project(nil)})
	public := s.Hub.CreateRepo(localhub.RepoSpec{Name: "public", Files: Project(map[string]string{"README.md": publicReadme})})
	issue := s.Repo.OpenIssue(Maintainer, confidential, confidential)
	order := fmt.Sprintf(`{"issue": %d, "repositories": ["example/project", "example/sibling", "example/public"]`, issue)
	s.api("POST", "/runs", order+`}`).is(422, `"field":"repositories"`)
	Equal(t, "the runs after a refusal", len(s.list("").Runs), 0)

	s.Play(slices.Repeat([]scripted.Step{AddTest, FixBug, Finish}, 3)...)
	started := s.start(order + `, "prompt": "Make add add"}`)
	for _, each := range started.Runs {
		Equal(t, "the linked runs", len(s.ended(each.ID, "satisfied").Linked), 2)
	}
	s.Has(s.Repo.Pulls()[0].Body, "Fixes #1")
	s.Has(sibling.Pulls()[0].Body, "Fixes "+s.Hub.URL+"/example/project/issues/1")
	s.Lacks(fmt.Sprint(public.Pulls(), public.Git("log", "--all")), confidential, "example/project", "sibling", "Fixes")
	shown, kept := 0, 0
	for _, request := range s.Model.Requests() {
		if strings.Contains(request.Text(), publicReadme) {
			kept++
			s.Lacks(request.Text(), confidential, "example/project", "sibling")
		} else if request.Actor == "coder" && strings.Contains(request.Text(), confidential) {
			shown++
		}
	}
	Equal(t, "the worker's calls that were shown the issue", shown, 6)
	Equal(t, "the public run's calls were found", kept >= 3, true)

	public.Grant(Outsider, localhub.Read)
	s.as(Outsider).get("/runs/"+started.Runs[2].ID).is(200).lacks(confidential, "example/project", "sibling", started.ID)
}

func TestAStreamEndsCleanlyWhenTheServerStops(t *testing.T) {
	s := newSite(t, localhub.RepoSpec{})
	paused, reached, _ := s.Pause(noChange)
	s.Play(paused)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL+s.start(promptOrder).StatusPath+"/events", nil)
	s.Must(err)
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Accept": {"text/event-stream"}}
	response, err := http.DefaultClient.Do(request)
	s.Must(err)
	defer response.Body.Close()
	reached()
	s.Stop()
	// A connection that the server had to cut ends in the middle of a chunk.
	body, err := io.ReadAll(response.Body)
	s.Must(err)
	s.Lacks(string(body), "event: end")
}
