package setup

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"html/template"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/handlers"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/web/assets"
)

const maxAppName = 34

//go:embed pages.html
var pageSource string

var pages = template.Must(template.New("").Parse(pageSource))

// render writes a whole page at once. Its forms may go to this server and to formOrigins.
func render(w http.ResponseWriter, status int, name string, data any, formOrigins ...string) {
	var page bytes.Buffer
	if err := pages.ExecuteTemplate(&page, name, data); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	assets.Harden(w.Header(), formOrigins...)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Length", strconv.Itoa(page.Len()))
	w.WriteHeader(status)
	_, _ = page.WriteTo(w) // the browser may have gone
}

// origin is the address under which the browser knows this server, and so holds its cookie.
func origin(r *http.Request) string {
	if sent := r.Header.Get("Origin"); strings.HasPrefix(sent, "http") {
		return sent
	}
	return cmp.Or(r.Header.Get("X-Forwarded-Proto"), "http") + "://" + r.Host
}

type questionsPage struct {
	Answers   answers
	Mistakes  mistakes
	Providers []config.ProviderInfo
	// FixedURL and HasModel say what the operator's settings already answer.
	FixedURL, HasModel bool
	Port               string
}

// serveQuestions is the first step: the questions.
func (z *wizard) serveQuestions(w http.ResponseWriter, r *http.Request) {
	a := z.answers
	a.PublicURL = cmp.Or(z.Settings.Server.PublicURL, a.PublicURL)
	if a.PublicURL == "" && checkPublicURL(origin(r), z.Settings.GitHub.ServerURL) == "" {
		a.PublicURL = origin(r)
	}
	z.showQuestions(w, http.StatusOK, a, mistakes{})
}

func (z *wizard) showQuestions(w http.ResponseWriter, status int, a answers, m mistakes) {
	model, _, noModel := z.Settings.Models.Choose("")
	a.Provider = cmp.Or(a.Provider, model.Provider)
	_, port, _ := net.SplitHostPort(z.listener.Addr().String())
	render(w, status, "questions", questionsPage{
		Answers: a, Mistakes: m, Providers: offeredProviders(z.Settings.Models),
		FixedURL: z.Settings.Server.PublicURL != "", HasModel: noModel == nil, Port: port,
	})
}

type proposalPage struct {
	Organisation string
	Manifest     github.Manifest
	JSON, Action string
}

// serveProposal is the second step: the manifest, which the browser itself must take to GitHub.
func (z *wizard) serveProposal(w http.ResponseWriter, r *http.Request) {
	a, m := readAnswers(r.PostForm, z.Settings)
	if m != (mistakes{}) {
		z.showQuestions(w, http.StatusUnprocessableEntity, a, m)
		return
	}
	z.answers, z.state = a, rand.Text()

	manifest := z.manifest
	// No two Apps on a GitHub can share a name.
	manifest.Name += "-" + cmp.Or(a.Organisation, strings.ToLower(rand.Text()[:5]))
	manifest.Name = manifest.Name[:min(len(manifest.Name), maxAppName)]
	manifest.URL, manifest.SetupURL, manifest.Hook.URL = a.PublicURL, a.PublicURL+"/", a.PublicURL+handlers.Route
	manifest.CallbackURLs = []string{a.PublicURL + "/auth/callback"}
	manifest.RedirectURL = origin(r) + createdPath
	encoded, _ := json.Marshal(manifest) // it holds only strings

	render(w, http.StatusOK, "proposal", proposalPage{
		Organisation: a.Organisation, Manifest: manifest,
		JSON: string(encoded), Action: github.ManifestURL(z.Settings.GitHub, a.Organisation, z.state),
	}, z.Settings.GitHub.ServerURL+"/")
}

type createdPage struct {
	Slug, InstallURL, File string
	// StartErr is why the server could not start.
	StartErr error
}

// serveCallback is the last step: GitHub has sent the browser back with a code for the App.
func (z *wizard) serveCallback(w http.ResponseWriter, r *http.Request) {
	code := r.Form.Get("code")
	if !matchesSecret(z.state, r.Form.Get("state")) || code == "" {
		render(w, http.StatusBadRequest, "refused", "This answer does not belong to the latest request that this page sent to GitHub, or was used before.")
		return
	}
	// GitHub hands the key over only once, so a browser that gives up must not interrupt this.
	app, err := github.ConvertManifest(context.WithoutCancel(r.Context()), z.Settings.GitHub, code)
	if github.IsTransient(err) {
		render(w, http.StatusBadGateway, "unanswered", err)
		return
	}
	z.state = ""
	switch {
	case github.IsNotFound(err):
		render(w, http.StatusBadRequest, "refused", "GitHub's code has expired or was used before. It lasts for an hour.")
	case err != nil:
		render(w, http.StatusBadRequest, "refused", err.Error())
	default:
		z.saveApp(w, app)
	}
}

func (z *wizard) saveApp(w http.ResponseWriter, app github.CreatedApp) {
	settings := z.Settings
	g := &settings.GitHub
	g.AppID, g.PrivateKey, g.WebhookSecret, g.ClientID, g.ClientSecret = app.ID, app.PrivateKey, app.WebhookSecret, app.ClientID, app.ClientSecret
	if _, err := github.NewApp(*g); err != nil || settings.ValidateServer() != nil {
		render(w, http.StatusBadGateway, "refused", "GitHub's answer lacks the App's private key or its webhook secret.")
		return
	}
	saved := config.Saved{GitHub: *g, PublicURL: z.answers.PublicURL, Provider: z.answers.Provider, Key: z.answers.key}
	if err := saved.Save(settings.DataDir); err != nil {
		render(w, http.StatusInternalServerError, "refused", "The settings could not be written: "+err.Error()+".")
		return
	}
	z.saved = true
	err := z.Start()
	if err == nil {
		_ = z.listener.Close() // From here on, connections wait for the real server.
	}
	render(w, http.StatusOK, "created", createdPage{
		Slug: app.Slug, InstallURL: app.URL + "/installations/new", File: filepath.Join(settings.DataDir, config.SavedFile), StartErr: err,
	})
	_ = http.NewResponseController(w).Flush() // the browser may have gone
	z.ended <- err
}
