// Package demo takes a small bundled repository from a labelled issue, through
// a review, to a finished pull request.
//
// The server, the sandbox, git and the proof are the real ones. GitHub is a
// local one, and the model is a script unless the operator has set one up.
// The demo watches only through GitHub, as a maintainer would, and leaves
// nothing behind.
package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"github.com/rs/zerolog"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/handlers"
	"github.com/agentfix/agentfix/internal/localhub"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/server"
	"github.com/agentfix/agentfix/sandbox"
	"golang.org/x/sync/errgroup"
)

// feedbackQuiet is short, since the whole review is submitted at once.
const feedbackQuiet = 200 * time.Millisecond

// Options set up a demo.
type Options struct {
	// Settings give the models, limits and sandbox. The rest is the demo's own.
	Settings config.Settings
	// Out receives the story, and Observer the agent's steps between its parts.
	Out      io.Writer
	Observer task.Observer
	Log      zerolog.Logger
	// Serve keeps the dashboard open after the story, until the context ends.
	Serve bool
}

// ErrNotSatisfied means that the demo ran, but a turn ended short of a proven, graded change.
var ErrNotSatisfied = errors.New("the turn did not end as satisfied")

// Run plays the demo. It returns nil only if both turns ended as satisfied.
func Run(ctx context.Context, options Options) (err error) {
	dir, err := os.MkdirTemp("", "agentfix-demo-")
	if err != nil {
		return fmt.Errorf("making the demo's directory: %w", err)
	}
	defer func() { err = errors.Join(err, sandbox.RemoveAll(dir)) }()
	if dir, err = filepath.Abs(dir); err != nil {
		return fmt.Errorf("making the demo's directory: %w", err)
	}

	hub, err := localhub.Start(localhub.Options{Dir: dir})
	if err != nil {
		return fmt.Errorf("starting the local GitHub: %w", err)
	}
	defer hub.Close()

	settings := options.Settings
	settings.GitHub, settings.DataDir, settings.Server = hub.Settings(), filepath.Join(dir, "data"), config.Defaults().Server
	settings.Server.FeedbackQuiet = feedbackQuiet

	s := story{page: page{options.Out}, hub: hub, script: scripted.New(scripted.Script{})}
	if model, _, err := settings.Models.Choose(""); err == nil && !model.IsStandIn() {
		s.model = model.ID + " (" + model.Provider + ")"
	} else {
		replay := httptest.NewServer(s.script)
		defer replay.Close()
		provider := config.Provider{APIKey: "none", Model: "scripted", BaseURL: replay.URL}
		settings.Models, settings.Limits = config.Models{OpenAI: provider, Prices: config.Prices{provider.Model: {}}}, config.Defaults().Limits
	}
	return s.playWithServer(ctx, server.Options{Settings: settings, Log: options.Log, Observer: options.Observer}, options.Serve)
}

// playWithServer runs a server for as long as the story lasts or, with serve, until ctx ends.
func (s *story) playWithServer(ctx context.Context, options server.Options, serve bool) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return fmt.Errorf("listening for webhooks: %w", err)
	}
	defer listener.Close()
	address := "http://" + listener.Addr().String()
	s.hub.SetWebhookURL(address + handlers.Route)
	if serve {
		options.Settings.Server.PublicURL, options.Settings.Server.APIToken = address, rand.Text()
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	bot, err := server.New(ctx, options)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return bot.Serve(ctx, listener) })
	group.Go(func() error {
		err := s.play(ctx)
		if serve && (err == nil || errors.Is(err, ErrNotSatisfied)) {
			s.announceDashboard(options.Settings.Server)
			<-ctx.Done()
		}
		if err == nil {
			stop()
		}
		return err
	})
	return group.Wait()
}

// announceDashboard says how to reach the dashboard, and gives the script an honest answer to whatever is asked there.
func (s *story) announceDashboard(server config.Server) {
	s.script.Append(scripted.Script{Coder: []scripted.Step{scripted.Forever(scripted.Finish(scripted.Finished{
		Outcome: "gave_up",
		Summary: "The demo's model is a script, and it has ended. Set a model key and start the demo again to ask for work of your own.",
	}))}})
	s.heading("The dashboard is at %s", server.PublicURL)
	s.say("Sign in with GitHub there, and continue as %s. Press Ctrl-C to end the demo.", maintainer)
	s.say("For the API and `agentfix runs`: AGENTFIX_PUBLIC_URL=%s AGENTFIX_API_TOKEN=%s", server.PublicURL, server.APIToken)
}
