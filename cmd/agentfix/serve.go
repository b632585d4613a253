package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/agentfix/agentfix/internal/server"
)

func newServeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Run the GitHub App's server",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := loadSettings(cmd, "")
			if err != nil {
				return err
			}
			level, err := zerolog.ParseLevel(settings.Server.LogLevel)
			if err != nil {
				return fmt.Errorf("AGENTFIX_LOG_LEVEL: %w", err)
			}
			listener, err := new(net.ListenConfig).Listen(cmd.Context(), "tcp", settings.Server.Listen)
			if err != nil {
				return fmt.Errorf("%w; set AGENTFIX_LISTEN to a free address", err)
			}
			defer listener.Close()
			app, err := server.New(cmd.Context(), server.Options{Settings: settings, Log: newLogger(cmd.ErrOrStderr()).Level(level)})
			if err != nil {
				return err
			}
			return app.Serve(cmd.Context(), listener)
		},
	}
}

// newLogger writes for people on a terminal, and JSON lines anywhere else.
func newLogger(out io.Writer) zerolog.Logger {
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		out = zerolog.ConsoleWriter{Out: out, TimeFormat: time.TimeOnly}
	}
	return zerolog.New(zerolog.SyncWriter(out)).With().Timestamp().Logger()
}
