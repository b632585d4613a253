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

	"github.com/agentfix/agentfix/config"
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

// signInPages start a session, with the API token or through GitHub.
type signInPages struct {
	sessions sessions
	github   config.GitHub
	server   config.Server
}

type signInPage struct {
	frame
	// GitHubURL is empty unless people can sign in with GitHub.
	GitHubURL string
	WithToken bool
	Next      string
}

func (p signInPages) offersGitHub() bool {
	return p.github.ClientID != "" && p.github.ClientSecret != ""
}

func (p signInPages) show(v *visit) error { return p.render(v, v.r.FormValue("next"), nil) }

func (p signInPages) render(v *visit, next string, refusal *runs.Refusal) error {
	page := signInPage{frame: v.frame("", "Sign in"), WithToken: p.server.APIToken != "", Next: localPath(next)}
	page.Refusal = refusal
	if p.offersGitHub() {
		// GitHub sends people back to the public address, so their cookie must be set there.
		page.GitHubURL = p.server.PublicURL + "/auth/github?next=" + url.QueryEscape(page.Next)
	}
	return v.render("signin", page)
}

func (p signInPages) submitToken(v *visit) error {
	if !api.IsToken(v.field("token"), p.server.APIToken) {
		return p.render(v, v.field("next"),
			&runs.Refusal{Status: http.StatusUnauthorized, Field: "token", Message: "That is not this server's API token."})
	}
	return p.sessions.begin(v, 0, v.field("next"))
}

func (p signInPages) flow(r *http.Request) github.SignIn {
	own := "http://" + r.Host
	if p.sessions.overTLS(r) {
		own = "https://" + r.Host
	}
	return github.NewSignIn(p.github, cmp.Or(p.server.PublicURL, own)+callbackPath)
}

func (p signInPages) leaveForGitHub(v *visit) error {
	if !p.offersGitHub() {
		return errNoPage
	}
	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	p.sessions.setCookie(v, signInCookie, url.Values{"state": {state}, "verifier": {verifier}, "next": {v.r.FormValue("next")}}.Encode(), signInLife)
	return v.redirect(p.flow(v.r).URL(state, verifier))
}

func (p signInPages) returnFromGitHub(v *visit) error {
	var asked url.Values
	if cookie, err := v.r.Cookie(signInCookie); err == nil {
		asked, _ = url.ParseQuery(cookie.Value) // what cannot be read matches no state
	}
	refuse := func(message string) error {
		return p.render(v, asked.Get("next"), &runs.Refusal{Status: http.StatusBadRequest, Message: message})
	}
	if state := asked.Get("state"); state == "" || !hmac.Equal([]byte(state), []byte(v.r.FormValue("state"))) {
		return refuse("That sign-in was not started in this browser, or is over already. Please try again.")
	}
	p.sessions.setCookie(v, signInCookie, "", -time.Second)
	if v.r.FormValue("code") == "" {
		return refuse("GitHub did not sign you in. If you did not cancel, check the App's callback URL.")
	}
	token, err := p.flow(v.r).Exchange(v.ctx(), v.r.FormValue("code"), asked.Get("verifier"))
	if errors.Is(err, github.ErrSignedOut) {
		return refuse(err.Error() + ". Please try again.")
	}
	if err != nil {
		return err
	}
	userID, err := p.sessions.accounts.Admit(v.ctx(), token)
	if err != nil {
		return err
	}
	return p.sessions.begin(v, userID, asked.Get("next"))
}

type accountPage struct {
	frame
	OpensPulls, Saved bool
}

func (p pages) showAccount(v *visit) error {
	page := accountPage{frame: v.frame("account", "Account"), Saved: v.r.URL.Query().Has("saved")}
	if !v.viewer.Operator {
		account, err := p.accounts.Account(v.ctx(), v.viewer.ID)
		if err != nil {
			return err
		}
		page.OpensPulls = account.OpensPulls
	}
	return v.render("account", page)
}

func (p pages) saveAccount(v *visit) error {
	if err := p.accounts.SetOpensPulls(v.ctx(), v.viewer.ID, v.field("opens_pulls") != ""); err != nil {
		return err
	}
	return v.redirect("/account?saved")
}
