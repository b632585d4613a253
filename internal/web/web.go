// Package web is the dashboard, and the way in to the API.
//
// Pages are rendered on the server, and work without their one script. Nothing about a repository is shown
// to anyone but the operator and the people whom GitHub lets read it. Every change is a POST from one of
// our own pages. Text from issues, models and commands is never taken for markup.
package web

import (
	"context"
	"net/http"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/account"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/store"
	"github.com/agentfix/agentfix/internal/web/api"
	"github.com/agentfix/agentfix/internal/web/assets"
	"github.com/agentfix/agentfix/internal/web/runs"
)

// maxFormBytes holds the longest prompt and rubric with every byte escaped.
const maxFormBytes = 1 << 20

// Dashboard is the handler for every path that nothing else takes. It keeps no state outside the store.
type Dashboard struct {
	log    zerolog.Logger
	routes *http.ServeMux
	runs   *runs.Service
}

// pages are those that take a session.
type pages struct {
	runs     *runs.Service
	sessions sessions
	app      *github.App
	listings store.Listings
	images   store.History
	accounts store.Accounts
	spending store.Spending
	dailyCap float64
}

// New returns the Dashboard. It sends nothing to GitHub.
func New(settings config.Settings, db *store.Store, app *github.App, log zerolog.Logger) *Dashboard {
	service := runs.New(settings, db, app)
	session := sessions{db.Sessions, account.New(settings.GitHub, db), settings.Server}
	signIn := signInPages{session, settings.GitHub, settings.Server}
	p := pages{service, session, app, db.Listings, db.History, db.Accounts, db.Spending, settings.Limits.MaxDailyCost}
	mux := http.NewServeMux()
	for pattern, handle := range map[string]func(*visit) error{
		"GET /":               func(*visit) error { return errNoPage },
		"GET /login":          signIn.show,
		"POST /login":         signIn.submitToken,
		"POST /logout":        session.signOut,
		"GET /auth/github":    signIn.leaveForGitHub,
		"GET " + callbackPath: signIn.returnFromGitHub,
	} {
		mux.Handle(pattern, pageHandler(service.Redactor, handle))
	}
	for pattern, handle := range map[string]func(*visit) error{
		"GET /{$}":                              p.showList,
		"POST /refresh":                         p.refreshList,
		"GET /new":                              p.showStart,
		"POST /new":                             p.submitStart,
		"GET /runs/{id}":                        p.showRun,
		"POST /runs/{id}":                       p.actOnRun,
		"GET /runs/{id}/live":                   p.streamRun,
		"GET /runs/{id}/patch":                  p.downloadPatch,
		"GET /runs/{id}/screenshots/{turn}/{n}": p.showScreenshot,
		"GET /overview":                         p.showOverview,
		"GET /installations":                    p.showInstallations,
		"POST /installations":                   p.checkInstallation,
		"GET /account":                          p.showAccount,
		"POST /account":                         p.saveAccount,
	} {
		mux.Handle(pattern, pageHandler(service.Redactor, session.require(handle)))
	}

	d := &Dashboard{log: log, routes: http.NewServeMux(), runs: service}
	d.routes.Handle("/", http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(mux, maxFormBytes)))
	d.routes.Handle("GET "+assets.Path, assets.Handler())
	d.routes.Handle(api.Root+"/", api.Handler(service, settings.Server.APIToken))
	return d
}

func (d *Dashboard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d.routes.ServeHTTP(w, r.WithContext(d.log.WithContext(r.Context())))
}

// Run waits until ctx ends, then ends the live timelines, which would otherwise hold up a shutdown.
func (d *Dashboard) Run(ctx context.Context) error {
	<-ctx.Done()
	d.runs.EndStreams()
	return nil
}
