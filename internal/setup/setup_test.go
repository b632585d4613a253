package setup_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/handlers"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/server"
	"github.com/agentfix/agentfix/internal/setup"
	"github.com/agentfix/agentfix/sandbox/sandboxtest"
)

func TestAnEmptyDirectoryBecomesAServingAppWithNoRestart(t *testing.T) {
	sandboxtest.Require(t)
	f := newFixture(t)
	f.settings.DataDir = sandboxtest.TempDir(t)
	t.Setenv("AGENTFIX_DATA_DIR", f.settings.DataDir)
	for _, name := range []string{"ANTHROPIC_API_KEY", "GITHUB_TOKEN", "GITHUB_PAT", "GITHUB_SERVER_URL", "GITHUB_API_URL", "GITHUB_GRAPHQL_URL"} {
		t.Setenv(name, "")
	}
	f.hub.CreateRepo(localhub.RepoSpec{NotInstalled: true})
	var loaded config.Settings
	var app *server.Server
	f.start = func() (err error) {
		if loaded, err = config.Load(config.LoadOptions{}); err == nil {
			app, err = server.New(t.Context(), server.Options{Settings: loaded, Log: zerolog.Nop()})
		}
		return err
	}
	b := f.run()
	b.get(f.url+"/healthz").want(http.StatusServiceUnavailable, "setup link")
	b.do(http.MethodPost, f.url+handlers.Route, nil).want(http.StatusServiceUnavailable, "setup link")

	callback := b.callback()
	f.wantNothingSaved()
	created := b.get(callback).want(http.StatusOK, "this server is running it")
	f.must(<-f.ended)
	served := make(chan error)
	go func() { served <- app.Serve(t.Context(), f.listener) }()
	t.Cleanup(func() { f.must(<-served) })

	if diff := cmp.Diff(f.hub.Settings(), loaded.GitHub); diff != "" {
		t.Error(diff)
	}
	if loaded.Models.Anthropic.APIKey != modelKey || loaded.Server.PublicURL != f.url {
		t.Errorf("loaded the key %q and the address %q", loaded.Models.Anthropic.APIKey, loaded.Server.PublicURL)
	}
	if info, err := os.Stat(filepath.Join(f.settings.DataDir, config.SavedFile)); err != nil || info.Mode() != 0o600 {
		t.Errorf("the saved file is %v (%v)", info, err)
	}

	b.get(f.url+"/healthz").want(http.StatusOK, "ok")
	b.get(created.find(`id="install" href`)).submit()
	f.must(f.hub.Flush(t.Context()))
	if sent := f.hub.Deliveries(); len(sent) != 1 || sent[0].Event != "installation" || sent[0].Status/100 != 2 {
		t.Errorf("the installation should be delivered: %+v", sent)
	}
	for _, address := range []string{f.link, f.url + setup.Path, callback} {
		b.get(address).want(http.StatusGone, "Setup is over")
	}
}

func TestTheManifestIsAppYMLWithThisServersAddresses(t *testing.T) {
	for typed, account := range map[string]string{"": "", "@example": "/organizations/example"} {
		f := newFixture(t)
		proposal := f.run().answer("organisation", typed, "public_url", " https://bot.example.com/ ").want(http.StatusOK, "Step 2 of 3")
		if action := proposal.find("action"); !strings.HasPrefix(action, f.hub.URL+account+"/settings/apps/new?state=") {
			t.Errorf("the form goes to %s", action)
		}
		if strings.Contains(proposal.body, "sk-made-up") {
			t.Error("the model's key is on the page that goes to GitHub")
		}
		var got github.Manifest
		f.must(json.Unmarshal([]byte(proposal.find(`name="manifest" value`)), &got))
		want, err := github.OurManifest()
		f.must(err)
		want.Name, want.URL, want.SetupURL = got.Name, "https://bot.example.com", "https://bot.example.com/"
		want.Hook.URL, want.CallbackURLs = want.URL+"/api/github/hook", []string{want.URL + "/auth/callback"}
		want.RedirectURL = f.url + "/setup/created"
		if diff := cmp.Diff(want, got); diff != "" || got.Permissions["contents"] != "write" || len(got.Events) == 0 {
			t.Errorf("the manifest is %+v\n%s", got, diff)
		}
	}
}

func TestTheLinkLetsOneBrowserInOnce(t *testing.T) {
	f := newFixture(t)
	first, second := f.run(), f.browser()
	second.get(f.link).want(http.StatusForbidden, "restart the server")
	second.get(f.url+"/").want(http.StatusForbidden, "restart the server")
	second.get(f.url+setup.Path+"?token=").want(http.StatusForbidden, "restart the server")
	second.answer().want(http.StatusForbidden, "restart the server")
	second.get(first.callback()).want(http.StatusForbidden, "restart the server")
	first.get(f.link).want(http.StatusForbidden, "Go on with setup")
	first.do(http.MethodPost, f.url+setup.Path, nil, "Sec-Fetch-Site", "cross-site").want(http.StatusForbidden, "cross-origin")
	f.wantNothingSaved()
}

