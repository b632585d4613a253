package proof

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/internal/markup"
)

// checkCommand demands that one of the check commands passes, with the change's
// harness and with the base's, unless it fails in the same way on the base.
func checkCommand(ctx context.Context, r *runner, c *change, command string) (finding, error) {
	row := check{id: "check:" + command, name: command}
	for _, tree := range slices.Compact([]string{c.after, c.oldHarness}) {
		run, err := r.run(ctx, r.checkJob(command, tree))
		if err != nil {
			return finding{}, err
		}
		if run.green() && !couldNotCheck(run) {
			continue
		}
		// An earlier turn's result would do for a pass, but a failure excuses another only when it is seen now.
		base, err := r.run(ctx, r.checkJob(command, c.base))
		switch {
		case err != nil:
			return finding{}, err
		case couldNotCheck(run) && (couldNotCheck(base) || run.green()):
			why := "a program, script or download that it needs is missing"
			if run.cutShort() {
				why = "it " + run.howItEnded()
			}
			return row.unknown(doubt{
				Reason: "The check " + markup.Code(command) + " could not run: " + why + ".",
				Remedy: "Install what it needs with `setup_command`, or correct `check_commands` in `.ai/config.yaml`.",
				Log:    run.Log,
			}), nil
		case !base.green():
			again, err := r.run(ctx, base.job.again())
			return judgeFailingCheck(row, run, base, again, c.paths), err
		case tree == c.after:
			return row.fail("It passes on the base, and with the change it "+run.howItEnded()+".", run.Log), nil
		}
		return row.fail("With the base's "+listFiles(c.harness)+", it "+run.howItEnded()+".", run.Log), nil
	}
	return row.pass("It exits with status 0."), nil
}

// couldNotCheck reports whether a check command's result says nothing about the code.
func couldNotCheck(r result) bool {
	return r.commandMissing() || r.Exit.Code == 126 || r.cutShort() || saysProgramNotFound(r.Log) ||
		!r.green() && (saysCheckerNotFound(r.Log) || len(r.blockedHosts) > 0)
}

// judgeFailingCheck excuses a check that fails on the base every time, unless the change adds to its complaints.
func judgeFailingCheck(row check, run, base, baseAgain result, changed []string) finding {
	switch {
	case baseAgain.green():
		return row.fail("It can pass on the base, and with the change it "+run.howItEnded()+".", run.Log)
	case hasNewComplaints(run.Log, []string{base.Log, baseAgain.Log}, changed):
		return row.unknown(doubt{
			Reason: "The check " + markup.Code(row.name) + " fails on the base too, but with the change it has new complaints.",
			Remedy: "Read its output, or make it pass on the base.",
			Log:    run.Log,
		}).warn(failsDifferently, []string{row.name})
	}
	return row.pass("It fails on the base too, where it " + base.howItEnded() + ", so it does not block.")
}

var digits = regexp.MustCompile(`\d+`)

// hasNewComplaints reports whether a checker's output has lines that the base's lacks, beyond its counts and line numbers.
func hasNewComplaints(log string, onBase []string, changed []string) bool {
	complaints := func(log string) []string {
		lines := filter(strings.Split(digits.ReplaceAllString(withoutVolatile(log), ""), "\n"), alphanumeric.MatchString)
		return collect(lines, func(line string) string { return strings.Join(strings.Fields(line), " ") })
	}
	now := complaints(log)
	return all(onBase, func(oldLog string) bool {
		old := complaints(oldLog)
		left := lo.CountValues(old)
		return slices.ContainsFunc(now, func(line string) bool {
			left[line]--
			aboutTheChange := func(file string) bool { return strings.Contains(line, digits.ReplaceAllString(path.Base(file), "")) }
			return left[line] < 0 && (len(now) > len(old) || slices.ContainsFunc(changed, aboutTheChange))
		})
	})
}
