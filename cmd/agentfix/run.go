package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/agentfix/agentfix/agent"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/markup"
)

const runHelp = `The model works in a sandboxed copy of the checkout's last commit. agentfix proves
and grades the change, pushes a branch, and opens a pull request with GITHUB_TOKEN.

The exit status is 0 for satisfied, planned and no_change; 2 for a usage error
and for failed; and 1 for any other outcome.`

// runFlags are those of run and work-issue.
type runFlags struct {
	options                 agent.Options
	provider, model, rubric string
	json, noSandbox         bool
}

func newWorkIssueCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:               "work-issue URL",
		Short:             "Resolve a GitHub issue from a checkout",
		Long:              "Resolve a GitHub issue from a checkout. This is short for: run work-issue --issue URL\n\n" + runHelp,
		Args:              takes("URL"),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			flags.options.IssueURL = args[0]
			return flags.run(cmd, agent.DefaultWorkflow)
		},
	}
	flags.addTo(cmd)
	return cmd
}

func newRunCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:               "run NAME",
		Short:             "Follow a workflow on a checkout",
		Long:              "Follow a built-in workflow, or the checkout's .ai/workflows/NAME.md.\n\n" + runHelp,
		Example:           `  agentfix run add-feature --prompt "Add a --quiet flag" --no-pr`,
		Args:              takes("NAME"),
		ValidArgsFunction: completeWorkflow,
		RunE:              func(cmd *cobra.Command, args []string) error { return flags.run(cmd, args[0]) },
	}
	cmd.Flags().StringVar(&flags.options.IssueURL, "issue", "", "work on the issue at `URL`")
	flags.addTo(cmd)
	return cmd
}

func (f *runFlags) addTo(cmd *cobra.Command) {
	addPathFlag(cmd)
	set := cmd.Flags()
	set.StringVar(&f.options.Prompt, "prompt", "", "say in `TEXT` what to do, or add to the issue")
	set.StringVar(&f.options.Base, "base", "", "open the pull request into `BRANCH`, not the default branch")
	set.BoolVar(&f.options.DryRun, "dry-run", false, "print a plan, and change nothing")
	set.BoolVar(&f.options.NoPR, "no-pr", false, "work from the checkout as it stands, and apply the change to it")
	set.BoolVar(&f.options.Draft, "draft", false, "open the pull request as a draft")
	set.BoolVar(&f.options.PushCommits, "push-commits", false, "let the pull request hold your own commits that the base branch lacks")
	set.StringVar(&f.provider, "provider", "", "use the provider `NAME`: "+strings.Join(config.ProviderNames(), ", "))
	set.StringVar(&f.model, "model", "", "use the model `ID`")
	set.StringVar(&f.rubric, "rubric", "", "have the grader check each list item of `FILE` too")
	set.BoolVar(&f.json, "json", false, "print the result as one JSON object")
	set.BoolVar(&f.noSandbox, "no-sandbox", false, "run the model's commands unconfined, with all of your access")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("provider", cobra.FixedCompletions(config.ProviderNames(), cobra.ShellCompDirectiveNoFileComp)))
}

func (f *runFlags) run(cmd *cobra.Command, workflow string) error {
	// Work that has been paid for goes on when the reader of its output has gone, as head does.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	result, err := f.work(cmd, workflow)
	if f.json {
		if err != nil && result.Outcome == "" {
			result = task.Result{Outcome: task.Failed, Reason: err.Error(), ChangedFiles: []string{}}
		}
		err = cmp.Or(err, printJSON(cmd.OutOrStdout(), result))
	} else if err == nil {
		err = printReport(cmd.OutOrStdout(), result, f.options.NoPR)
	}
	if err != nil {
		return err
	}
	switch result.Outcome {
	case task.Satisfied, task.Planned, task.NoChange:
		return nil
	case task.Failed:
		return &task.Problem{Reason: printable(result.Reason), Remedy: printable(result.Remedy)}
	default:
		return unmetError("")
	}
}

func (f *runFlags) work(cmd *cobra.Command, workflow string) (task.Result, error) {
	settings, err := loadSettings(cmd, config.LoadOptions{LocalEnv: ".env"})
	if err != nil {
		return task.Result{}, err
	}
	settings.Models.Provider = cmp.Or(f.provider, settings.Models.Provider)
	settings.Models.Model = f.model
	if f.noSandbox {
		settings.Sandbox.Engine = "host"
		cmd.PrintErrln("agentfix: warning: there is no sandbox; the model's commands can do all that you can")
	}
	options := f.options
	options.Path, options.Settings = checkoutPath(cmd), &settings
	if f.rubric != "" {
		if options.Rubric, err = readRubric(f.rubric); err != nil {
			return task.Result{}, err
		}
	}
	steps := startStepPrinter(cmd.ErrOrStderr())
	defer steps.stop()
	options.OnEvent = steps.show
	if isTerminal(os.Stdin) && isTerminal(os.Stderr) { // a person can see a question and answer it
		options.Confirm = func(ctx context.Context, question string) bool { return steps.confirm(ctx, os.Stdin, question) }
	}
	return agent.RunWorkflow(cmd.Context(), workflow, options)
}

// readRubric returns a file's list items or, if it has no list, its lines.
func readRubric(file string) ([]string, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("%w; give --rubric a Markdown file that lists the criteria", err)
	}
	text := config.Text(data)
	if items := markup.ListItems(text); len(items) > 0 {
		return items, nil
	}
	return strings.Split(text, "\n"), nil
}
