package proof

import (
	"context"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/testreport"
)

func (e *exam) needsEvidence() bool {
	return e.claim.Kind.NeedsFailingTest() && e.claim.Untestable == ""
}

// checkFailsBefore looks for a test that fails without the change and passes with it.
func (e *exam) checkFailsBefore(ctx context.Context) error {
	if e.claim.Untestable != "" {
		e.unknown(failsBefore, doubt{
			Reason: "No test shows that the change works, because it was declared untestable.",
			Remedy: "Check the change by hand.",
		})
	}
	if !e.needsEvidence() {
		return nil
	}
	ev, err := e.findEvidence(ctx, trial{tree: e.change.before})
	if err == nil && !ev.found() && len(e.change.harness) > 0 {
		ev, err = e.evidenceUnderNewHarness(ctx)
	}
	if err != nil {
		return err
	}
	if !ev.found() {
		e.reportNoEvidence()
		return nil
	}
	helpers := e.helpers(ev)
	if len(helpers) > 0 {
		if ev.tree, err = rebuild(ctx, e.Repo, ev.tree, newVersions(helpers), nil); err != nil {
			return err
		}
		if ev, err = e.findEvidence(ctx, ev.trial); err != nil {
			return err
		}
	}
	if !ev.found() {
		e.fail(failsBefore, "The tests fail on the base only for want of "+some(pathsOf(helpers))+
			". They pass without any of the edits to existing code, so they do not show the fix.", "")
		return nil
	}
	e.reportEvidence(ev)
	return nil
}

// helpers are the new files and dependencies that a fix's test may fail for want
// of, when the fix itself lies in existing code.
func (e *exam) helpers(ev evidence) []file {
	c := e.change
	if e.claim.Kind == task.KindFeature || !slices.ContainsFunc(c.source, func(f file) bool { return isCode(f) && f.Status == 'M' }) {
		return nil
	}
	added := filter(c.source, func(f file) bool { return f.added() && isCode(f) })
	if ev.compileOnly {
		return slices.Concat(added,
			filter(c.source, func(f file) bool { return ecosystem.IsBuildFile(f.Path) }),
			filter(c.harness, func(f file) bool { return f.pinned == f.new && !f.deleted() }))
	}
	missesOne := func(t testreport.Test) bool {
		return slices.ContainsFunc(added, func(f file) bool { return strings.Contains(ev.before.byID[t.ID].Message, stem(f.Path)) })
	}
	if !all(ev.tests, missesOne) {
		return nil
	}
	return added
}

// evidenceUnderNewHarness covers a test that only runs once the change lists or configures it.
func (e *exam) evidenceUnderNewHarness(ctx context.Context) (evidence, error) {
	c := e.change
	tree, err := rebuild(ctx, e.Repo, c.before, newVersions(slices.Concat(c.tests, c.harness)), nil)
	if err != nil {
		return evidence{}, err
	}
	ev, err := e.findEvidence(ctx, trial{tree: tree, newHarness: true})
	if err != nil || !ev.byExit || !e.after.PerTest && slices.ContainsFunc(c.harness, isScript) {
		return ev, err
	}

	// The failure must come from the tests, and not from the edit that lists them.
	listed := filter(c.tests, func(test file) bool {
		return slices.ContainsFunc(c.harness, func(f file) bool { return strings.Contains(f.new, stem(test.Path)) })
	})
	scripts := filter(c.tests, isScript)
	if len(scripts) == 0 {
		ev.byExit = len(listed) > 0
		return ev, nil
	}
	var emptied []git.File
	for _, script := range scripts {
		emptied = append(emptied, git.File{Path: script.Path})
	}
	if tree, err = rebuild(ctx, e.Repo, tree, nil, emptied); err != nil {
		return evidence{}, err
	}
	control, err := e.runs.run(ctx, e.suite(tree))
	ev.byExit = !control.unexplained()
	return ev, err
}

func (e *exam) reportNoEvidence() {
	switch {
	case e.obstacle != nil:
		e.add(failsBefore, task.Unknown, "No test could show this here.", "")
	case len(e.change.testSide()) == 0:
		e.fail(failsBefore, "The change adds no test, and no existing test goes from failing to passing.", "")
	default:
		e.fail(failsBefore, "No test both fails without the change and passes with it: those in "+
			some(pathsOf(e.change.testSide()))+" pass on the old code too, still fail, or are not run.", "")
	}
}

func (e *exam) reportEvidence(ev evidence) {
	e.evidence = ev
	e.proof.Proving, e.proof.CompileOnly = ids(ev.tests), ev.compileOnly
	detail := countTests(len(ev.tests)) + " failed without the change and passed with it."
	switch {
	case ev.byExit:
		e.proof.PerTest = false
		detail = "Without the change, the test command " + ev.before.ending() + "." + exitStatusOnly
	case ev.compileOnly:
		detail = countTests(len(ev.tests)) + " did not compile or load without the change, which is weaker evidence than a failed assertion."
	}
	e.add(failsBefore, task.Pass, detail, explain(ev.before, slices.Concat(filter(ev.tests, ev.before.red), ev.before.groups)))
}
