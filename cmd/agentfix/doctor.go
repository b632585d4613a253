package main

import (
	"fmt"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/doctor"
)

var repositoryName = regexp.MustCompile(`^([\w-]+)/([\w.-]+)$`)

func newDoctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor [OWNER/REPO]",
		Short: "Check the App, the sandbox and the model; with a repository, its setup and tests",
		Long: `Tries the App's key, the clock, permissions, events, the webhook, the database, the sandbox
and one tool call of the model. It prints one line for each, and exits 1 if any failed.`,
		Args: cobra.MaximumNArgs(1),
		RunE: runDoctor,
	}
}

func runDoctor(cmd *cobra.Command, args []string) error {
	options := doctor.Options{Report: func(f doctor.Finding) {
		if cmd.Context().Err() == nil { // After an interrupt, every check would blame something else.
			fmt.Fprintln(cmd.OutOrStdout(), printable(f.String()))
		}
	}}
	if len(args) == 1 {
		parts := repositoryName.FindStringSubmatch(args[0])
		if parts == nil {
			return fmt.Errorf("%q is not a repository; name it as OWNER/REPO", args[0])
		}
		options.Owner, options.Name = parts[1], parts[2]
	}
	options.Settings, options.SettingsErr = config.Load(config.LoadOptions{EnvFile: cmd.Flag(envFileFlag).Value.String()})
	if options.Settings.DataDir == "" {
		return options.SettingsErr // nothing was read, so there is nothing to check
	}
	if !doctor.Run(cmd.Context(), options) {
		return unmetError("")
	}
	return nil
}
