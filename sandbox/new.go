package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/sandbox/egress"
)

// New returns the engine that the settings name, having checked that it works
// here. It keeps its own files under stateDir. When no engine works, the error
// is a *task.Problem that names the remedy: nothing falls back to the host.
func New(ctx context.Context, settings config.Sandbox, stateDir string) (Engine, error) {
	scratch, err := newScratchRoot(filepath.Join(stateDir, "sandboxes"))
	if err != nil {
		return nil, fmt.Errorf("making the sandboxes' directory: %w", err)
	}
	defaults := config.Defaults().Sandbox
	settings.MaxMemory = cmp.Or(settings.MaxMemory, defaults.MaxMemory)
	settings.MaxProcesses = cmp.Or(settings.MaxProcesses, defaults.MaxProcesses)
	settings.MaxDisk = cmp.Or(settings.MaxDisk, defaults.MaxDisk)
	proxy, err := egress.New(egress.Options{AllowHosts: settings.AllowHosts, Credentials: settings.RegistryCredentials})
	if err != nil {
		return nil, &task.Problem{
			Reason: fmt.Sprintf("The sandbox's proxy cannot start: %v.", err),
			Remedy: "Check AGENTFIX_ALLOW_HOSTS and the registry credentials.",
		}
	}
	e := &engine{settings: settings, scratch: scratch, proxy: proxy, boxes: map[*box]bool{}}
	switch settings.Engine {
	case "", "auto":
		err = useBestEngine(ctx, e)
	case "bubblewrap":
		err = useBubblewrap(ctx, e)
	case "docker":
		err = useDocker(ctx, e)
	case "host":
		e.driver, e.owner = host{passed: settings.Env}, currentUser()
	default:
		err = &task.Problem{
			Reason: fmt.Sprintf("There is no sandbox called %q.", settings.Engine),
			Remedy: "Set AGENTFIX_SANDBOX to auto, bubblewrap or docker.",
		}
	}
	if err != nil {
		return nil, err
	}
	return e, nil
}

// useBestEngine prefers bubblewrap, which starts faster and needs no daemon.
func useBestEngine(ctx context.Context, e *engine) error {
	err := useBubblewrap(ctx, e)
	first, ok := errors.AsType[*task.Problem](err)
	if !ok {
		return err
	}
	e.passedOver = first
	err = useDocker(ctx, e)
	second, ok := errors.AsType[*task.Problem](err)
	if !ok || *first == *second {
		return err
	}
	return &task.Problem{
		Reason: "No sandbox works here. " + first.Reason + " " + second.Reason,
		Remedy: "For bubblewrap: " + first.Remedy + " For Docker: " + second.Remedy,
		Log:    strings.TrimSpace(first.Log + "\n" + second.Log),
	}
}
