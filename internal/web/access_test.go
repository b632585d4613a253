package web_test

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/scripted"
	. "github.com/agentfix/agentfix/internal/server/servertest" //nolint:revive // the rig's words read best bare
)

func TestPeopleSeeOnlyWhatTheyCanReadAndActOnlyWhereTheyCanWrite(t *testing.T) {
	s := newSite(t, localhub.RepoSpec{Name: "secret-plans", Private: true})
	s.Hub.CreateRepo(localhub.RepoSpec{Owner: "elsewhere", Writers: []string{Outsider}})
	s.Repo.Grant("reader", localhub.Read)
	s.Fix()
	s.Idle()
	run := s.list("").Runs[0]
	page, installation := "/runs/"+run.ID, strconv.FormatInt(s.Repo.InstallationID(), 10)
	general := []string{"/", "/?repository=example/secret-plans&state=satisfied", "/overview", "/installations", "/new", "/account"}
	ofTheRun := []string{page, page + "/patch", page + "/live", page + "/screenshots/x/0"}
	private := []string{"secret-plans", "add subtracts", "Satisfied</a>", `value="` + installation}

	nobody := s.browser()
	for _, path := range append(general, ofTheRun...) {
		nobody.get(path).is(200, "<h1>Sign in").lacks("add subtracts")
	}
	nobody.post(page, "action", "retry").is(200, "<h1>Sign in")

	outsider := s.as(Outsider)
	for _, path := range general {
		if got := outsider.get(path).is(200); !strings.Contains(path, "?") {
			got.lacks(private...)
		}
		outsider.get(path).lacks(run.ID)
	}
	for _, path := range ofTheRun {
		outsider.get(path).is(404).lacks(private...)
	}
	outsider.get("/overview").is(200, "No runs in these")
	outsider.post(page, "action", "retry").is(404)
	outsider.post("/installations", "id", installation).is(403)
	for _, name := range []string{"example/secret-plans", "example/none"} {
		outsider.post("/new", "repository", name, "prompt", "p").is(403, "no write access to a repository named "+name)
	}

	reader := s.as("reader")
	reader.get(page).is(200, "add subtracts").lacks("Follow up")
	reader.get("/overview").is(200, "Satisfied</a>")
	reader.get("/installations").is(200, "secret-plans").lacks("Check its token", "elsewhere")
	reader.post(page, "action", "send", "message", "More").is(403)
	reader.post(page, "action", "stop").is(403)
	reader.post("/new", "repository", "example/secret-plans", "prompt", "p").is(403)

	writer := s.as(Reviewer)
	writer.get(page).is(200, "Follow up")
	s.Repo.Grant(Reviewer, localhub.None)
	writer.post(page, "action", "send", "message", "Words worth keeping").is(403, "Words worth keeping")
	writer.post("/refresh").is(200, "No runs yet")
	s.Idle()
	Equal(t, "the turns", len(s.ended(run.ID, "satisfied").Turns), 1)
}

