package main

import (
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/agentfix/agentfix/agent"
)

const pathFlag = "path"

func newListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "list",
		Short:             "List the workflows of a checkout",
		Args:              takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			workflows, err := agent.Workflows(cmd.Context(), checkoutPath(cmd))
			if err != nil {
				return err
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			for _, workflow := range workflows {
				fmt.Fprintf(table, "%s\t%s\n", printable(workflow.Name), shorten(workflow.Description, maxLineWidth))
			}
			return table.Flush()
		},
	}
	addPathFlag(cmd)
	return cmd
}

func addPathFlag(cmd *cobra.Command) {
	cmd.Flags().String(pathFlag, ".", "the git checkout in `DIR`")
	cobra.CheckErr(cmd.MarkFlagDirname(pathFlag))
}

func checkoutPath(cmd *cobra.Command) string { return cmd.Flag(pathFlag).Value.String() }

func completeWorkflow(cmd *cobra.Command, args []string, _ string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		workflows, _ := agent.Workflows(cmd.Context(), checkoutPath(cmd)) // outside a checkout there is nothing to offer
		for _, workflow := range workflows {
			names = append(names, cobra.CompletionWithDesc(printable(workflow.Name), shorten(workflow.Description, maxLineWidth)))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// takes accepts exactly the named arguments, and says what is missing or left over.
func takes(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return fmt.Errorf("%s is missing; usage: %s", names[len(args)], cmd.UseLine())
		case len(args) > len(names):
			return fmt.Errorf("unexpected argument %q; usage: %s", args[len(names)], cmd.UseLine())
		default:
			return nil
		}
	}
}