func TestABadWayBackFromGitHubSavesNothing(t *testing.T) {
	with := func(address, name, value string) string {
		u, _ := url.Parse(address)
		query := u.Query()
		query.Set(name, value)
		u.RawQuery = query.Encode()
		return u.String()
	}
	const foreign, expired = "does not belong", "expired"
	for name, c := range map[string]struct {
		spoil func(b *browser, callback string) string
		says  string
	}{
		"wrong state": {func(_ *browser, c string) string { return with(c, "state", "other") }, foreign},
		"no state":    {func(_ *browser, c string) string { return with(c, "state", "") }, foreign},
		"older state": {func(b *browser, c string) string { b.answer(); return c }, foreign},
		"replayed state": {func(b *browser, c string) string {
			b.get(with(c, "code", "unknown")).want(http.StatusBadRequest, expired)
			return c
		}, foreign},
		"expired code": {func(b *browser, c string) string { b.hub.Advance(61 * time.Minute); return c }, expired},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			b := f.run()
			b.get(c.spoil(b, b.callback())).want(http.StatusBadRequest, c.says)
			f.wantNothingSaved()
			b.get(b.callback()).want(http.StatusOK, "Step 3 of 3")
		})
	}
}

func TestAnOutageOfGitHubNeedsOnlyAReload(t *testing.T) {
	f := newFixture(t)
	b := f.run()
	callback := b.callback()
	f.hub.Inject(localhub.Fault{Path: "conversions", Status: http.StatusBadGateway})
	b.get(callback).want(http.StatusBadGateway, "Reload")
	f.wantNothingSaved()
	b.get(callback).want(http.StatusOK, "Step 3 of 3")
}

func TestMistakesAreNamedBesideWhatWasTyped(t *testing.T) {
	f := newFixture(t)
	f.settings.GitHub.ServerURL = "https://github.invalid" // nothing is sent before the second step
	b := f.run()
	for _, c := range []struct{ field, value, says string }{
		{"organisation", `"><script>`, "such as acme"},
		{"public_url", "bot.example.com", "whole address"},
		{"public_url", "https://example.com/bot", "no path"},
		{"public_url", "http://localhost:8080", "cloudflared"},
		{"public_url", "http://[::1]:8080", "cannot reach"},
		{"provider", "other", "one of the providers"},
		{"key", " ", "Paste the provider's API key"},
		{"key", "sk-made-up one\ntwo", "not a key"},
		{"key", "sk-or-sk-made-up", "key of OpenRouter"},
		{"key", "sk-proj-sk-made-up", "key of OpenAI"},
	} {
		p := b.answer("public_url", "https://bot.example.com", c.field, c.value).want(http.StatusUnprocessableEntity, c.says)
		if strings.Contains(p.body, "<script>") || strings.Contains(p.body, "sk-made-up") || p.find(`name="organisation" value`) == "" {
			t.Errorf("with a bad %s:\n%s", c.field, p.body)
		}
	}
}

func TestAKeyIsTakenFromAPastedLineOfSettings(t *testing.T) {
	f := newFixture(t)
	f.run().answer("key", `export ANTHROPIC_API_KEY="sk-ant-made-up"`).want(http.StatusOK, "Step 2 of 3").submit().submit().want(http.StatusOK, "Step 3 of 3")
	saved, err := os.ReadFile(filepath.Join(f.settings.DataDir, config.SavedFile))
	if f.must(err); !strings.Contains(string(saved), `"ANTHROPIC_API_KEY": "sk-ant-made-up"`) {
		t.Error("the key was not saved bare")
	}
}

func TestAGatewayMayTakeAnyProvidersKey(t *testing.T) {
	f := newFixture(t)
	f.settings.Models.OpenAI.BaseURL = f.url
	f.run().answer("provider", "openai", "key", "sk-or-made-up").want(http.StatusOK, "Step 2 of 3")
}

func TestNoKeyIsNeededWhenTheSettingsHaveAModel(t *testing.T) {
	f := newFixture(t)
	f.settings.Models.Provider = "mock"
	f.run().answer("key", "").submit().submit().want(http.StatusOK, "Step 3 of 3")
}

func TestTheAppIsKeptWhenTheServerCannotStart(t *testing.T) {
	f := newFixture(t)
	broken := errors.New("no sandbox works")
	f.start = func() error { return broken }
	b := f.run()
	b.get(b.callback()).want(http.StatusOK, "saved, but the server could not start: no sandbox works")
	if err := <-f.ended; !errors.Is(err, broken) {
		t.Errorf("setup ended with %v", err)
	}
	if err := setup.Run(t.Context(), f.listener, setup.Options{Settings: f.settings}); err == nil || !strings.Contains(err.Error(), "exists already") {
		t.Errorf("a second setup should keep off the saved App, but ends with %v", err)
	}
}