func TestASignInMustComeBackToTheBrowserThatBeganItOnce(t *testing.T) {
	s := newSite(t, localhub.RepoSpec{})
	callback := func(b *browser, next string) string {
		authorize := b.get("/auth/github?next=" + url.QueryEscape(next)).Request.URL.String()
		b.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		defer func() { b.client.CheckRedirect = nil }()
		return b.post(authorize, "login", Maintainer).is(302).Header.Get("Location")
	}
	b, other := s.browser(), s.browser()
	ours, theirs := callback(b, "/overview"), callback(other, "/")
	s.browser().get(ours).is(400, "not started in this browser")
	other.get(ours).is(400, "not started in this browser")
	// With its own state but our code, the other browser lacks our verifier.
	other.get(strings.Split(ours, "&")[0]+"&"+strings.Split(theirs, "&")[1]).is(400, "bad_verification_code")
	late := callback(other, "/")
	b.get(ours).is(200, "<h1>Overview")
	b.get(ours).is(400, "over already")
	s.Hub.Advance(11 * time.Minute)
	other.get(late).is(400, "bad_verification_code")
	other.get("/").is(200, "<h1>Sign in")

	for _, elsewhere := range []string{s.Hub.URL, strings.TrimPrefix(s.Hub.URL, "http:"), `/\` + strings.TrimPrefix(s.Hub.URL, "http://")} {
		Equal(t, "the page after signing in", b.get(callback(b, elsewhere)).Request.URL.String(), s.URL+"/")
	}
}

func TestSessionsAreSharedThroughTheStoreAndCanEnd(t *testing.T) {
	s := newSite(t, localhub.RepoSpec{})
	s.browser().post("/login", "token", "wrong").is(401, "not this server")
	operator, person, leaver := s.asOperator(), s.as(Maintainer), s.as(Reviewer)
	address, err := url.Parse(s.URL)
	s.Must(err)
	cookie := leaver.client.Jar.Cookies(address)[0]
	leaver.post("/logout").is(200, "<h1>Sign in")
	s.send(http.DefaultClient, "GET", "/", "", "Cookie", cookie.String()).is(200, "<h1>Sign in")

	restart := func() { s.Stop(); s.Start() }
	restart()
	operator.get("/").is(200, "<h1>Runs")
	person.get("/").is(200, "<h1>Runs")

	files, err := filepath.Glob(filepath.Join(s.Settings.DataDir, "agentfix.db*"))
	s.Must(err)
	secrets := append(s.Hub.Tokens(), "ghr_", person.client.Jar.Cookies(address)[0].Value)
	for _, file := range files {
		data, err := os.ReadFile(file)
		s.Must(err)
		for _, secret := range secrets {
			Equal(t, "a secret is in "+file, strings.Contains(string(data), secret), false)
		}
	}

	s.Settings.GitHub.ClientSecret = "a-new-client-secret"
	restart()
	person.get("/").is(200, "<h1>Sign in")
	operator.get("/").is(200, "<h1>Runs")
	s.Settings.Server.APIToken = "a-new-api-token"
	restart()
	operator.get("/").is(200, "<h1>Sign in")
}

func TestOnlyOurOwnFormsChangeAnything(t *testing.T) {
	s := newSite(t, localhub.RepoSpec{})
	b := s.as(Maintainer)
	const order, form = "repository=example/project&prompt=p&csrf=", "application/x-www-form-urlencoded"
	for _, csrf := range []string{"", s.as(Reviewer).csrf} {
		s.send(b.client, "POST", "/new", order+csrf, "Content-Type", form).is(403)
	}
	s.send(b.client, "POST", "/new", order+b.csrf, "Content-Type", form, "Origin", s.Hub.URL).is(403)
	s.send(b.client, "POST", "/login", "token="+token, "Content-Type", form, "Sec-Fetch-Site", "cross-site").is(403)
	b.post("/new", "repository", "example/project", "prompt", strings.Repeat("p", 1<<20)).is(400, "1 MB")
	Equal(t, "the runs", len(s.list("").Runs), 0)

	for _, path := range []string{"/", "/login", "/nowhere"} {
		policy := b.get(path).Header.Get("Content-Security-Policy")
		s.Has(policy, "default-src 'none'", "frame-ancestors 'none'")
		s.Lacks(policy, "unsafe")
	}
	b.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	signedIn := s.send(b.client, "POST", "/login", "token="+token, "Content-Type", form, "X-Forwarded-Proto", "https")
	s.Has(signedIn.Header.Get("Set-Cookie"), "HttpOnly", "Secure", "SameSite=Lax")
}

func TestARequesterCanBeTheAuthorOfTheirPullRequests(t *testing.T) {
	s := newSite(t, localhub.RepoSpec{})
	s.as(Maintainer).post("/account", "opens_pulls", "on").is(200, "Saved", " checked")
	_, pull := s.Fix()
	Equal(t, "the author", pull.Author, Maintainer)

	s.Play(scripted.Write("README.md", "It adds.\n"), Finish)
	s.Repo.Comment(Reviewer, pull.Number, "Please say in the README that it adds.")
	s.Outcome(pull.Number, 1, "satisfied")
	s.Idle()
	turns := s.ended(s.list("").Runs[0].ID, "satisfied").Turns
	Equal(t, "the turns", len(turns), 2)
	Equal(t, "what started them", turns[0].Trigger+" "+turns[1].Trigger+" "+turns[1].Sender, "label review reviewer")

	b := s.as(Maintainer)
	s.Hub.Revoke(Maintainer)
	b.post("/refresh").is(200, "<h1>Sign in")
	issue, pull := s.Fix()
	Equal(t, "the author after the token was revoked", pull.Author, localhub.Bot)
	s.Has(s.Statuses(issue)[0].Body, "no longer accepts the sign-in")
}
