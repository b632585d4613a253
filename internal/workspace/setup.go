package workspace

import (
	"context"
	_ "embed"
	"fmt"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/sandbox"
)

//go:embed service.bash
var serviceScript string

func (w *Workspace) runSetup(ctx context.Context, script string, env []string) error {
	if script == "" {
		return nil
	}
	return w.runOwn(ctx, "Setup", "setup_command", sandbox.Command{Script: "set -e\n" + script, Env: env})
}

func (w *Workspace) startService(ctx context.Context) error {
	if w.env.Policy.ServiceCommand == "" {
		return nil
	}
	return w.runOwn(ctx, "The service", "service_command", sandbox.Command{Script: serviceScript, Stdin: strings.NewReader(w.env.Policy.ServiceCommand)})
}

// commandFailure is a failure of one of the repository's own commands.
type commandFailure struct {
	task.Problem
	blocked  []string
	timedOut bool
}

func (f *commandFailure) Unwrap() error { return &f.Problem }

func (f *commandFailure) hostsRemedy() string {
	if len(f.blocked) == 0 {
		return ""
	}
	return fmt.Sprintf(" If it needs those hosts, add %s to `.ai/config.yaml` (for a private address, the operator sets `AGENTFIX_ALLOW_HOSTS`).",
		markup.Code(`allow_hosts: ["`+strings.Join(f.blocked, `", "`)+`"]`))
}

// runOwn runs a command that the repository can set under key.
func (w *Workspace) runOwn(ctx context.Context, title, key string, command sandbox.Command) error {
	var log logTail
	command.Stdout, command.Timeout = &log, w.env.Policy.TestTimeout
	exit, err := w.Sandbox.Exec(ctx, command)
	if err != nil {
		return fmt.Errorf("running %s: %w", strings.ToLower(title), err)
	}
	if exit.Code == 0 {
		return nil
	}

	failure := &commandFailure{Problem: task.Problem{Log: log.String()}, blocked: w.BlockedHosts(), timedOut: exit.TimedOut}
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
		failure.Remedy = fmt.Sprintf("Install that program where agentfix runs, or change `%s` in `.ai/config.yaml`.", key)
	}
	if len(failure.blocked) > 0 {
		reasons = append(reasons, "The sandbox was refused access to "+listOf(failure.blocked)+".")
	}
	failure.Reason = strings.Join(append(reasons, missingNotes(w.state.Missing)...), " ")
	failure.Remedy += failure.hostsRemedy()
	return failure
}

// listOf names the first few items, as code.
func listOf(items []string) string {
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

// logTail keeps the end of a command's output.
type logTail struct{ end []byte }

const logTailSize = 4 << 10

func (l *logTail) Write(p []byte) (int, error) {
	l.end = append(l.end, p...)
	l.end = l.end[max(0, len(l.end)-2*logTailSize):]
	return len(p), nil
}

func (l *logTail) String() string { return markup.Tail(string(l.end), logTailSize) }
