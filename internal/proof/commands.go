package proof

import (
	"context"
	"regexp"
	"slices"

	"github.com/agentfix/agentfix/internal/markup"
)

func (e *exam) checkJob(command, tree string) job {
	j := e.suite(tree)
	j.command, j.plain = command, true
	return j
}

// runCheckCommands demands that each check command passes, with the change's
// harness and with the base's, unless it fails in the same way on the base.
func (e *exam) runCheckCommands(ctx context.Context) error {
	for _, command := range e.Policy.CheckCommands {
		if err := e.runCheckCommand(ctx, command); err != nil {
			return err
		}
	}
	return nil
}

var (
	// programNotFound is what shells and other starters say, even where the command goes on to succeed.
	programNotFound = regexp.MustCompile(`(?m)^\S*sh: .*: (command )?not found$|^\S*\b(find|xargs|env): .*: No such file or directory$`)
	// checkerNotFound is what the tools say through which checkers are started.
	checkerNotFound = regexp.MustCompile(`(?im)^\S*python\S*: (no module named|can't open file)|^ModuleNotFoundError|missing script|no rule to make target|` +
		`could not determine executable|npx canceled|npm error (code E\d+|code ENOTFOUND|network)|no such (sub)?command|is not installed|` +
		`^Error: cannot find module|failed to spawn|executable .*not found|command "\S+" not found|go: no such tool|` +
		`in _execute_child$|spawn(Sync)? \S+ ENOENT`)
)

// couldNotCheck reports whether a check command's run says nothing about the code.
func (r result) couldNotCheck() bool {
	return r.commandMissing() || r.Exit.Code == 126 || r.cutShort() || programNotFound.MatchString(r.Log) ||
		!r.green() && (checkerNotFound.MatchString(r.Log) || len(r.blockedHosts) > 0)
}

func (e *exam) runCheckCommand(ctx context.Context, command string) error {
	r := row{id: "check:" + command, name: command}
	for _, tree := range slices.Compact([]string{e.change.after, e.change.pinned}) {
		run, err := e.run(ctx, e.checkJob(command, tree))
		if err != nil {
			return err
		}
		if run.green() && !run.couldNotCheck() {
			continue
		}
		// An earlier turn's result would do for a pass, but a failure excuses another only when it is seen now.
		base, err := e.run(ctx, e.checkJob(command, e.change.base))
		switch {
		case err != nil:
			return err
		case run.couldNotCheck() && (base.couldNotCheck() || run.green()):
			e.unknown(r, doubt{
				Reason: "The check " + markup.Code(command) + " could not run: " + whyNoCheck(run) + ".",
				Remedy: "Install what it needs with `setup_command`, or correct `check_commands` in `.ai/config.yaml`.",
				Log:    run.Log,
			})
		case !base.green():
			return e.compareFailedChecks(ctx, r, base, run)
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

func whyNoCheck(run result) string {
	if run.cutShort() {
		return "it " + run.ending()
	}
	return "a program, script or download that it needs is missing"
}

// compareFailedChecks excuses a check that fails on the base every time, unless the change adds to its complaints.
func (e *exam) compareFailedChecks(ctx context.Context, r row, base, run result) error {
	again, err := e.run(ctx, base.job.again())
	switch {
	case err != nil:
		return err
	case again.green():
		e.fail(r, "It can pass on the base, and with the change it "+run.ending()+".", run.Log)
	case hasNewComplaints(run.Log, []string{base.Log, again.Log}, e.change.paths):
		e.warn(failsDifferently, []string{r.name})
		e.unknown(r, doubt{
			Reason: "The check " + markup.Code(r.name) + " fails on the base too, but with the change it has new complaints.",
			Remedy: "Read its output, or make it pass on the base.",
			Log:    run.Log,
		})
	default:
		e.pass(r, "It fails on the base too, where it "+base.ending()+", so it does not block.")
	}
	return nil
}

// evidenceOfACheck covers a fix that only a type checker or linter can see.
func (e *exam) evidenceOfACheck(ctx context.Context) (evidence, error) {
	c := e.change
	for _, command := range e.Policy.CheckCommands {
		runs, err := e.runWhile(ctx, []job{e.checkJob(command, c.after), e.checkJob(command, c.pinned), e.checkJob(command, c.before)}, result.green)
		if err != nil {
			return evidence{}, err
		}
		if len(runs) == 3 && runs[2].unexplained() && !slices.ContainsFunc(runs, result.couldNotCheck) {
			return evidence{trial: trial{tree: c.before}, before: runs[2], byExit: true}, nil
		}
	}
	return evidence{}, nil
}
