package proof

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/git"
)

// judgeNewTestsRan warns of new tests that were skipped, or that no runner reports.
func judgeNewTestsRan(c *change, seen *results) finding {
	if seen.inconclusive != nil {
		return finding{}
	}
	skipped := except(filter(seen.after.Tests, seen.after.skipped), seen.base.has)
	return finding{}.warn(notRun, slices.Concat(ids(skipped), unreportedTests(c, seen.after)))
}

// checkChangedTestsRun leaves a change unverified, rather than wrong, if the test command runs none of its tests.
func checkChangedTestsRun(ctx context.Context, r *runner, c *change, seen *results, ev evidence, needsEvidence bool) (finding, error) {
	if seen.inconclusive != nil || ev.found() || seen.after.empty() {
		return finding{}, nil
	}
	never, err := neverRun(ctx, r, c, seen, needsEvidence)
	if len(never) == 0 {
		return finding{}, err
	}
	return failsBefore.unknown(doubt{
		Reason: "The test command never runs the changed tests: " + listSome(never) + ".",
		Remedy: "Set a `test_command` in `.ai/config.yaml` that runs them.",
	}).warn(notRun, never), nil
}

// unreportedTests are those that the change defines and no runner reports.
func unreportedTests(c *change, after result) (names []string) {
	if !after.PerTest {
		return nil
	}
	reported := strings.Join(ids(after.Tests), "\n")
	for _, f := range slices.Concat(c.tests, c.inline) {
		holdsOthers := slices.ContainsFunc(after.Tests, func(t test) bool { return t.In(f.Path) })
		stopped := slices.ContainsFunc(after.Tests, func(t test) bool { return !isNamed(t) && (t.Path == "" || t.In(f.Path)) })
		if stopped || !holdsOthers && (!suggestsTests(path.Base(f.Path)) || isFixture(f.Path)) {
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
func neverRun(ctx context.Context, r *runner, c *change, seen *results, needsEvidence bool) ([]string, error) {
	if slices.ContainsFunc(seen.after.Tests, func(t test) bool { return seen.isWrittenBy(c, t) }) {
		return nil, nil
	}
	if names := unreportedTests(c, seen.after); len(names) > 0 {
		return names, nil
	}
	paths := pathsOf(filter(c.tests, func(f file) bool { return f.Mode.Regular() && (needsEvidence || isScript(f)) }))
	if len(paths) == 0 || len(c.filesWithTests()) > len(c.tests) {
		return nil, nil
	}
	if noticed, err := noticesDamage(ctx, r, seen, paths...); noticed || err != nil {
		return nil, err
	}
	return paths, nil
}

// damage is not valid in any language.
const damage = ")} ]] damaged\n"

// noticesDamage reports whether the tests go any differently with these files of the change ruined, and so use one of them.
func noticesDamage(ctx context.Context, r *runner, seen *results, paths ...string) (bool, error) {
	after := seen.after
	run, err := r.runSuiteWithFiles(ctx, after.job.tree, collect(paths, func(p string) git.File { return textFile(p, damage) }))
	failedAnyway := func(t test) bool { return after.outcome(t).Red() }
	return !all(except(run.failures(), seen.isFlaky), failedAnyway) || !all(except(after.passing(), seen.isFlaky), run.passed), err
}
