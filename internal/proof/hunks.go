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

// isHunk leaves out the edits that no test could notice, and the tests themselves.
func isHunk(e edit) bool {
	return isCode(e.file) && e.acts() && !isInlineTest(e)
}

// revertHunks takes back each source hunk in turn, and lists those that the proving tests do not miss.
func (e *exam) revertHunks(ctx context.Context) error {
	hunks := filter(e.change.edits, isHunk)
	e.proof.HunksTotal = len(hunks)
	if len(hunks) == 1 && !hunks[0].file.added() && e.onlyChangesCodeIn(hunks[0].file) {
		e.proof.HunksTried = 1 // The run without the change has shown it.
		return nil
	}
	if len(hunks) == 0 || e.evidence.before.took > hunkBudget {
		return nil
	}
	e.Emit.Emit(task.Event{Kind: task.EventNote, Text: "Reverting each hunk to see whether a test notices."})

	budget, cancel := context.WithTimeout(ctx, hunkBudget)
	defer cancel()
	tried, noticed := make([]bool, len(hunks)), make([]bool, len(hunks))
	var group errgroup.Group
	group.SetLimit(parallelRuns)
	for i, hunk := range hunks {
		if budget.Err() != nil {
			break
		}
		group.Go(func() (err error) {
			noticed[i], err = e.notices(budget, hunk)
			tried[i] = err == nil
			return err
		})
	}
	// Running out of the budget is no failure: the proof says how many were tried.
	if err := group.Wait(); ctx.Err() != nil || err != nil && budget.Err() == nil {
		return cmp.Or(ctx.Err(), err)
	}
	for i, hunk := range hunks {
		if tried[i] {
			e.proof.HunksTried++
		}
		if tried[i] && !noticed[i] {
			e.proof.UntestedHunks = append(e.proof.UntestedHunks, hunk.location())
		}
	}
	return nil
}

// onlyChangesCodeIn reports whether, tests and documents aside, no other file changed.
func (e *exam) onlyChangesCodeIn(only file) bool {
	return len(e.change.harness) == 0 && all(e.change.source, func(f file) bool { return f.Path == only.Path || prose.MatchString(f.Path) })
}

func (e *exam) notices(ctx context.Context, hunk edit) (bool, error) {
	tree, err := rebuild(ctx, e.Repo, e.change.after, nil, []git.File{{Path: hunk.file.Path, Content: []byte(hunk.reverted())}})
	if err != nil {
		return false, err
	}
	j := e.evidence.before.job
	// Half of a change may well loop for ever.
	j.tree, j.repeat, j.changedFiles, j.timeout = tree, 0, e.change.changedFiles(), e.within(20*time.Second+5*max(e.after.took, e.evidence.before.took))
	run, err := e.run(ctx, j)
	return !all(e.evidence.tests, run.passed) || e.evidence.byExit && run.unexplained(), err
}

// location is where a reviewer finds the edit. One that only removes lines is shown on the line before.
func (e edit) location() task.Hunk {
	end := max(e.newAt+len(e.added), 1)
	return task.Hunk{Path: e.file.Path, StartLine: min(e.newAt+1, end), EndLine: end}
}
