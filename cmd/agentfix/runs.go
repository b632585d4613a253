package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/web/api"
)

const followEvery = 500 * time.Millisecond

// runsCommand is the flags of "agentfix runs", and the client that they lead to.
type runsCommand struct {
	client            api.Client
	asJSON, follow    bool
	repository, state string
	before            string
	limit             int
}

func newRunsCommand() *cobra.Command {
	c := &runsCommand{}
	runs := &cobra.Command{Use: "runs", Short: "Read and stop the runs of a server, through its API"}
	runs.PersistentFlags().StringVar(&c.client.URL, "server", "", "the server's `URL`, in place of AGENTFIX_LISTEN or AGENTFIX_PUBLIC_URL")
	add := func(use, short string, args cobra.PositionalArgs, run func(*cobra.Command, []string) error) *cobra.Command {
		cmd := &cobra.Command{Use: use, Short: short, Args: args, PreRunE: c.connect, RunE: run}
		runs.AddCommand(cmd)
		return cmd
	}
	list := add("list", "List runs, newest first", cobra.NoArgs, c.list)
	list.Flags().StringVar(&c.repository, "repository", "", "only those of `OWNER/NAME`")
	list.Flags().StringVar(&c.state, "state", "", "only those that are queued, working or have this `OUTCOME`")
	list.Flags().IntVar(&c.limit, "limit", 30, "show up to `N`, at most 100")
	list.Flags().StringVar(&c.before, "before", "", "only those older than the run with this `ID`")
	show := add("show ID", "Show a run and its latest result", oneRun, withID(c.show))
	logs := add("logs ID", "Print a run's timeline", oneRun, withID(c.logs))
	logs.Flags().BoolVarP(&c.follow, "follow", "f", false, "go on until the run has its outcome")
	for _, cmd := range []*cobra.Command{list, show, logs} {
		cmd.Flags().BoolVar(&c.asJSON, "json", false, "print the API's JSON")
	}
	add("patch ID", "Print a run's latest patch, for git apply", oneRun, withID(c.patch))
	add("cancel ID", "Stop a run's turn", oneRun, withID(c.cancel))
	return runs
}

func oneRun(cmd *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] == "" {
		return fmt.Errorf("%s takes the id of one run; agentfix runs list shows them", cmd.CommandPath())
	}
	return nil
}

// withID takes the link to a run's page for its id.
func withID(run func(cmd *cobra.Command, id string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if link, err := url.Parse(args[0]); err == nil && link.Host != "" {
			return run(cmd, path.Base(link.Path))
		}
		return run(cmd, args[0])
	}
}

func (c *runsCommand) connect(cmd *cobra.Command, _ []string) error {
	settings, err := loadSettings(cmd, config.LoadOptions{})
	if err != nil {
		return err
	}
	server := settings.Server
	if c.client.Token = server.APIToken; c.client.Token == "" {
		return errors.New("AGENTFIX_API_TOKEN is not set: give it the same value as on the server")
	}
	// Whoever has chosen the address to listen on is on the server's own machine.
	address := "http://" + server.Listen
	if server.Listen == config.Defaults().Server.Listen {
		address = cmp.Or(server.PublicURL, address)
	}
	c.client.URL = strings.TrimSuffix(strings.TrimRight(cmp.Or(c.client.URL, address), "/"), api.Root)
	if !strings.HasPrefix(c.client.URL, "http://") && !strings.HasPrefix(c.client.URL, "https://") {
		return fmt.Errorf("--server must start with http:// or https://, and %q does not", c.client.URL)
	}
	return nil
}

func (c *runsCommand) list(cmd *cobra.Command, _ []string) error {
	page, err := c.client.List(cmd.Context(), url.Values{
		"repository": {c.repository}, "state": {c.state}, "limit": {strconv.Itoa(c.limit)}, "before": {c.before},
	})
	switch {
	case err != nil:
		return err
	case c.asJSON:
		return json.NewEncoder(cmd.OutOrStdout()).Encode(page)
	case len(page.Runs) == 0:
		cmd.PrintErrln("No runs.")
		return nil
	}
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tSTATE\tREPOSITORY\tPULL REQUEST\tTITLE")
	for _, run := range page.Runs {
		pull := "-"
		if p := run.PullRequest; p != nil {
			pull = fmt.Sprintf("#%d %s", p.Number, p.State)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", run.ID, run.State, run.Repository, pull, shorten(run.Title, 60))
	}
	err = table.Flush()
	if page.Next != "" {
		cmd.PrintErrln("For older runs, add --before", page.Next)
	}
	return err
}

func (c *runsCommand) show(cmd *cobra.Command, id string) error {
	run, err := c.client.Run(cmd.Context(), id)
	if err != nil {
		return err
	}
	if c.asJSON {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(run)
	}
	out := plainWriter{cmd.OutOrStdout()}
	fmt.Fprintf(out, "%s\n%s in %s is %s\n", run.Title, run.ID, run.Repository, run.State)
	var latest *task.Result
	for i, turn := range run.Turns {
		fmt.Fprintf(out, "  Turn %d (%s): %s\n", i+1, turn.Trigger, turn.State)
		latest = cmp.Or(turn.Result, latest)
	}
	if latest == nil {
		return nil
	}
	if latest.Branch = run.Branch; run.PullRequest != nil {
		latest.PRURL = run.PullRequest.URL
	}
	fmt.Fprintln(out)
	return printReport(out, *latest, false)
}

func (c *runsCommand) logs(cmd *cobra.Command, id string) error {
	after, err := c.printEvents(cmd, id, 0)
	for following := c.follow; following && err == nil; {
		select {
		case <-cmd.Context().Done():
			return nil
		case <-time.After(followEvery):
		}
		// Asked before the events, so that the last ones cannot be missed.
		run, runErr := c.client.Run(cmd.Context(), id)
		if runErr != nil {
			return runErr
		}
		following = run.Active()
		after, err = c.printEvents(cmd, id, after)
	}
	return err
}

// printEvents prints all that come after a Seq, and returns the last one's.
func (c *runsCommand) printEvents(cmd *cobra.Command, id string, after int64) (int64, error) {
	for {
		page, err := c.client.Events(cmd.Context(), id, after)
		if err != nil {
			return after, err
		}
		for _, event := range page.Events {
			if after = event.Seq; c.asJSON {
				err = json.NewEncoder(cmd.OutOrStdout()).Encode(event)
			} else if event.Text != "" {
				_, err = fmt.Fprintf(plainWriter{cmd.OutOrStdout()}, "%s %-6s %s\n",
					event.At.Local().Format(time.TimeOnly), logLabel(event.Event), event.Text)
			}
			if err != nil {
				return after, err
			}
		}
		if page.Next == 0 {
			return after, nil
		}
	}
}

func logLabel(event task.Event) string {
	if event.Kind == task.EventTool {
		return event.Tool
	}
	return string(event.Kind)
}

func (c *runsCommand) patch(cmd *cobra.Command, id string) error {
	patch, err := c.client.Patch(cmd.Context(), id)
	if err == nil {
		_, err = cmd.OutOrStdout().Write(patch)
	}
	return err
}

func (c *runsCommand) cancel(cmd *cobra.Command, id string) error {
	if err := c.client.Cancel(cmd.Context(), id); err != nil {
		return err
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), "Asked the run to stop.")
	return err
}
