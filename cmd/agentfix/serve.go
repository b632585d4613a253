package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/server"
	"github.com/agentfix/agentfix/internal/setup"
)

func newServeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Run the GitHub App's server",
		Long:  "Run the GitHub App's server. With no App in the settings, it prints a link to a page that creates one.",
		Args:  cobra.NoArgs,
		RunE:  serve,
	}
}

func serve(cmd *cobra.Command, _ []string) error {
	ctx := cmd.Context()
	settings, err := loadSettings(cmd, config.LoadOptions{})
	if err != nil {
		return err
	}
	level, err := zerolog.ParseLevel(settings.Server.LogLevel)
	if err != nil {
		return fmt.Errorf("AGENTFIX_LOG_LEVEL: %w", err)
	}
	listener, err := net.Listen("tcp", settings.Server.Listen)
	if err != nil {
		return fmt.Errorf("%w; set AGENTFIX_LISTEN to a free address", err)
	}
	defer listener.Close()

	var app *server.Server
	start := func() (err error) {
		app, err = server.New(ctx, server.Options{Settings: settings, Log: newLogger(cmd.ErrOrStderr()).Level(level)})
		return err
	}
	if settings.GitHub.HasApp() || settings.Server.Role == "worker" { // a worker faces no browser
		err = start()
	} else {
		err = setup.Run(ctx, listener.(*net.TCPListener), setup.Options{
			Settings: settings,
			Announce: func(link string) {
				cmd.PrintErrf("agentfix has no GitHub App yet. To create one, open this link. It works once.\n\n    %s\n\n", link)
			},
			Start: func() (err error) {
				if settings, err = loadSettings(cmd, config.LoadOptions{}); err != nil {
					return err
				}
				return start()
			},
		})
	}
	if err != nil || app == nil {
		return err
	}
	return app.Serve(ctx, listener)
}

// newLogger writes for people on a terminal, and JSON lines anywhere else.
func newLogger(out io.Writer) zerolog.Logger {
	if file, ok := out.(*os.File); ok && isTerminal(file) {
		out = zerolog.ConsoleWriter{Out: out, TimeFormat: time.TimeOnly}
	}
	return zerolog.New(zerolog.SyncWriter(out)).With().Timestamp().Logger()
}
