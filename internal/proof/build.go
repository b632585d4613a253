package proof

import (
	"context"
	"path"
	"regexp"
	"slices"

	"github.com/agentfix/agentfix/internal/testreport"
)

// runPinned runs the change with the base's harness. Where the change needs its own build
// settings, and the tests are seen to pass with those, it is unverified rather than wrong.
func (e *exam) runPinned(ctx context.Context) (err error) {
	c := e.change
	if c.pinned == c.after {
		e.pinned = e.after
		return nil
	}
	if e.pinned, err = e.runSteadily(ctx, e.suite(c.pinned)); err != nil {
		return err
	}
	hidden, stepsFail := e.hiddenFailures(), e.pinned.unexplained() && !e.after.unexplained()
	seenToPass := func(t testreport.Test) bool {
		return e.after.outcome(t) == testreport.Passed && (len(t.Name) > 0 || e.after.PerTest)
	}
	if len(hidden) == 0 && !stepsFail || !all(c.harness, isBuildScript) || !all(hidden, seenToPass) || e.ranNothing() {
		return nil
	}
	if stepsFail {
		if runs, err := e.stillRunsItsTests(ctx); !runs {
			return err
		}
	}
	why := e.ownBuildDoubt()
	why.Log, e.obstacle = explain(e.pinned, hidden), &why
	c.pinned, e.pinned = c.after, e.after
	c.original, err = rebuild(ctx, e.Repo, c.after, oldVersions(c.tests), nil)
	return err
}

// maxDamagedFiles bounds the runs that it takes to see whether a new harness still runs each test file.
const maxDamagedFiles = 6

// stillRunsItsTests reports whether the change's harness notices damage to test files, where no runner lists them.
func (e *exam) stillRunsItsTests(ctx context.Context) (bool, error) {
	if e.after.PerTest {
		return all(e.base.passing(), e.after.passed), nil
	}
	texts, err := openTestTexts(ctx, e.Repo, e.change.after)
	if err != nil {
		return false, err
	}
	defer texts.Close()
	tests := filter(texts.paths, func(p string) bool { return e.Plan.IsTest(p) && codeFile.MatchString(p) && !fixtureDir.MatchString(p) })
	for _, test := range tests[:min(len(tests), maxDamagedFiles)] {
		if noticed, err := e.noticesDamage(ctx, []string{test}); !noticed {
			return false, err
		}
	}
	return len(tests) > 0, nil
}

// curedByItsBuild reports whether an old failure passes only with the change's build settings.
func (e *exam) curedByItsBuild() bool {
	return all(e.change.harness, isBuildScript) && slices.ContainsFunc(e.after.passing(), func(t testreport.Test) bool { return e.failsIn(e.pinned, t) })
}

func (e *exam) ownBuildDoubt() doubt {
	return doubt{
		Reason: "The tests pass only with the change's own " + some(pathsOf(e.change.harness)) + ", and no run can tell a fix to the build from a way round the tests.",
		Remedy: "Review that edit by hand.",
	}
}

var buildScript = regexp.MustCompile(`(?i)^((gnu)?makefile|.*\.mk|justfile|cmakelists\.txt|package\.json|cargo\.toml|pom\.xml|.*\.gradle(\.kts)?|` +
	`(build|compile)\b.*|vite\.config\..*)$`)

// isBuildScript tells the harness files that also say how the product is built from those that only steer the tests.
func isBuildScript(f file) bool { return buildScript.MatchString(path.Base(f.Path)) }
