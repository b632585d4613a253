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
	log     zerolog.Logger
	routes  *http.ServeMux
	history *runs.History
}

// New returns the Dashboard. It sends nothing to GitHub.
func New(settings config.Settings, db *store.Store, app *github.App, log zerolog.Logger) *Dashboard {
	var (
		parts         = runs.New(settings, db, app)
		session       = sessions{db.Sessions, account.New(settings.GitHub, db), settings.Server}
		signIn        = signInPages{session, settings.GitHub, settings.Server}
		list          = listPages{parts.Reader, parts.Service, db.Listings, session}
		start         = startPages{parts.Service, db.Listings, db.Accounts}
		run           = runPages{parts.Reader, parts.History, parts.Service, db.History}
		installations = installationPages{app, db.Accounts, db.Spending, settings.Limits.MaxDailyCost}
		own           = accountPages{db.Accounts}
	)
	pages := http.NewServeMux()
	for pattern, handle := range map[string]func(*visit) error{
		"GET /":               func(*visit) error { return errNoPage },
		"GET /login":          signIn.show,
		"POST /login":         signIn.submitToken,
		"POST /logout":        session.signOut,
		"GET /auth/github":    signIn.leaveForGitHub,
		"GET " + callbackPath: signIn.returnFromGitHub,
	} {
		pages.Handle(pattern, pageHandler(parts.Redactor, handle))
	}
	for pattern, handle := range map[string]func(*visit) error{
		"GET /{$}":                              list.show,
		"POST /refresh":                         list.refresh,
		"GET /new":                              start.show,
		"POST /new":                             start.submit,
		"GET /runs/{id}":                        run.show,
		"POST /runs/{id}":                       run.act,
		"GET /runs/{id}/live":                   run.stream,
		"GET /runs/{id}/patch":                  run.downloadPatch,
		"GET /runs/{id}/screenshots/{turn}/{n}": run.showScreenshot,
		"GET /overview":                         overviewPages{db.Listings}.show,
		"GET /installations":                    installations.show,
		"POST /installations":                   installations.check,
		"GET /account":                          own.show,
		"POST /account":                         own.save,
	} {
		pages.Handle(pattern, pageHandler(parts.Redactor, session.require(handle)))
	}

	d := &Dashboard{log: log, routes: http.NewServeMux(), history: parts.History}
	d.routes.Handle("/", http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(pages, maxFormBytes)))
	d.routes.Handle("GET "+assets.Path, assets.Handler())
	d.routes.Handle(api.Root+"/", api.Handler(parts, settings.Server.APIToken))
	return d
}

func (d *Dashboard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	d.routes.ServeHTTP(w, r.WithContext(d.log.WithContext(r.Context())))
}

// Run waits until ctx ends, then ends the live timelines, which would otherwise hold up a shutdown.
func (d *Dashboard) Run(ctx context.Context) error {
	<-ctx.Done()
	d.history.EndStreams()
	return nil
}
