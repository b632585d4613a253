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
	settings config.Settings
	db       *store.Store
	app      *github.App
	log      zerolog.Logger
	runs     *runs.Service
	accounts *account.Keeper
	routes   *http.ServeMux
}

// New returns the Dashboard. It sends nothing to GitHub.
func New(settings config.Settings, db *store.Store, app *github.App, log zerolog.Logger) *Dashboard {
	d := &Dashboard{
		settings: settings, db: db, app: app, log: log,
		runs: runs.New(settings, db, app), accounts: account.New(settings.GitHub, db), routes: http.NewServeMux(),
	}
	pages := http.NewServeMux()
	for pattern, handle := range map[string]func(*visit) error{
		"GET /login":          d.showSignIn,
		"POST /login":         d.signInWithToken,
		"POST /logout":        d.signOut,
		"GET /auth/github":    d.leaveForGitHub,
		"GET " + callbackPath: d.returnFromGitHub,
	} {
		pages.Handle(pattern, d.page(handle))
	}
	for pattern, handle := range map[string]func(*visit) error{
		"GET /{$}":                              d.showList,
		"POST /refresh":                         d.refresh,
		"GET /new":                              d.showStart,
		"POST /new":                             d.start,
		"GET /runs/{id}":                        d.showRun,
		"POST /runs/{id}":                       d.actOnRun,
		"GET /runs/{id}/live":                   d.streamRun,
		"GET /runs/{id}/patch":                  d.downloadPatch,
		"GET /runs/{id}/screenshots/{turn}/{n}": d.showScreenshot,
		"GET /overview":                         d.showOverview,
		"GET /installations":                    d.showInstallations,
		"POST /installations":                   d.checkInstallation,
		"GET /account":                          d.showAccount,
		"POST /account":                         d.saveAccount,
	} {
		pages.Handle(pattern, d.page(d.signedIn(handle)))
	}
	pages.Handle("GET /", d.page(func(*visit) error { return errNoPage }))

	d.routes.Handle("/", http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(pages, maxFormBytes)))
	d.routes.Handle("GET "+assets.Path, assets.Handler())
	d.routes.Handle(api.Root+"/", api.Handler(d.runs, settings.Server.APIToken))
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
