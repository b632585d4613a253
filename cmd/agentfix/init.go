package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/checkout"
	"github.com/agentfix/agentfix/internal/publish"
)

func newInitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Work out how a checkout is tested, and write that to .ai/config.yaml",
		Long: `Work out how a checkout is set up and tested, try that in a sandbox, and write it to .ai/config.yaml.
An existing file is never overwritten. If nothing else works and a model key is set, a model is asked, at your cost.`,
		Args:              takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return runInit(cmd) },
	}
	addPathFlag(cmd)
	return cmd
}

func runInit(cmd *cobra.Command) error {
	settings, err := loadSettings(cmd, config.LoadOptions{LocalEnv: ".env"})
	if err != nil {
		return err
	}
	steps := startStepPrinter(cmd.ErrOrStderr())
	done, err := checkout.Init(cmd.Context(), checkoutPath(cmd), settings, steps.show)
	steps.stop()
	if done.Usage.Calls > 0 {
		cmd.PrintErrln("The installer used", publish.DescribeUsage(done.Usage)+".")
	}
	if err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	fmt.Fprintf(out, "%s\n", printable(done.Config))
	for _, note := range done.Notes {
		fmt.Fprintln(out, "Note:", printable(note))
	}
	switch {
	case done.Passed+done.Failed > 0:
		fmt.Fprintf(out, "%d tests pass, and %d fail.\n", done.Passed, done.Failed)
	case done.Green:
		fmt.Fprintln(out, "The test command passes.")
	default:
		fmt.Fprintln(out, "The test command runs, and fails.")
	}
	_, err = fmt.Fprintf(out, "Wrote %s. Commit it to the default branch.\n", checkout.ConfigFile)
	return err
}
