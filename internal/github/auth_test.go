package github_test

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/localhub"
)

func TestAppKnowsItselfAfterOneRequest(t *testing.T) {
	f := setUp(t)
	must(f.app.Info(t.Context()))(f)
	info := must(f.app.Info(t.Context()))(f)
	f.equal("App", []any{info.ID, info.Owner.Login, info.BotLogin()}, []any{int64(localhub.AppID), localhub.Owner, localhub.Bot})
	f.equal("requests", f.hub.Count("GET", `/app$`), 1)

	bot := must(f.client.User(t.Context(), info.BotLogin()))(f)
	f.equal("bot", bot, github.User{ID: f.hub.User(localhub.Bot).ID, Login: localhub.Bot, Type: "Bot"})
}

func TestBrokenKeyIsRefusedAtOnce(t *testing.T) {
	f := setUp(t)
	settings := f.hub.Settings()
	settings.PrivateKey = "not a key"
	f.says(failure(github.NewApp(settings)), "private key")
}

func TestClockThatIsALittleWrongStillSignsIn(t *testing.T) {
	f := setUp(t)
	for _, skew := range []time.Duration{-100 * time.Second, -45 * time.Second, 45 * time.Second, 3 * time.Minute} {
		f.hub.SkewClock(skew)
		must(f.client.Token(t.Context(), true))(f)
	}
}

func TestClockThatIsFarWrongIsNamed(t *testing.T) {
	f := setUp(t)
	for _, skew := range []time.Duration{-time.Hour, time.Hour} {
		f.hub.SkewClock(skew)
		f.says(failure(f.client.Get(t.Context())), "this machine's clock is")
	}
}

