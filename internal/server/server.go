// Package server puts the App together: the webhook and the dashboard, the store, and the worker.
//
// A role chooses which of them one process runs. Deliveries that were missed are asked for
// again, and stopping the server hands its turns back so that they resume.
package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/net/netutil"
	"golang.org/x/sync/errgroup"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/handlers"
	"github.com/agentfix/agentfix/internal/engine"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/metrics"
	"github.com/agentfix/agentfix/internal/setup"
	"github.com/agentfix/agentfix/internal/store"
	"github.com/agentfix/agentfix/internal/web"
	"github.com/agentfix/agentfix/internal/web/api"
	"github.com/agentfix/agentfix/internal/worker"
)

const (
	headerTimeout = 10 * time.Second
	// GitHub gives up on a delivery after 10 seconds, and Enterprise Server after 30.
	readTimeout     = 30 * time.Second
	idleTimeout     = time.Minute
	shutdownTimeout = 5 * time.Second
	// With the bound on each body, these bound the memory that strangers can take up.
	maxConnections = 1024
	maxHeaderBytes = 16 << 10
)

// Options configure a Server.
type Options struct {
	Settings config.Settings
	Log      zerolog.Logger
	// Observer, if set, sees the events of every turn.
	Observer task.Observer
}

// Server is the App, ready to serve.
type Server struct {
	log    zerolog.Logger
	db     *store.Store
	routes *http.ServeMux
	// tasks run beside the HTTP server until their context ends, and closers after all have returned.
	tasks   []func(context.Context) error
	closers []io.Closer
}

// New checks the settings and the sandbox, and opens the database. It sends nothing to GitHub.
func New(ctx context.Context, options Options) (*Server, error) {
	settings := options.Settings
	if err := settings.ValidateServer(); err != nil {
		return nil, err
	}
	app, err := github.NewApp(settings.GitHub)
	if err != nil {
		return nil, err
	}
	db, err := store.Open(ctx, settings.DataDir, settings.Server.DatabaseURL)
	if err != nil {
		return nil, err
	}
	s := &Server{log: options.Log, db: db, routes: http.NewServeMux(), closers: []io.Closer{db}}
	serverMetrics := metrics.New(db, app)
	s.routes.HandleFunc("GET /healthz", s.health)
	s.routes.HandleFunc(setup.Path, setup.Closed)
	s.routes.HandleFunc(setup.Path+"/", setup.Closed)
	s.routes.Handle("GET /metrics", requireToken(settings.Server.APIToken, serverMetrics.Handler()))

	if settings.Server.Role != "worker" {
		err = s.addWeb(settings, app)
	}
	if err == nil && settings.Server.Role != "web" {
		err = s.addWorker(ctx, &worker.Worker{Settings: settings, Store: db, App: app, Metrics: serverMetrics, Observer: options.Observer})
	}
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

// addWeb adds all that faces GitHub's webhooks and people.
func (s *Server) addWeb(settings config.Settings, app *github.App) error {
	webhook, err := handlers.NewWebhook(settings.GitHub, s.db, s.log)
	if err != nil {
		return err
	}
	s.routes.Handle("POST "+handlers.Route, webhook)
	dashboard := web.New(settings, s.db, app, s.log)
	s.routes.Handle("/", dashboard)
	s.tasks = append(s.tasks, redelivery{app, s.db, webhook.Uses}.run, dashboard.Run)
	return nil
}

func (s *Server) addWorker(ctx context.Context, w *worker.Worker) (err error) {
	if _, _, err := w.Settings.Models.Choose(""); err != nil {
		s.log.Warn().Msg("every turn will fail until this is put right: " + err.Error())
	}
	if w.Engine, err = engine.New(ctx, w.Settings); err != nil {
		return err
	}
	if name, why := w.Engine.Sandbox(); why != nil {
		s.log.Warn().Str("sandbox", name).Msg("passed over bubblewrap: " + why.Reason + " " + why.Remedy)
	}
	s.tasks, s.closers = append(s.tasks, w.Run), append(s.closers, w.Engine)
	return nil
}

func (s *Server) close() (err error) {
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer.Close())
	}
	return err
}

func requireToken(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !api.HasToken(r, token) {
			http.Error(w, "send AGENTFIX_API_TOKEN as a bearer token", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (s *Server) health(w http.ResponseWriter, r *http.Request) {
	if err := s.db.Ping(r.Context()); err != nil {
		http.Error(w, "the database cannot store deliveries", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n") // the status is the answer
}

// Serve serves until ctx ends. It then finishes the deliveries in flight, hands back
// the turns under way so that they resume at the next start, and closes the Server.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	httpServer := &http.Server{
		Handler: s.routes, MaxHeaderBytes: maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout, ReadTimeout: readTimeout, IdleTimeout: idleTimeout,
	}
	group, ctx := errgroup.WithContext(s.log.WithContext(ctx))
	for _, task := range s.tasks {
		group.Go(func() error { return task(ctx) })
	}
	group.Go(func() error {
		s.log.Info().Str("address", listener.Addr().String()).Str("webhook", handlers.Route).Msg("listening")
		if err := httpServer.Serve(netutil.LimitListener(listener, maxConnections)); !errors.Is(err, http.ErrServerClosed) {
			return fmt.Errorf("serving HTTP: %w", err)
		}
		return nil
	})
	group.Go(func() error {
		<-ctx.Done()
		s.log.Info().Msg("shutting down")
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
		defer cancel()
		if httpServer.Shutdown(grace) != nil {
			return httpServer.Close()
		}
		return nil
	})
	return errors.Join(group.Wait(), s.close())
}
