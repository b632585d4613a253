package web_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/agentfix/agentfix/internal/localhub"
	. "github.com/agentfix/agentfix/internal/server/servertest" //nolint:revive // the rig's words read best bare
)

func TestSessionEndsForGoodWhateverGitHubSays(t *testing.T) {
	for name, end := range map[string]func(site, *browser){
		"signing out while GitHub is down": func(s site, b *browser) {
			defer s.Hub.Inject(localhub.Fault{Path: "/user/", Status: http.StatusServiceUnavailable, Times: localhub.Always})()
			b.get("/account").is(502, `action="/logout"`, b.csrf)
			b.post("/logout").is(200, "<h1>Sign in")
		},
		"signing out after revoking the App": func(s site, b *browser) {
			s.Hub.Revoke(Maintainer)
			b.post("/logout").is(200, "<h1>Sign in")
		},
		"revoking the App": func(s site, b *browser) {
			s.Hub.Revoke(Maintainer)
			b.get("/").is(200, "<h1>Sign in")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, localhub.RepoSpec{})
			b := s.as(Maintainer)
			address, err := url.Parse(s.URL)
			s.Must(err)
			cookie := b.client.Jar.Cookies(address)[0]
			s.exec(`UPDATE accounts SET checked_at = 1`)
			end(s, b)
			s.as(Maintainer)
			s.send(http.DefaultClient, "GET", "/", "", "Cookie", cookie.String()).is(200, "<h1>Sign in")
		})
	}
}

func TestOnlyOurOwnFormSignsOut(t *testing.T) {
	b := newSite(t, localhub.RepoSpec{}).as(Maintainer)
	b.post("/logout", "csrf", "another").is(403)
	b.get("/").is(200, "<h1>Runs")
}
