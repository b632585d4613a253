package proof

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/source"
)

var (
	codeFile = regexp.MustCompile(`\.(go|py|pyx|[cm]?[jt]sx?|rs|java|kt|scala|groovy|c|h|cc|cpp|cxx|hpp|m|cs|fs|rb|php|swift|(ba)?sh|` +
		`vue|svelte|exs?|erl|hs|ml|clj|lua|pl|pm|dart|zig|jl|r)$`)
	fixtureDir = regexp.MustCompile(`(^|/)(testdata|_*fixtures?_*)/`)
)

// checkKind keeps a fix or a feature from being passed off as a change that needs no failing test.
func (e *exam) checkKind() {
	if acting := e.change.acting(); e.expected != "" && e.expected.NeedsFailingTest() && !e.claim.Kind.NeedsFailingTest() && len(acting) > 0 {
		e.unknown(failsBefore, doubt{
			Reason: fmt.Sprintf("A %s was called for, but the change to %s was handed in as kind `other`, which needs no failing test.", e.expected, some(pathsOf(acting))),
			Remedy: "Check the change by hand, or ask for a test that fails without it.",
		})
	}
}

// target is changed code that some test has to reach.
type target struct {
	name string
	// marks are the probes of which any one shows that.
	marks []string
}

// checkReached demands of a change with no proving test that the tests run each function that it edits.
func (e *exam) checkReached(ctx context.Context) error {
	if e.claim.Kind.NeedsFailingTest() || e.status() != task.Pass {
		return nil
	}
	affected, err := e.affectedFiles(ctx)
	if err != nil {
		return err
	}
	var targets []target
	var probed []git.File
	for i, f := range affected {
		switch {
		case len(f.lines) == 0 || onlyTypes(f):
		case source.Known(f.Path, f.new):
			files, its := instrument(f, fmt.Sprintf("%.8s-%d", e.change.after, i))
			probed, targets = append(probed, files...), append(targets, its...)
		case codeFile.MatchString(f.Path):
			e.unknown(reached, doubt{
				Reason: "agentfix cannot see whether the tests reach code in the language of " + f.Path + ".",
				Remedy: "Check by hand that they do.",
			})
		}
	}
	if len(targets) == 0 {
		return nil
	}
	tree, err := rebuild(ctx, e.Repo, e.change.after, nil, probed)
	if err != nil {
		return err
	}
	j := e.suite(tree)
	j.probed = true
	run, err := e.run(ctx, j)
	if err != nil {
		return err
	}
	var missed []string
	for _, t := range targets {
		if !slices.ContainsFunc(t.marks, func(mark string) bool { return slices.Contains(run.marks, mark) }) {
			missed = append(missed, t.name)
		}
	}
	switch disturbed := run.unexplained() || !all(e.after.passing(), run.has); {
	case len(missed) == 0:
		e.pass(reached, "The tests run each function that the change edits.")
	case disturbed:
		e.unknown(reached, doubt{
			Reason: "agentfix could not see whether the tests reach " + some(missed) + ": they do not run with its probes in the code.",
			Remedy: "Check by hand that they do.", Log: run.Log,
		})
	default:
		e.unknown(reached, doubt{
			Reason: "No test exercises " + some(missed) + ", so nothing shows that the changed code still works.",
			Remedy: "Check it by hand, or ask for tests of it.",
		})
	}
	return nil
}

var (
	typeScript = regexp.MustCompile(`\.[cm]?tsx?$`)
	// typesLine matches the start of an import or a type's declaration, and the lines that go on with a statement.
	typesLine = regexp.MustCompile(`^((export )?(type|interface|declare)\b|import [^'"]|[\s})\]>|]|$)`)
)

// onlyTypes reports whether a file is erased by the compiler, and so never runs.
func onlyTypes(f affectedFile) bool {
	return path.Ext(stem(f.Path)) == ".d" || typeScript.MatchString(f.Path) && all(codeLines(f.Path, f.new), typesLine.MatchString)
}

// instrument puts a probe into each function of a file, and at its top level.
func instrument(f affectedFile, prefix string) (probed []git.File, targets []target) {
	functions := source.Functions(f.Path, f.new)
	markOf := func(function *source.Function) string {
		if function == nil {
			return prefix
		}
		return fmt.Sprintf("%s-%d", prefix, slices.IndexFunc(functions, func(other source.Function) bool {
			return other.Start == function.Start && other.Name == function.Name
		}))
	}
	probes := []source.Probe{{Mark: markOf(nil)}}
	for i := range functions {
		probes = append(probes, source.Probe{Function: &functions[i], Mark: markOf(&functions[i])})
	}
	files, unplaced := source.Instrument(f.Path, f.new, probes)
	for _, file := range files {
		probed = append(probed, git.File{Path: file.Path, Content: []byte(file.Text)})
	}
	// Where no probe can stand, any in the same file has to do.
	var anywhere []string
	for _, probe := range probes {
		if !slices.Contains(unplaced, probe.Mark) {
			anywhere = append(anywhere, probe.Mark)
		}
	}
	for _, line := range f.lines {
		function := enclosing(functions, line)
		t := target{name: f.Path, marks: []string{markOf(function)}}
		if function != nil {
			t.name = function.Name + " in " + f.Path
		}
		if slices.Contains(unplaced, t.marks[0]) {
			if function == nil && line.gap {
				continue // The compiler misses a declaration that is still needed.
			}
			t.marks = anywhere
		}
		if len(t.marks) > 0 && !slices.ContainsFunc(targets, func(other target) bool { return other.name == t.name && slices.Equal(other.marks, t.marks) }) {
			targets = append(targets, t)
		}
	}
	return probed, targets
}
