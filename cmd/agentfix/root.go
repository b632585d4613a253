package main

import (
	"fmt"
	"io"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentfix/agentfix/config"
)

const envFileFlag = "env-file"

func newRootCommand(stdout, stderr io.Writer) *cobra.Command {
	root := &cobra.Command{
		Use:     "agentfix",
		Short:   "Turn GitHub issues into pull requests that carry their own proof",
		Version: version(),

		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.PersistentFlags().String(envFileFlag, "", "read settings from `FILE` instead of the data directory's .env")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})

	root.AddCommand(newDemoCommand(), newServeCommand(), newDoctorCommand(), newDBCommand(), newRunsCommand())
	root.AddCommand(newInitCommand(), newListCommand(), newRunCommand(), newWorkIssueCommand())
	root.InitDefaultCompletionCmd()
	refuseUnknownCommands(root)
	return root
}

// refuseUnknownCommands has each group of commands fail on a misspelt one, where cobra would print help and succeed.
func refuseUnknownCommands(group *cobra.Command) {
	if !group.HasSubCommands() {
		return
	}
	group.Args, group.SuggestionsMinimumDistance = noSuchCommand, 2
	group.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	for _, cmd := range group.Commands() {
		refuseUnknownCommands(cmd)
	}
}

// noSuchCommand says on one line what cobra would say on several.
func noSuchCommand(group *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if near := group.SuggestionsFor(args[0]); len(near) > 0 {
		return fmt.Errorf("unknown command %q; did you mean %s?", args[0], strings.Join(near, " or "))
	}
	return fmt.Errorf("unknown command %q; see %s --help", args[0], group.CommandPath())
}

// version is the tag or commit that Go recorded in the binary.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// loadSettings reads the operator's settings and prints their warnings.
func loadSettings(cmd *cobra.Command, options config.LoadOptions) (config.Settings, error) {
	options.EnvFile = cmd.Flag(envFileFlag).Value.String()
	settings, err := config.Load(options)
	for _, warning := range settings.Warnings {
		cmd.PrintErrln("agentfix: warning:", warning)
	}
	return settings, err
}
