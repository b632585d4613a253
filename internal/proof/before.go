package proof

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/testreport"
)

func (e *exam) needsEvidence() bool {
	return e.claim.Kind.NeedsFailingTest() && e.claim.Untestable == ""
}

// checkFailsBefore looks for a test that fails every time without the change and passes every time with it.
func (e *exam) checkFailsBefore(ctx context.Context) error {
	if e.claim.Untestable != "" {
		e.unknown(failsBefore, doubt{
			Reason: "No test shows that the change works, because it was declared untestable.",
			Remedy: "Check the change by hand.",
		})
	}
	if e.needsEvidence() {
		// Each step returns what is left of the evidence, and says why if it takes the last of it.
		for _, step := range []func(context.Context, evidence) (evidence, error){e.firstEvidence, e.withoutHelpers, e.withoutTextSearches} {
			var err error
			if e.evidence, err = step(ctx, e.evidence); err != nil {
				return err
			}
			if !e.evidence.found() {
				break
			}
		}
	}
	if err := e.checkNewTestsRan(ctx); err != nil {
		return err
	}
	if err := e.ruleOutChance(ctx); err != nil {
		return err
	}
	if e.evidence.found() {
		e.reportEvidence(e.evidence)
	}
	return nil
}

func (e *exam) firstEvidence(ctx context.Context, _ evidence) (evidence, error) {
	ev, err := e.findEvidence(ctx, trial{tree: e.change.before})
	if err == nil && !ev.found() && len(e.change.harness) > 0 {
		ev, err = e.evidenceUnderNewHarness(ctx)
	}
	if err == nil && !ev.found() {
		ev, err = e.evidenceOfACheck(ctx)
	}
	if err == nil && !ev.found() {
		err = e.reportNoEvidence(ctx)
	}
	return ev, err
}

// withoutHelpers drops the tests that fail only for want of a new file or dependency.
func (e *exam) withoutHelpers(ctx context.Context, ev evidence) (_ evidence, err error) {
	helpers := e.helpers(ev)
	if len(helpers) == 0 {
		return ev, nil
	}
	if ev.tree, err = rebuild(ctx, e.Repo, ev.tree, newVersions(helpers), nil); err != nil {
		return ev, err
	}
	if ev, err = e.findEvidence(ctx, ev.trial); err == nil && !ev.found() {
		e.fail(failsBefore, "The tests fail on the base only for want of "+some(pathsOf(helpers))+
			". They pass without any of the edits to existing code, so they do not show the fix.", "")
	}
	return ev, err
}

// helpers are the new files and dependencies that a fix's test may fail for want
// of, when the fix itself lies in existing code.
func (e *exam) helpers(ev evidence) []file {
	c := e.change
	if e.claim.Kind == task.KindFeature || ev.before.job.plain || !slices.ContainsFunc(c.source, func(f file) bool { return isCode(f) && f.Status == 'M' }) {
		return nil
	}
	added := filter(c.source, func(f file) bool { return f.added() && isCode(f) })
	if ev.compileOnly {
		return slices.Concat(added,
			filter(c.source, func(f file) bool { return ecosystem.IsBuildFile(f.Path) && !isCode(f) }),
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
	control, err := e.run(ctx, e.suite(tree))
	ev.byExit = !control.unexplained()
	return ev, err
}

// reportNoEvidence says which it was: no test could run, there is none, it is not run, it still fails, or it passes on the old code.
func (e *exam) reportNoEvidence(ctx context.Context) error {
	if e.obstacle != nil || e.after.empty() && !e.ranNothing() {
		e.add(failsBefore, task.Unknown, "No test could show this here.", "")
		return nil
	}
	if e.curedByItsBuild() {
		e.unknown(failsBefore, e.ownBuildDoubt())
		return nil
	}
	if never, err := e.neverRun(ctx); err != nil || len(never) > 0 {
		return err // checkNewTestsRan says so.
	}
	own := filter(e.after.Tests, e.isWritten)
	passing, failing := filter(own, e.after.passed), filter(e.after.Tests, func(t testreport.Test) bool { return e.after.red(t) && e.isWritten(t) })
	skipped := filter(own, func(t testreport.Test) bool { return t.Outcome == testreport.Skipped })
	flaky := filter(e.after.passing(), func(t testreport.Test) bool { return slices.Contains(e.proof.Flaky, t.ID) })
	weakened := filter(passing, func(t testreport.Test) bool { return e.failsIn(e.base, t) && e.failsIn(e.original, t) })
	passing = filter(passing, func(t testreport.Test) bool { return !slices.ContainsFunc(slices.Concat(weakened, flaky), same(t)) })

	var reasons []string
	for _, group := range []struct {
		fate  string
		tests []testreport.Test
	}{
		{"These pass on the old code too", passing},
		{"These still fail in their original form", weakened},
		{"These still fail", failing},
		{"These did not run, being skipped or expected to fail", skipped},
		{"These are flaky on the base, and so prove nothing", flaky},
	} {
		if len(group.tests) > 0 {
			reasons = append(reasons, group.fate+": "+some(ids(group.tests))+".")
		}
	}
	switch testSide := pathsOf(e.change.testSide()); {
	case len(testSide) == 0:
		if old := e.after.failing(); len(old) > 0 {
			reasons = append(reasons, "These still fail: "+some(ids(old))+".")
		}
		reasons = slices.Insert(reasons, 0, "The change adds no test, and no existing test goes from failing to passing.")
	case len(reasons) == 0:
		reasons = []string{"No test both fails without the change and passes with it. Those in " + some(testSide) + " pass on the old code too."}
	default:
		reasons = slices.Insert(reasons, 0, "No test both fails without the change and passes with it.")
	}
	log := ""
	if len(failing) > 0 {
		log = explain(e.after, failing)
	}
	e.fail(failsBefore, strings.Join(reasons, " "), log)
	return nil
}

func (e *exam) reportEvidence(ev evidence) {
	e.proof.Proving, e.proof.CompileOnly = ids(ev.tests), ev.compileOnly
	detail := countTests(len(ev.tests)) + " failed without the change and passed with it."
	switch {
	case ev.before.job.plain:
		detail = "Without the change, the check " + markup.Code(ev.before.job.command) + " " + ev.before.ending() + ". With it, the check passes."
	case ev.byExit:
		e.proof.PerTest = false
		detail = "Without the change, the test command " + ev.before.ending() + "." + exitStatusOnly
	case ev.compileOnly:
		detail = countTests(len(ev.tests)) + " did not compile or load without the change, which is weaker evidence than a failed assertion."
	}
	if ev.repeated {
		detail += fmt.Sprintf(" That held in %d runs without the change and %d with it.", e.Repeats.Without, e.Repeats.With)
	}
	e.add(failsBefore, task.Pass, detail, explain(ev.before, slices.Concat(filter(ev.tests, ev.before.red), ev.before.groups)))
}
