package proof

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/git"
)

// hunkBudget is the time that one proof may spend on reverting hunks.
const hunkBudget = 2 * time.Minute

// hunkResults say which source hunks can be reverted without the proving tests noticing.
type hunkResults struct {
	total, tried int
	untested     []task.Hunk
}

// revertHunks takes back each source hunk in turn, and runs the proving tests without it.
func revertHunks(ctx context.Context, r *runner, c *change, ev evidence, suiteTook time.Duration) (hunkResults, error) {
	hunks := filter(c.edits, isHunk)
	res := hunkResults{total: len(hunks)}
	if len(hunks) == 1 && isWholeChange(hunks[0], c) {
		res.tried = 1 // The test run without the change has shown it.
		return res, nil
	}
	if len(hunks) == 0 || ev.before.took > hunkBudget {
		return res, nil
	}
	r.note("Reverting each hunk to see whether a test notices.")

	j := ev.before.job
	// Half of a change may well loop for ever.
	j.repeat, j.timeout = 0, r.capTimeout(20*time.Second+5*max(suiteTook, ev.before.took))
	budget, cancel := context.WithTimeout(ctx, hunkBudget)
	defer cancel()
	tried, noticed := make([]bool, len(hunks)), make([]bool, len(hunks))
	var group errgroup.Group
	group.SetLimit(parallelRuns)
	for i, hunk := range hunks {
		if budget.Err() != nil {
			break
		}
		group.Go(func() error {
			run, err := r.runWithFiles(budget, j, c.after, []git.File{textFile(hunk.file.Path, hunk.reverted())})
			tried[i], noticed[i] = err == nil, !all(ev.tests, run.passed) || ev.byExit && run.unexplained()
			return err
		})
	}
	// Running out of the budget is no failure: the proof says how many were tried.
	if err := group.Wait(); ctx.Err() != nil || err != nil && budget.Err() == nil {
		return res, cmp.Or(ctx.Err(), err)
	}
	for i, hunk := range hunks {
		if tried[i] {
			res.tried++
		}
		if tried[i] && !noticed[i] {
			res.untested = append(res.untested, hunk.location())
		}
	}
	return res, nil
}

// isWholeChange reports whether the hunk is in an old file and, tests and documents aside, no other file changed.
func isWholeChange(hunk edit, c *change) bool {
	return !hunk.file.added() && len(c.harness) == 0 && all(c.source, func(f file) bool { return f.Path == hunk.file.Path || isDocument(f.Path) })
}
