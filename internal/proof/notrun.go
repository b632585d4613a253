package proof

import (
	"context"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/testreport"
)

// checkNewTestsRan names the new tests that did not run. If the command runs none of them, the limit is not the change's.
func (e *exam) checkNewTestsRan(ctx context.Context) error {
	if e.obstacle != nil {
		return nil
	}
	skipped := filter(e.after.Tests, func(t testreport.Test) bool { return t.Outcome == testreport.Skipped && !e.base.has(t) })
	if names := slices.Concat(ids(skipped), e.unreportedTests()); len(names) > 0 {
		e.warn(notRun, names)
	}
	if e.evidence.found() || e.status() == task.Fail || e.after.empty() {
		return nil
	}
	never, err := e.neverRun(ctx)
	if len(never) > 0 {
		e.warn(notRun, never)
		e.unknown(failsBefore, doubt{
			Reason: "The test command never runs the changed tests: " + some(never) + ".",
			Remedy: "Set a `test_command` in `.ai/config.yaml` that runs them.",
		})
	}
	return err
}

// unreportedTests are those that the change defines and no runner reports.
func (e *exam) unreportedTests() (names []string) {
	if !e.after.PerTest {
		return nil
	}
	reported := strings.Join(ids(e.after.Tests), "\n")
	for _, f := range slices.Concat(e.change.tests, e.change.inline) {
		holdsOthers := slices.ContainsFunc(e.after.Tests, func(t testreport.Test) bool { return t.In(f.Path) })
		stopped := slices.ContainsFunc(e.after.Tests, func(t testreport.Test) bool { return len(t.Name) == 0 && (t.Path == "" || t.In(f.Path)) })
		if stopped || !holdsOthers && (!testLikeName.MatchString(f.Path[strings.LastIndex(f.Path, "/")+1:]) || fixtureDir.MatchString(f.Path)) {
			continue
		}
		old := definedTests(f.Path, f.old)
		for _, name := range definedTests(f.Path, f.new) {
			if !slices.Contains(old, name) && !strings.Contains(reported, name) {
				names = append(names, f.Path+": "+name)
			}
		}
	}
	return names
}

// neverRun returns the changed tests if the command runs none of them.
func (e *exam) neverRun(ctx context.Context) ([]string, error) {
	if slices.ContainsFunc(e.after.Tests, e.isWritten) {
		return nil, nil
	}
	if names := e.unreportedTests(); len(names) > 0 {
		return names, nil
	}
	files := filter(e.change.tests, func(f file) bool { return f.Mode.Regular() && (e.needsEvidence() || isScript(f)) })
	if len(files) == 0 || len(e.change.testSide()) > len(e.change.tests) {
		return nil, nil
	}
	if noticed, err := e.noticesDamage(ctx, pathsOf(files)); noticed || err != nil {
		return nil, err
	}
	return pathsOf(files), nil
}

// damage is not valid in any language.
const damage = ")} ]] damaged\n"

// noticesDamage reports whether the tests go any differently with these files of the change ruined, and so use one of them.
func (e *exam) noticesDamage(ctx context.Context, paths []string) (bool, error) {
	var ruined []git.File
	for _, path := range paths {
		ruined = append(ruined, git.File{Path: path, Content: []byte(damage)})
	}
	tree, err := rebuild(ctx, e.Repo, e.change.after, nil, ruined)
	if err != nil {
		return false, err
	}
	run, err := e.run(ctx, e.suite(tree))
	steady := func(t testreport.Test) bool { return !slices.Contains(e.proof.Flaky, t.ID) }
	return slices.ContainsFunc(filter(run.failures(), steady), func(t testreport.Test) bool { return !e.after.outcome(t).Red() }) ||
		!all(filter(e.after.passing(), steady), run.passed), err
}
