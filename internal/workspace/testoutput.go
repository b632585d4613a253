package workspace

import (
	"context"
	"os"
	"slices"
	"sync"
	"time"
)

// OpenForTests is Open for a sandbox that will run only the repository's own
// commands. What those leave behind on the base is noted at Close, and later
// snapshots leave it out when the model's runs of them do the same.
func (e *Env) OpenForTests(ctx context.Context, tree string) (*Workspace, error) {
	if tree != e.Base && tree != e.planner.baseTree || !e.testOutput.claim() {
		return e.Open(ctx, tree)
	}
	w, err := e.Open(ctx, tree)
	if err != nil {
		close(e.testOutput.recorded)
		return nil, err
	}
	w.beforeClose = func() {
		defer close(e.testOutput.recorded)
		// Without the record, only the junk filter stands in the way of those files.
		if w.recordResidue(ctx) == nil && os.MkdirAll(e.testOutput.dir, 0o700) == nil {
			_ = saveState(e.testOutput.dir, w.state.Residue)
		}
	}
	return w, nil
}

// testOutput lets one sandbox of a turn record what the tests write.
type testOutput struct {
	dir string
	mu  sync.Mutex
	// recorded is nil until a sandbox takes that on, and is closed when it is done.
	recorded chan struct{}
}

func (t *testOutput) claim() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, known := loadState[residue](t.dir); known || t.recorded != nil {
		return false
	}
	t.recorded = make(chan struct{})
	return true
}

// afterTests returns the residue of the base after its tests. It waits for their run
// to end if they may have written one of the files.
func (w *Workspace) afterTests(ctx context.Context, list listing, filter *junkFilter) residue {
	w.testOutput.mu.Lock()
	recorded := w.testOutput.recorded
	w.testOutput.mu.Unlock()
	inDoubt := func(name string) bool {
		_, bySetup := w.state.Residue.Left[name]
		return !bySetup && !w.state.Residue.rewrote(name) && !isCode(name) && filter.junkPath(name) == "" && !w.writes.has(name)
	}
	if recorded != nil && slices.ContainsFunc(slices.Concat(list.added, list.modified), inDoubt) {
		var halfTime <-chan time.Time
		if deadline, ok := ctx.Deadline(); ok { // A stray file is better than no change at all.
			halfTime = time.After(time.Until(deadline) / 2)
		}
		select {
		case <-recorded:
		case <-ctx.Done():
		case <-halfTime:
		}
	}
	found, _ := loadState[residue](w.testOutput.dir)
	return found
}

// testsWrote reports a file that the base's tests create too, or change in the very same way.
func (c *capture) testsWrote(f file) bool {
	if c.afterTests.rewrote(f.Path) {
		return c.afterTests.matches(f)
	}
	after, left := c.afterTests.Left[f.Path]
	before, bySetup := c.residue.Left[f.Path]
	return left && c.isNew(f.Path) && (!bySetup || before != after)
}
