// Package server puts the App together: webhooks in, the store, and the worker.
package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/agentfix/agentfix/agent"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/handlers"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/setup"
	"github.com/agentfix/agentfix/internal/store"
	"github.com/agentfix/agentfix/internal/worker"
)

const (
	headerTimeout = 10 * time.Second
	// GitHub gives up on a delivery after 10 seconds, and Enterprise Server after 30.
	readTimeout     = 30 * time.Second
	idleTimeout     = 2 * time.Minute
	shutdownTimeout = 5 * time.Second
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
	worker *worker.Worker
	routes *http.ServeMux
}

// New checks the settings and the sandbox, and opens the database. It sends nothing to GitHub.
func New(ctx context.Context, options Options) (*Server, error) {
	settings := options.Settings
	if err := settings.ValidateServer(); err != nil {
		return nil, err
	}
	if _, _, err := settings.Models.Choose(""); err != nil {
		options.Log.Warn().Msg("every turn will fail until this is put right: " + err.Error())
	}
	app, err := github.NewApp(settings.GitHub)
	if err != nil {
		return nil, err
	}
	db, err := store.Open(ctx, settings.DataDir, settings.Server.DatabaseURL)
	if err != nil {
		return nil, err
	}
	webhook, err := handlers.NewWebhook(settings.GitHub, db, options.Log)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	fixer, err := agent.New(ctx, settings)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}

	s := &Server{
		log:    options.Log,
		worker: &worker.Worker{Settings: settings, Store: db, App: app, Agent: fixer, Observer: options.Observer},
		routes: http.NewServeMux(),
	}
	s.routes.Handle("POST "+handlers.Route, webhook)
	s.routes.HandleFunc("GET /healthz", s.health)
	s.routes.HandleFunc(setup.Path, setup.Closed)
	s.routes.HandleFunc(setup.Path+"/", setup.Closed)
	return s, nil
}

func (s *Server) health(w http.ResponseWriter, r *http.Request) {
	if err := s.worker.Store.Ping(r.Context()); err != nil {
		http.Error(w, "the database does not answer", http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n") // the status is the answer
}

// Serve serves until ctx ends. It then finishes the deliveries in flight, hands back
// the turns under way so that they resume at the next start, and closes the Server.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	web := &http.Server{Handler: s.routes, ReadHeaderTimeout: headerTimeout, ReadTimeout: readTimeout, IdleTimeout: idleTimeout}
	group, ctx := errgroup.WithContext(s.log.WithContext(ctx))
	group.Go(func() error { return s.worker.Run(ctx) })
	group.Go(func() error {
		s.log.Info().Str("address", listener.Addr().String()).Str("webhook", handlers.Route).Msg("listening")
		if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return fmt.Errorf("serving HTTP: %w", err)
		}
		return nil
	})
	group.Go(func() error {
		<-ctx.Done()
		s.log.Info().Msg("shutting down")
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
		defer cancel()
		if web.Shutdown(grace) != nil {
			return web.Close()
		}
		return nil
	})
	return errors.Join(group.Wait(), s.worker.Agent.Close(), s.worker.Store.Close())
}
