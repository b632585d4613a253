package proof

import (
	"context"
	"slices"
)

func (e *exam) checkJob(command, tree string) job {
	j := e.suite(tree)
	j.command, j.plain = command, true
	return j
}

// runCheckCommands demands that each check command passes, with the change's
// harness and with the base's, unless it fails on the base too.
func (e *exam) runCheckCommands(ctx context.Context) error {
	for _, command := range e.Policy.CheckCommands {
		if err := e.runCheckCommand(ctx, command); err != nil {
			return err
		}
	}
	return nil
}

func (e *exam) runCheckCommand(ctx context.Context, command string) error {
	r := row{id: "check:" + command, name: command}
	for _, tree := range slices.Compact([]string{e.change.after, e.change.pinned}) {
		run, err := e.runs.run(ctx, e.checkJob(command, tree))
		if err != nil {
			return err
		}
		if run.green() {
			continue
		}
		base, err := e.onBase(ctx, e.checkJob(command, e.change.base))
		switch {
		case err != nil:
			return err
		case !base.green():
			e.pass(r, "It fails on the base too, where it "+base.ending()+", so it does not block.")
		case tree == e.change.after:
			e.fail(r, "It passes on the base, and with the change it "+run.ending()+".", run.Log)
		default:
			e.fail(r, "With the base's "+some(pathsOf(e.change.harness))+", it "+run.ending()+".", run.Log)
		}
		return nil
	}
	e.pass(r, "It exits with status 0.")
	return nil
}
