package localhub

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"
)

// ClientID is the App's, for signing in.
const ClientID = "Iv23localhub"

const (
	codeLife      = 10 * time.Minute
	userTokenLife = 8 * time.Hour
	refreshLife   = 180 * 24 * time.Hour
)

// oauthGrant is a code or a refresh token, which can be spent once.
type oauthGrant struct {
	user                *User
	challenge, callback string
	expires             time.Time
	// replaces is the token that spending it ends.
	replaces string
}

// The hub has no passwords: whoever asks says who they are.
var authorizePage = template.Must(template.New("").Parse(`<!doctype html>
<html lang="en"><meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<title>Local GitHub</title>
<body style="font: 1rem/2 system-ui; max-width: 26rem; margin: 15vh auto; padding: 1rem">
<h1>Local GitHub</h1><p>This stands in for GitHub's sign-in page.</p>
<form method="post">{{range .}}<p><button name="login" value="{{.}}" style="font: inherit; width: 100%">Continue as {{.}}</button></p>{{end}}</form>`))

func (h *Hub) authorizeApp(w http.ResponseWriter, req *http.Request) {
	defer h.lockToChange()()
	callback, err := url.Parse(req.FormValue("redirect_uri"))
	if req.FormValue("client_id") != ClientID || err != nil || req.FormValue("code_challenge_method") != "S256" {
		http.NotFound(w, req)
		return
	}
	if req.Method == http.MethodGet {
		people := filter(slices.Collect(maps.Values(h.users)), func(u *User) bool { return u.Type == "User" })
		logins := each(people, func(u *User) string { return u.Login })
		slices.Sort(logins)
		_ = authorizePage.Execute(w, logins) // into memory
		return
	}
	code := rand.Text()
	h.oauthGrants[code] = oauthGrant{
		user: h.user(req.FormValue("login")), challenge: req.FormValue("code_challenge"), callback: callback.String(),
		expires: h.now().Add(codeLife),
	}
	callback.RawQuery = url.Values{"code": {code}, "state": {req.FormValue("state")}}.Encode()
	http.Redirect(w, req, callback.String(), http.StatusFound)
}

// grantUserToken answers 200 whatever is wrong, as GitHub does.
func (h *Hub) grantUserToken(w http.ResponseWriter, req *http.Request) {
	defer h.lockToChange()()
	value := cmp.Or(req.FormValue("refresh_token"), req.FormValue("code"))
	v := h.oauthGrants[value]
	sum := sha256.Sum256([]byte(req.FormValue("code_verifier")))
	renewing := req.FormValue("grant_type") == "refresh_token"
	var reply object
	switch spent := !h.now().Before(v.expires); {
	case req.FormValue("client_id") != ClientID || req.FormValue("client_secret") != h.clientSecret:
		reply = object{"error": "incorrect_client_credentials"}
	case renewing && (spent || v.replaces == ""):
		reply = object{"error": "bad_refresh_token"}
	case !renewing && (spent || v.challenge != base64.RawURLEncoding.EncodeToString(sum[:])):
		reply = object{"error": "bad_verification_code"}
	case !renewing && v.callback != req.FormValue("redirect_uri"):
		reply = object{"error": "redirect_uri_mismatch"}
	default:
		delete(h.oauthGrants, value)
		delete(h.tokens, v.replaces)
		access, refresh := "ghu_"+rand.Text(), "ghr_"+rand.Text()
		h.tokens[access] = &token{user: v.user, expires: h.now().Add(userTokenLife)}
		h.oauthGrants[refresh] = oauthGrant{user: v.user, expires: h.now().Add(refreshLife), replaces: access}
		reply = object{"access_token": access, "refresh_token": refresh, "token_type": "bearer", "expires_in": userTokenLife.Seconds()}
	}
	ok(reply).write(w, req)
}

// Revoke is a person taking back all their tokens.
func (h *Hub) Revoke(login string) {
	defer h.lockToChange()()
	user := h.user(login)
	maps.DeleteFunc(h.tokens, func(_ string, t *token) bool { return t.user == user })
	maps.DeleteFunc(h.oauthGrants, func(_ string, v oauthGrant) bool { return v.user == user })
}

func getSelf(c *call) *response {
	if c.token == nil {
		return unauthenticated()
	}
	c.account = c.token.user
	return getUser(c)
}

func listInstallations(c *call) *response {
	return page(c, c.sortedInstallations(), c.installationJSON)
}

func (h *Hub) sortedInstallations() []*installation {
	return slices.SortedFunc(maps.Values(h.installations), func(a, b *installation) int { return cmp.Compare(a.id, b.id) })
}

// reposWithRole are the repositories of an installation in which the caller has a role.
func (c *call) reposWithRole(installationID int64) []*Repo {
	return filter(c.repos, func(r *Repo) bool {
		return c.token != nil && r.installation != nil && r.installation.id == installationID && r.role(c.token.user) != None
	})
}

func listOwnInstallations(c *call) *response {
	own := filter(c.sortedInstallations(), func(in *installation) bool { return len(c.reposWithRole(in.id)) > 0 })
	return pageIn(c, object{}, "installations", own, c.installationJSON)
}

func listOwnRepositories(c *call) *response {
	repos := c.reposWithRole(c.id("id"))
	switch {
	case len(repos) == 0:
		return notFound()
	case repos[0].installation.suspended:
		return suspended()
	}
	return pageIn(c, object{}, "repositories", repos, c.repoJSON)
}
