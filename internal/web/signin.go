package web

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/oauth2"

	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/web/api"
	"github.com/agentfix/agentfix/internal/web/runs"
)

const (
	callbackPath = "/auth/callback"
	// The sign-in cookie ties GitHub's answer to the browser that asked.
	signInCookie = "agentfix_sign_in"
	signInLife   = 10 * time.Minute
)

type signInPage struct {
	frame
	// GitHubURL is empty unless people can sign in with GitHub.
	GitHubURL string
	WithToken bool
	Next      string
}

func (d *Dashboard) withGitHub() bool {
	return d.settings.GitHub.ClientID != "" && d.settings.GitHub.ClientSecret != ""
}

func (d *Dashboard) showSignIn(v *visit) error { return d.renderSignIn(v, v.r.FormValue("next"), nil) }

func (d *Dashboard) renderSignIn(v *visit, next string, refusal *runs.Refusal) error {
	page := signInPage{frame: v.frame("", "Sign in"), WithToken: d.settings.Server.APIToken != "", Next: localPath(next)}
	page.Refusal = refusal
	if d.withGitHub() {
		// GitHub sends people back to the public address, so their cookie must be set there.
		page.GitHubURL = d.settings.Server.PublicURL + "/auth/github?next=" + url.QueryEscape(page.Next)
	}
	return v.render("signin", page)
}

func (d *Dashboard) signInWithToken(v *visit) error {
	if !api.IsToken(v.field("token"), d.settings.Server.APIToken) {
		return d.renderSignIn(v, v.field("next"),
			&runs.Refusal{Status: http.StatusUnauthorized, Field: "token", Message: "That is not this server's API token."})
	}
	return d.begin(v, 0, v.field("next"))
}

func (d *Dashboard) flow(r *http.Request) github.SignIn {
	own := "http://" + r.Host
	if d.overTLS(r) {
		own = "https://" + r.Host
	}
	return github.NewSignIn(d.settings.GitHub, cmp.Or(d.settings.Server.PublicURL, own)+callbackPath)
}

func (d *Dashboard) leaveForGitHub(v *visit) error {
	if !d.withGitHub() {
		return errNoPage
	}
	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	d.setCookie(v, signInCookie, url.Values{"state": {state}, "verifier": {verifier}, "next": {v.r.FormValue("next")}}.Encode(), signInLife)
	return v.redirect(d.flow(v.r).URL(state, verifier))
}

func (d *Dashboard) returnFromGitHub(v *visit) error {
	var asked url.Values
	if cookie, err := v.r.Cookie(signInCookie); err == nil {
		asked, _ = url.ParseQuery(cookie.Value) // what cannot be read matches no state
	}
	refuse := func(message string) error {
		return d.renderSignIn(v, asked.Get("next"), &runs.Refusal{Status: http.StatusBadRequest, Message: message})
	}
	if state := asked.Get("state"); state == "" || !hmac.Equal([]byte(state), []byte(v.r.FormValue("state"))) {
		return refuse("That sign-in was not started in this browser, or is over already. Please try again.")
	}
	d.setCookie(v, signInCookie, "", -time.Second)
	if v.r.FormValue("code") == "" {
		return refuse("GitHub did not sign you in. If you did not cancel, check the App's callback URL.")
	}
	token, err := d.flow(v.r).Exchange(v.ctx(), v.r.FormValue("code"), asked.Get("verifier"))
	if errors.Is(err, github.ErrSignedOut) {
		return refuse(err.Error() + ". Please try again.")
	}
	if err != nil {
		return err
	}
	userID, err := d.accounts.Admit(v.ctx(), token)
	if err != nil {
		return err
	}
	return d.begin(v, userID, asked.Get("next"))
}
