package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/agentfix/agentfix/agent/task"
)

// probe proves that the driver works, and finds out whether its overlays do:
// that also depends on the kernel and on the data directory's file system.
// A failure that has no better explanation is reported as unexplained.
func (e *engine) probe(ctx context.Context, tryOverlays bool, unexplained task.Problem) error {
	e.overlays = tryOverlays
	err := e.trial(ctx)
	if _, explained := errors.AsType[*task.Problem](err); err != nil && !explained && tryOverlays {
		e.overlays = false
		err = e.trial(ctx)
	}
	if _, explained := errors.AsType[*task.Problem](err); err == nil || explained || ctx.Err() != nil {
		return err
	}
	unexplained.Reason += fmt.Sprintf(" The cause: %v.", err)
	return &unexplained
}

// trial does in a sandbox what fails on an overlay that only half works.
func (e *engine) trial(ctx context.Context) error {
	dir, remove, err := e.scratch.create()
	if err != nil {
		return err
	}
	defer remove() //nolint:errcheck // Sweep removes what is left.
	layer := filepath.Join(dir, "layer")
	if err := os.MkdirAll(filepath.Join(layer, "old", "inner"), 0o700); err != nil {
		return err
	}
	box, err := e.Start(ctx, Spec{Volumes: []Volume{{Target: Home, Layers: []string{layer}, Changes: filepath.Join(dir, "changes")}}})
	if err != nil {
		return err
	}
	defer box.Close()
	var output bytes.Buffer
	exit, err := box.Exec(ctx, Command{Script: "rm -r old && mkdir old", Env: []string{"PATH=$PATH:" + SystemPath}, Stdout: &output})
	if err == nil && exit.Code != 0 {
		return fmt.Errorf("a trial command failed: %s", &output)
	}
	return err
}