func TestClientsOfOneRepositoryShareOneToken(t *testing.T) {
	f := setUp(t)
	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() {
			if _, err := f.clientFor(f.remote).Get(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	calls.Wait()
	f.equal("tokens", len(f.hub.Tokens()), 1)
}

func TestTokenOpensOneRepositoryOnly(t *testing.T) {
	f := setUp(t)
	other := f.hub.CreateRepo(localhub.RepoSpec{Name: "secret", Private: true})
	must(f.clientFor(other).Get(t.Context()))(f)

	for _, repoID := range []int64{f.remote.ID, 0} {
		settings := f.hub.Settings()
		settings.Token = must(f.app.Repo(f.remote.InstallationID(), repoID, localhub.Owner, "project").Token(t.Context(), false))(f)
		must(github.NewTokenRepo(settings, localhub.Owner, "project").Get(t.Context()))(f)
		f.equal("the other repository is hidden", github.IsNotFound(failure(github.NewTokenRepo(settings, localhub.Owner, "secret").Get(t.Context()))), true)
	}
}

func TestExpiredTokenIsRenewedAndTheWriteHappensOnce(t *testing.T) {
	f := setUp(t)
	must(f.client.Get(t.Context()))(f)
	f.hub.Advance(61 * time.Minute)
	must(f.client.CreateComment(t.Context(), f.issue, "still here"))(f)
	f.equal("comments", len(f.remote.Comments(f.issue)), 1)
	f.equal("tokens", len(f.hub.Tokens()), 2)
}

func TestTokenNearItsEndIsRenewedBeforeUse(t *testing.T) {
	f := setUp(t)
	f.hub.Advance(-57 * time.Minute)
	first := must(f.client.Token(t.Context(), false))(f)
	f.hub.Advance(57 * time.Minute)
	second := must(f.client.Token(t.Context(), false))(f)
	f.equal("a token with three minutes left is replaced", second != first, true)
	f.equal("a fresh one is kept", must(f.client.Token(t.Context(), false))(f), second)
	f.equal("unless git saw it refused", must(f.client.Token(t.Context(), true))(f) != second, true)
}

func TestLastingRefusalRenewsOnlyOnce(t *testing.T) {
	f := setUp(t)
	f.hub.Inject(localhub.Fault{Path: `/project$`, Status: http.StatusUnauthorized, Times: localhub.Always})
	err := failure(f.client.Get(t.Context()))
	f.equal("status", github.Status(err), http.StatusUnauthorized)
	f.equal("tokens", len(f.hub.Tokens()), 2)
}

func TestNewTokenIsGivenTimeToBecomeKnown(t *testing.T) {
	f := setUp(t)
	for _, status := range []int{http.StatusUnauthorized, http.StatusNotFound} {
		must(f.client.Token(t.Context(), true))(f)
		f.hub.Inject(localhub.Fault{Path: `/permission$`, Status: status, Times: 2})
		f.equal("can write", must(f.client.CanWrite(t.Context(), maintainer))(f), true)
	}
	f.equal("tokens", len(f.hub.Tokens()), 2)

	f.equal("not found", github.IsNotFound(failure(f.client.Issue(t.Context(), 99))), true)
	f.equal("tries with a token that has worked", f.hub.Count("GET", `/issues/99$`), 1)
}

func TestMintingSurvivesATransientFault(t *testing.T) {
	f := setUp(t)
	f.hub.Inject(localhub.Fault{Path: mintPath, Status: http.StatusBadGateway, Times: 2})
	must(f.client.Get(t.Context()))(f)
}

func TestSuspendedInstallationStopsOnlyItsOwnWork(t *testing.T) {
	f := setUp(t)
	other := f.hub.CreateRepo(localhub.RepoSpec{Owner: "elsewhere"})
	f.hub.Suspend(localhub.Owner)

	err := failure(f.client.Get(t.Context()))
	f.is(err, github.ErrNoAccess)
	f.says(err, "suspended")
	f.equal("transient", github.IsTransient(err), false)
	must(f.clientFor(other).Get(t.Context()))(f)
}

func TestLostInstallationIsNotMistakenForAMissingThing(t *testing.T) {
	f := setUp(t)
	allowed, err := f.app.Repo(1, f.remote.ID, localhub.Owner, "project").CanWrite(t.Context(), maintainer)
	f.is(err, github.ErrNoAccess)
	f.equal("allowed, not found", []bool{allowed, github.IsNotFound(err)}, []bool{false, false})
}

func TestTransferredRepositoryIsFoundInItsNewInstallation(t *testing.T) {
	f := setUp(t)
	f.remote.Transfer("elsewhere")
	f.is(failure(f.client.Get(t.Context())), github.ErrNoAccess)

	id := must(f.app.InstallationID(t.Context(), localhub.Owner, "project"))(f)
	moved := must(f.app.Repo(id, f.remote.ID, localhub.Owner, "project").Get(t.Context()))(f)
	f.equal("name", moved.FullName, "elsewhere/project")

	f.remote.Uninstall()
	f.equal("not found", github.IsNotFound(failure(f.app.InstallationID(t.Context(), "elsewhere", "project"))), true)
}

func TestMissingPermissionsAreNamedUntilGranted(t *testing.T) {
	f := setUp(t)
	f.hub.SetPermission(localhub.Owner, "contents", localhub.Read)
	f.hub.SetPermission(localhub.Owner, "checks", localhub.None)
	f.equal("missing", must(f.client.MissingPermissions(t.Context()))(f), []string{"contents", "checks"})

	f.hub.SetPermission(localhub.Owner, "contents", localhub.Write)
	f.hub.SetPermission(localhub.Owner, "checks", localhub.Write)
	f.equal("missing", must(f.client.MissingPermissions(t.Context()))(f), []string(nil))
}

func TestPersonalTokenActsAsItsOwner(t *testing.T) {
	f := setUp(t)
	settings := f.hub.Settings()
	settings.Token = f.hub.PersonalToken(maintainer)
	client := github.NewTokenRepo(settings, localhub.Owner, "project")

	f.equal("author", must(client.CreateComment(t.Context(), f.issue, "mine"))(f).User.Login, maintainer)
	f.equal("token", must(client.Token(t.Context(), true))(f), settings.Token)
	f.equal("missing", must(client.MissingPermissions(t.Context()))(f), []string(nil))
	f.equal("remote", client.GitURL(), f.hub.URL+"/example/project.git")

	settings.Token = "revoked"
	f.says(failure(github.NewTokenRepo(settings, localhub.Owner, "project").Get(t.Context())), "Bad credentials")
	f.equal("tries", f.hub.Count("GET", `/project$`), 1)
}
