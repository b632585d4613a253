package localhub_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/localhub"
)

func TestCredentialsAreChecked(t *testing.T) {
	f := setUp(t)
	f.repo.OpenIssue(reporter, "Title", "")
	token := f.appToken()
	f.hub.SetPermission(localhub.Owner, "issues", localhub.Read)

	f.equal("no token", f.comment("", "x"), http.StatusNotFound)
	f.equal("unknown token", f.comment("made-up", "x"), http.StatusUnauthorized)
	f.equal("a stranger", f.comment(f.hub.PersonalToken(reporter), "x"), http.StatusNotFound)
	f.equal("read permission", f.comment(f.appToken(), "x"), http.StatusForbidden)
	f.equal("older token", f.comment(token, "x"), http.StatusCreated)
	status, _ := f.send(token, "GET", "/installation", nil)
	f.equal("a token in place of the JWT", status, http.StatusUnauthorized)
	status, _ = f.send(f.hub.PersonalToken(maintainer), "POST", "/check-runs", map[string]string{"name": "x", "head_sha": f.repo.Branches()["main"]})
	f.equal("a person's check run", status, http.StatusForbidden)

	f.hub.Advance(time.Hour)
	f.equal("expired token", f.comment(token, "x"), http.StatusUnauthorized)
	f.repo.Archive()
	f.equal("archived", f.comment(f.hub.PersonalToken(maintainer), "x"), http.StatusForbidden)
}

func TestAnotherAppsIDIsRefused(t *testing.T) {
	f := setUp(t)
	settings := f.hub.Settings()
	settings.AppID++
	app, err := github.NewApp(settings)
	f.ok(err)
	_, err = app.Info(t.Context())
	f.equal("status", github.Status(err), http.StatusUnauthorized)
}

func TestLimitsCountAsGitHubsDo(t *testing.T) {
	f := setUp(t)
	number, token, client := f.openPull(""), f.appToken(), f.client()
	f.equal("most characters", f.comment(token, strings.Repeat("é", 65536)), http.StatusCreated)
	f.equal("one more", f.comment(token, strings.Repeat("x", 65537)), http.StatusUnprocessableEntity)
	f.equal("blank", f.comment(token, " "), http.StatusUnprocessableEntity)

	f.ok(client.EditPull(t.Context(), number, github.PullEdit{Title: strings.Repeat("é", 256)}))
	f.equal("long title", github.Status(client.EditPull(t.Context(), number, github.PullEdit{Title: strings.Repeat("x", 257)})), 422)

	check := github.NewCheckRun{Name: "n", SHA: f.repo.Branches()["fix"], Conclusion: "success", Output: github.CheckOutput{Title: "t", Summary: strings.Repeat("é", 32768)}}
	_, err := client.CreateCheckRun(t.Context(), check)
	f.equal("a summary counts in bytes", github.Status(err), 422)
	check.SHA, check.Output.Summary = strings.Repeat("1", 40), "s"
	_, err = client.CreateCheckRun(t.Context(), check)
	f.equal("unknown commit", github.Status(err), 422)
}

func TestRepliesGoOnlyToTheFirstCommentOfAThread(t *testing.T) {
	f := setUp(t)
	number := f.openPull("")
	root := f.repo.Review(maintainer, number, localhub.ReviewSpec{Comments: []localhub.Inline{{Path: "a.txt", Line: 1, Body: "why?"}}}).Comments[0]
	reply := f.repo.Reply(reporter, root, "me too")
	_, err := f.client().ReplyToReviewComment(t.Context(), number, reply, "because")
	f.equal("status", github.Status(err), 422)

	f.repo.SetResolved(reply, true)
	thread := f.repo.Threads(number)[0]
	f.equal("thread", []any{thread.Resolved, len(thread.Comments)}, []any{true, 2})
}

func TestPagesHoldThirtyUnlessAskedForMore(t *testing.T) {
	f := setUp(t)
	number, token := f.repo.OpenIssue(reporter, "Title", ""), f.appToken()
	for range 31 {
		f.repo.Comment(reporter, number, "more")
	}
	for query, want := range map[string]bool{"": true, "?page=2": false, "?page=9": false, "?per_page=31": false} {
		_, header := f.send(token, "GET", "/issues/1/comments"+query, nil)
		f.equal("next page after "+query, strings.Contains(header.Get("Link"), `page=2>; rel="next"`), want)
	}
}

func TestLaggingCommentShowsUpLater(t *testing.T) {
	f := setUp(t)
	number, client := f.repo.OpenIssue(reporter, "Title", ""), f.client()
	f.hub.Lag(f.repo.Comment(maintainer, number, "/fix"), 1)
	for want := range 2 {
		comments, err := client.Comments(t.Context(), number)
		f.ok(err)
		f.equal("comments", len(comments), want)
	}
}

func TestFaultSpoilsOnlyWhatItMatches(t *testing.T) {
	f := setUp(t)
	number, token := f.repo.OpenIssue(reporter, "Title", ""), f.appToken()
	f.hub.Inject(localhub.Fault{Method: "POST", Path: `/comments$`, Body: "status", Skip: 1, Times: 2, Status: 500})
	var statuses []int
	for body := range strings.FieldsSeq("status other status status status") {
		statuses = append(statuses, f.comment(token, body))
	}
	f.equal("statuses", statuses, []int{201, 201, 500, 500, 201})
	f.equal("comments", len(f.repo.Comments(number)), 3)
}

func TestStalledRequestGoesOnOnceTheFaultIsRemoved(t *testing.T) {
	f := setUp(t)
	number, token := f.repo.OpenIssue(reporter, "Title", ""), f.appToken()
	arrived, status := make(chan struct{}), make(chan int)
	remove := f.hub.Inject(localhub.Fault{Path: `/comments$`, Stall: true, Do: func() { close(arrived) }})
	go func() { status <- f.comment(token, "second") }()

	<-arrived
	f.repo.Comment(reporter, number, "first")
	remove()
	f.ok(f.hub.WaitFor(t.Context(), func() bool { return len(f.repo.Comments(number)) == 2 }))
	f.equal("status, last comment", []any{<-status, f.repo.Comments(number)[1].Body}, []any{201, "second"})
}

func TestWhatIsReadIsACopy(t *testing.T) {
	f := setUp(t)
	number := f.repo.OpenIssue(reporter, "Title", "", "bug")
	f.repo.Issue(number).Labels[0] = "changed"
	delete(f.repo.Branches(), "main")
	f.equal("labels, branches", []any{f.repo.Issue(number).Labels, len(f.repo.Branches())}, []any{[]string{"bug"}, 1})
}

func TestCallersMistakeIsNamedAndLeavesTheHubUsable(t *testing.T) {
	t.Parallel()
	hub, err := localhub.Start(localhub.Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer hub.Close()
	repo := hub.CreateRepo(localhub.RepoSpec{})
	defer func() {
		err := errors.New("no panic")
		if recovered, ok := recover().(error); ok {
			err = recovered
		}
		if !strings.Contains(err.Error(), "example/project has no #7") || len(repo.Branches()) != 0 {
			t.Errorf("got %v", err)
		}
	}()
	repo.Comment(reporter, 7, "hello")
}
