package localhub

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"time"
)

const (
	// Operator is the person at the browser, who owns an App that is created for no organisation.
	Operator     = "operator"
	manifestLife = time.Hour
)

// registration is what GitHub knows of the App, in the words of a manifest.
type registration struct {
	Name string `json:"name"`
	URL  string `json:"url"`
	Hook struct {
		URL string `json:"url"`
	} `json:"hook_attributes"`
	RedirectURL string          `json:"redirect_url"`
	SetupURL    string          `json:"setup_url"`
	Permissions map[string]Role `json:"default_permissions"`
	Events      []string        `json:"default_events"`

	owner string
}

func defaultRegistration() registration {
	return registration{
		owner: Owner,
		Permissions: map[string]Role{
			"contents": Write, "issues": Write, "pull_requests": Write, "checks": Write,
			"actions": Read, "statuses": Read, "metadata": Read,
		},
		Events: []string{
			"check_run", "check_suite", "issue_comment", "issues", "pull_request", "pull_request_review",
			"pull_request_review_comment", "push", "repository", "status", "workflow_run",
		},
	}
}

// pendingApp is a manifest on its way to becoming the App.
type pendingApp struct {
	registration
	state   string
	expires time.Time
}

var appPage = template.Must(template.New("").Parse(`<!doctype html>
<html lang="en"><meta charset="utf-8"><title>Local GitHub</title>
<h1>{{.Heading}}</h1>
<form method="post" action="{{.Action}}"><button id="confirm">{{.Button}}</button></form>
</html>`))

type appForm struct{ Heading, Action, Button string }

// addAppPages adds the pages on which a browser creates the App and installs it. Each has one button, #confirm.
func (h *Hub) addAppPages(web *http.ServeMux) {
	const install = "/apps/" + AppSlug + "/installations/new"
	web.HandleFunc("POST /settings/apps/new", h.proposeApp)
	web.HandleFunc("POST /organizations/{organisation}/settings/apps/new", h.proposeApp)
	web.HandleFunc("POST /settings/apps/confirm/{code}", h.confirmApp)
	web.HandleFunc("GET "+install, func(w http.ResponseWriter, _ *http.Request) {
		defer h.lock()()
		_ = appPage.Execute(w, appForm{"Install on all repositories of " + h.app.owner, install, "Install"}) // into memory
	})
	web.HandleFunc("POST "+install, func(w http.ResponseWriter, req *http.Request) {
		defer h.lockToChange()()
		h.install(h.app.owner)
		http.Redirect(w, req, cmp.Or(h.app.SetupURL, h.URL)+"?setup_action=install", http.StatusFound)
	})
}

func (h *Hub) proposeApp(w http.ResponseWriter, req *http.Request) {
	defer h.lockToChange()()
	p := &pendingApp{state: req.URL.Query().Get("state"), expires: h.now().Add(manifestLife)}
	if json.Unmarshal([]byte(req.PostFormValue("manifest")), p) != nil || p.URL == "" || p.Hook.URL == "" {
		http.Error(w, "The configuration does not appear to be a valid GitHub App manifest.", http.StatusUnprocessableEntity)
		return
	}
	p.owner = Operator
	if organisation := req.PathValue("organisation"); organisation != "" {
		p.owner = h.organization(organisation).Login
	}
	h.user(p.owner)
	code := rand.Text()
	h.pendingApps[code] = p
	_ = appPage.Execute(w, appForm{"Create " + p.Name, "/settings/apps/confirm/" + code, "Create GitHub App for " + p.owner}) // into memory
}

func (h *Hub) confirmApp(w http.ResponseWriter, req *http.Request) {
	defer h.lock()()
	code := req.PathValue("code")
	if p := h.pendingApps[code]; p != nil {
		http.Redirect(w, req, p.RedirectURL+"?"+url.Values{"code": {code}, "state": {p.state}}.Encode(), http.StatusFound)
		return
	}
	http.NotFound(w, req)
}

// convertManifest gives the hub's one App the manifest's owner, permissions, events and webhook.
func convertManifest(c *call) *response {
	code := c.req.PathValue("code")
	p := c.pendingApps[code]
	delete(c.pendingApps, code)
	if p == nil || c.now().After(p.expires) {
		return notFound()
	}
	c.app, c.webhooks.url = p.registration, p.Hook.URL
	settings := c.Settings()
	return created(c.appJSON(AppSlug).with(object{
		"pem": settings.PrivateKey, "webhook_secret": settings.WebhookSecret,
		"client_id": settings.ClientID, "client_secret": settings.ClientSecret,
	}))
}

// Unsubscribe takes an event out of the App's settings. It is sent all the same.
func (h *Hub) Unsubscribe(event string) {
	defer h.lockToChange()()
	h.app.Events = slices.DeleteFunc(h.app.Events, func(name string) bool { return name == event })
}

// SetAppPermission changes what the App asks for, but not what its installations have granted.
func (h *Hub) SetAppPermission(name string, level Role) {
	defer h.lockToChange()()
	h.app.Permissions[name] = level
}

func getWebhook(c *call) *response {
	if c.webhooks.url == "" {
		return notFound()
	}
	return ok(object{"url": c.webhooks.url, "content_type": "json", "secret": "********", "insecure_ssl": "0"})
}
