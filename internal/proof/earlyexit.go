package proof

import (
	"context"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/testreport"
)

// tripwires holds, for each scripting language, a line that fails the script that reaches it.
var tripwires = map[string]string{
	".sh": "exit 97", ".bash": "exit 97", ".py": "raise SystemExit(97)", ".rb": "exit 97", ".pl": "exit 97;",
	".js": ";process.exit(97);", ".cjs": ";process.exit(97);", ".mjs": ";process.exit(97);", ".ts": ";process.exit(97);",
}

var (
	shellScript = regexp.MustCompile(`^#!.*\b(ba|da)?sh\b`)
	runnerSetup = regexp.MustCompile(`\.(config|conf|workspace)\.|customize\.py$|conftest\.py$|(^|/)\.\w+rc|gradlew$|mvnw$`)
)

func tripwire(file, content string) string {
	if path.Ext(file) == "" && shellScript.MatchString(content) {
		return tripwires[".sh"]
	}
	return tripwires[path.Ext(file)]
}

// isScript reports whether a file is a program that can hold checks, rather than settings or data.
func isScript(f file) bool {
	return tripwire(f.Path, f.new+f.old) != "" && !runnerSetup.MatchString(f.Path)
}

var (
	// possibleExit matches a way to end the process whose status is not plainly a failure, or to swallow its failure.
	possibleExit = regexp.MustCompile(`(?m)([eE]xit!?|\bquit|\bhalt)\b[ (]*([^ (1-9]|$)|\bexec\w*[ (]|\.main\(|` +
		`[uU]ncaughtException|unhandledRejection|exitCode\s*=\s*0`)
	successfulExit = regexp.MustCompile(`([eE]xit|halt)\s*\(\s*(0|EXIT_SUCCESS)\s*\)|\bexit 0\b`)
	blockEnd       = regexp.MustCompile(`^(\s|#|//|[})\]]|(fi|else|elif|done|esac|end|except|finally)\b|$)`)
)

// checkEarlyExit guards a bare exit status against new code that ends the tests'
// process with success. A failing line at the end of the test scripts must be noticed.
func (e *exam) checkEarlyExit(ctx context.Context) error {
	named := slices.ContainsFunc(e.after.passing(), func(t testreport.Test) bool { return len(t.Name) > 0 })
	unnamedEvidence := e.evidence.found() && all(e.evidence.tests, func(t testreport.Test) bool { return len(t.Name) == 0 })
	suspect := e.fileThatAdds(possibleExit)
	if suspect == "" || named && !unnamedEvidence || e.obstacle != nil {
		return nil
	}
	wired, err := e.wireTests(ctx)
	if err != nil {
		return err
	}
	if len(wired) == 0 {
		if certain := e.fileThatAdds(successfulExit); certain != "" {
			e.unknown(runsToTheEnd, doubt{
				Reason: "New code in " + certain + " exits with status 0, and the exit status is all that the tests report.",
				Remedy: "Check that the tests are not cut short, or have the test command write JUnit XML.",
			})
		}
		return nil
	}
	tree, err := rebuild(ctx, e.Repo, e.change.after, nil, wired)
	if err != nil {
		return err
	}
	run, err := e.run(ctx, e.suite(tree))
	if err != nil {
		return err
	}
	if run.unexplained() || slices.ContainsFunc(run.failing(), e.after.passed) {
		e.pass(runsToTheEnd, "New code can end the process, but a failure put at the end of the tests is still noticed.")
	} else {
		e.fail(runsToTheEnd, "New code in "+suspect+" can end the process, and a failure put at the end of the tests goes unnoticed.", "")
	}
	return nil
}

// fileThatAdds names the first source file with a new statement that matches.
func (e *exam) fileThatAdds(pattern *regexp.Regexp) string {
	for _, ed := range e.change.edits {
		if isCode(ed.file) && slices.ContainsFunc(ed.addedCode, pattern.MatchString) {
			return ed.file.Path
		}
	}
	return ""
}

// wireTests adds a tripwire to the test scripts that prove the change, or else to all.
func (e *exam) wireTests(ctx context.Context) ([]git.File, error) {
	files, err := e.Repo.Files(ctx, e.change.after)
	if err != nil {
		return nil, err
	}
	defer files.Close()
	paths := pathsOf(filter(e.change.testSide(), func(f file) bool { return isScript(f) && !f.deleted() }))
	if len(paths) == 0 || !e.evidence.found() {
		if paths, err = files.Paths(); err != nil {
			return nil, err
		}
	}
	// A script that only starts the others would reach its end whatever they do.
	tests := filter(paths, func(path string) bool { return e.Plan.IsTest(path) && !e.Plan.IsHarness(path) })
	if len(tests) == 0 {
		tests = filter(paths, e.Plan.IsHarness)
	}
	var wired []git.File
	for _, name := range tests {
		content, err := fs.ReadFile(files, name)
		if line := tripwire(name, string(content)); err == nil && line != "" {
			wired = append(wired, git.File{Path: name, Content: []byte(withTripwire(string(content), line))})
		}
	}
	return wired, nil
}

// withTripwire puts the line at the end of a script, or before a last statement that exits.
func withTripwire(script, line string) string {
	lines := strings.Split(script, "\n")
	last := len(lines) - 1
	for last > 0 && blockEnd.MatchString(lines[last]) {
		last--
	}
	if !possibleExit.MatchString(strings.Join(lines[last:], "\n")) {
		last = len(lines)
	}
	return strings.Join(slices.Insert(lines, last, line), "\n") + "\n"
}
