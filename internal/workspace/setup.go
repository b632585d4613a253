package workspace

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/outbuf"
	"github.com/agentfix/agentfix/sandbox"
)

//go:embed service.bash
var serviceScript string

func (w *Workspace) runSetup(ctx context.Context, script string, env []string) error {
	if script == "" {
		return nil
	}
	return w.runConfigured(ctx, "Setup", "setup_command", sandbox.Command{Script: "set -e\n" + script, Env: env, Grant: w.grant})
}

// withServices has the services run during setup, and leaves their data fit to be copied.
func (w *Workspace) withServices(ctx context.Context, empty bool, setUp func() error) error {
	start := w.services.Start
	if empty {
		start = w.services.StartEmpty
	}
	if err := start(ctx, w.Sandbox); err != nil {
		return err
	}
	err := setUp()
	if err != nil && !isCommandFailure(err) {
		return err
	}
	return cmp.Or(w.services.Stop(ctx, w.Sandbox), err)
}

func (w *Workspace) startService(ctx context.Context) error {
	if w.source.Policy.ServiceCommand == "" {
		return nil
	}
	return w.runConfigured(ctx, "The service", "service_command", sandbox.Command{Script: serviceScript, Stdin: strings.NewReader(w.source.Policy.ServiceCommand)})
}

// commandFailure is a failure of one of the repository's own commands.
type commandFailure struct {
	task.Problem
	blocked  []string
	timedOut bool
}

func isCommandFailure(err error) bool { return errors.As(err, new(*commandFailure)) }

func (f *commandFailure) Unwrap() error { return &f.Problem }

func (f *commandFailure) hostsRemedy() string {
	if len(f.blocked) == 0 {
		return ""
	}
	return fmt.Sprintf(" If it needs those hosts, add %s to `.ai/config.yaml` (for a private address, the operator sets `AGENTFIX_ALLOW_HOSTS`).",
		markup.Code(`allow_hosts: ["`+strings.Join(f.blocked, `", "`)+`"]`))
}

// runConfigured runs a command that the repository can set under key.
func (w *Workspace) runConfigured(ctx context.Context, title, key string, command sandbox.Command) error {
	log := newLog()
	command.Stdout, command.Timeout = log, w.source.Policy.TestTimeout
	exit, err := w.Sandbox.Exec(ctx, command)
	if err != nil {
		return fmt.Errorf("running %s: %w", strings.ToLower(title), err)
	}
	if exit.Code == 0 {
		return nil
	}

	failure := &commandFailure{Problem: task.Problem{Log: markup.Tail(log.String(), maxLog)}, blocked: w.BlockedHosts(), timedOut: exit.TimedOut}
	reasons := []string{fmt.Sprintf("%s failed with exit status %d.", title, exit.Code)}
	failure.Remedy = fmt.Sprintf("Fix what its log shows, or set `%s` in `.ai/config.yaml` to a command that works.", key)
	switch {
	case exit.TimedOut:
		reasons[0] = fmt.Sprintf("%s did not finish within %s.", title, command.Timeout)
		failure.Remedy = fmt.Sprintf("Raise `test_timeout` in `.ai/config.yaml`, or set a quicker `%s`.", key)
	case exit.Limit != "":
		reasons = append(reasons, exit.Limit)
	case exit.Code == 127:
		reasons = append(reasons, "A program that it calls is not in the sandbox.")
		failure.Remedy = fmt.Sprintf("Install that program where agentfix runs. Or, in `.ai/config.yaml`, add its package to `toolchains` or change `%s`.", key)
	}
	if len(failure.blocked) > 0 {
		reasons = append(reasons, "The sandbox was refused access to "+codeList(failure.blocked)+".")
	}
	failure.Reason = strings.Join(slices.Concat(reasons, w.supplyNotes, w.deniedNotes(), w.source.lfsNotes, missingNotes(w.state.Missing)), " ")
	failure.Remedy += failure.hostsRemedy()
	return failure
}

// codeList names the first few items, as code.
func codeList(items []string) string {
	const most = 5
	var names []string
	for _, item := range items[:min(len(items), most)] {
		names = append(names, markup.Code(item))
	}
	if len(items) > most {
		names = append(names, fmt.Sprintf("and %d more", len(items)-most))
	}
	return strings.Join(names, ", ")
}

// maxLog is how much of a command's output a problem shows.
const maxLog = 4 << 10

func newLog() *outbuf.Tail { return &outbuf.Tail{Max: 2 * maxLog} }
