package proof

import (
	"context"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/git"
)

// checkEarlyExit guards a bare exit status against new code that ends the tests' process
// with success. A tripwire, a failing line at the end of the test scripts, must be noticed.
func checkEarlyExit(ctx context.Context, r *runner, c *change, seen *results, ev evidence) (finding, error) {
	seenToEnd := func(t test) bool { return isNamed(t) && !t.ByExitStatus }
	restsOnNamedTests := slices.ContainsFunc(seen.after.passing(), seenToEnd) && (!ev.found() || slices.ContainsFunc(ev.tests, seenToEnd))
	suspect := fileThatAdds(c.edits, mayExit)
	if suspect == "" || restsOnNamedTests || seen.inconclusive != nil {
		return finding{}, nil
	}
	wired := scriptsWithTripwires(c, ev.found())
	if len(wired) == 0 {
		if certain := fileThatAdds(c.edits, exitsWithSuccess); certain != "" {
			return runsToTheEnd.unknown(doubt{
				Reason: "New code in " + certain + " exits with status 0, and the exit status is all that the tests report.",
				Remedy: "Check that the tests are not cut short, or have the test command write JUnit XML.",
			}), nil
		}
		return finding{}, nil
	}
	run, err := r.runSuiteWithFiles(ctx, c.after, wired)
	if run.unexplained() || slices.ContainsFunc(run.failing(), seen.after.passed) {
		return runsToTheEnd.pass("New code can end the process, but a failure put at the end of the tests is still noticed."), err
	}
	return runsToTheEnd.fail("New code in "+suspect+" can end the process, and a failure put at the end of the tests goes unnoticed.", ""), err
}

// fileThatAdds names the first source file with a new line of code that matches.
func fileThatAdds(edits []edit, matches func(line string) bool) string {
	for _, e := range edits {
		if isCode(e.file) && slices.ContainsFunc(e.addedCode, matches) {
			return e.file.Path
		}
	}
	return ""
}

// scriptsWithTripwires adds a tripwire to the test scripts that prove the change, or else to all.
func scriptsWithTripwires(c *change, hasEvidence bool) (wired []git.File) {
	paths := pathsOf(filter(c.filesWithTests(), func(f file) bool { return isScript(f) && !f.deleted() }))
	if len(paths) == 0 || !hasEvidence {
		paths = c.afterFiles.paths
	}
	// A script that only starts the others would reach its end whatever they do.
	tests := except(filter(paths, c.plan.IsTest), c.plan.IsHarness)
	if len(tests) == 0 {
		tests = filter(paths, c.plan.IsHarness)
	}
	for _, name := range tests {
		content, err := c.afterFiles.ReadFile(name)
		if line := tripwire(name, string(content)); err == nil && line != "" {
			wired = append(wired, textFile(name, withTripwire(string(content), line)))
		}
	}
	return wired
}

// withTripwire puts the line at the end of a script, or before a last statement that exits.
func withTripwire(script, line string) string {
	lines := strings.Split(script, "\n")
	last := len(lines) - 1
	for last > 0 && isBlockEnd(lines[last]) {
		last--
	}
	if !mayExit(strings.Join(lines[last:], "\n")) {
		last = len(lines)
	}
	return strings.Join(slices.Insert(lines, last, line), "\n") + "\n"
}
