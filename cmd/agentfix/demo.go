package main

import (
	"errors"
	"io"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/demo"
)

func newDemoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch an issue become a reviewed pull request, with no account and no key",
		Long: `Runs the real server, sandbox, git and proof on a small bundled repository,
against a GitHub on this machine. With a model key it uses that model;
without one it replays a script. It exits 0 if both turns end as satisfied.`,
		Args: cobra.NoArgs,
		RunE: runDemo,
	}
	cmd.Flags().Bool("serve", false, "keep the demo's dashboard open until interrupted")
	return cmd
}

func runDemo(cmd *cobra.Command, _ []string) error {
	settings, err := loadSettings(cmd, config.LoadOptions{AgentOnly: true})
	if err != nil {
		return err
	}
	out := plainWriter{cmd.OutOrStdout()}
	steps := startStepPrinter(out)
	defer steps.stop()
	log := newLogger(cmd.ErrOrStderr()).Level(zerolog.WarnLevel)

	serve, _ := cmd.Flags().GetBool("serve") // declared above
	err = demo.Run(cmd.Context(), demo.Options{Settings: settings, Out: out, Observer: steps.show, Log: log, Serve: serve})
	switch {
	case err == nil:
		return nil
	case cmd.Context().Err() != nil:
		return unmetError("the demo was stopped")
	case errors.Is(err, demo.ErrNotSatisfied):
		return unmetError(err.Error())
	default:
		return err
	}
}

// plainWriter passes on only printable text. It is no terminal, so no live status line gets into the story.
type plainWriter struct{ out io.Writer }

func (w plainWriter) Write(text []byte) (int, error) {
	_, err := io.WriteString(w.out, printable(string(text)))
	return len(text), err
}
