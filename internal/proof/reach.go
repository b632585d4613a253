package proof

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/lang/scan"
	"github.com/agentfix/agentfix/internal/source"
)

// target is changed code that some test has to reach.
type target struct {
	name string
	// marks are the probes of which any one shows that.
	marks []string
}

// checkReached demands of a change that needs no failing test that the tests run each function that it edits.
func checkReached(ctx context.Context, r *runner, c *change, after result, kind task.Kind) (finding, error) {
	if kind.NeedsFailingTest() {
		return finding{}, nil
	}
	var targets []target
	var probed []git.File
	var unsupported finding
	for i, f := range affectedFiles(c) {
		switch {
		case len(f.lines) == 0 || holdsOnlyTypes(f.file):
		case source.Known(f.Path, f.new):
			file, its := instrument(f, fmt.Sprintf("%.8s-%d", c.after, i))
			if targets = append(targets, its...); string(file.Content) != f.new {
				probed = append(probed, file)
			}
		case isCodeFile(f.Path) && unsupported.status == "":
			unsupported = reached.unknown(doubt{
				Reason: "agentfix cannot see whether the tests reach code in the language of " + f.Path + ".",
				Remedy: "Check by hand that they do.",
			})
		}
	}
	if len(targets) == 0 {
		return unsupported, nil
	}
	j := r.suiteJob(c.after)
	j.probed = true
	run, err := r.runWithFiles(ctx, j, c.after, probed)
	if unsupported.status != "" {
		return unsupported, err
	}
	return judgeReached(targets, run, after), err
}

// judgeReached compares the targets with the marks of the test run that had probes.
func judgeReached(targets []target, probed, after result) finding {
	missed := lo.FilterMap(targets, func(t target, _ int) (string, bool) { return t.name, lo.None(probed.marks, t.marks) })
	switch {
	case len(missed) == 0:
		return reached.pass("The tests run each function that the change edits.")
	case probed.unexplained() || !all(after.passing(), probed.has):
		return reached.unknown(doubt{
			Reason: "agentfix could not see whether the tests reach " + listSome(missed) + ": they do not run with its probes in the code.",
			Remedy: "Check by hand that they do.", Log: probed.Log,
		})
	}
	return reached.unknown(doubt{
		Reason: "No test exercises " + listSome(missed) + ", so nothing shows that the changed code still works.",
		Remedy: "Check it by hand, or ask for tests of it.",
	})
}

// instrument puts a probe into each function of a file, and at its top level.
func instrument(f affectedFile, prefix string) (probed git.File, targets []target) {
	functions := source.Functions(f.Path, f.new)
	markOf := func(function *scan.Function) string {
		if function == nil {
			return prefix
		}
		return fmt.Sprintf("%s-%d", prefix, slices.IndexFunc(functions, func(other scan.Function) bool {
			return other.Start == function.Start && other.Name == function.Name
		}))
	}
	probes := []source.Probe{{Mark: markOf(nil)}}
	for i := range functions {
		probes = append(probes, source.Probe{Function: &functions[i], Mark: markOf(&functions[i])})
	}
	text, unplaced := source.Instrument(f.Path, f.new, probes)
	// Where no probe can stand, any in the same file has to do.
	anywhere := lo.Without(collect(probes, func(p source.Probe) string { return p.Mark }), unplaced...)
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
	return textFile(f.Path, text), targets
}

// affectedFile is a source file of the change's tree, and the lines of it that the change may have broken.
type affectedFile struct {
	file
	lines []changedLine
}

// affectedFiles finds the lines that the change edits, and those that still use what it removes or renames.
func affectedFiles(c *change) (affected []affectedFile) {
	for _, f := range c.source {
		lines := changedLines(c.editsOf(f))
		if len(lines) > 0 && slices.ContainsFunc(c.source, func(old file) bool { return old.deleted() && old.OldID == f.ID }) {
			lines = []changedLine{{}} // A file that only moved has to load in its new place.
		}
		affected = append(affected, affectedFile{f, lines})
	}
	removals := removalsOf(c)
	for _, name := range c.afterFiles.paths {
		sameLanguage := filter(removals, func(r removal) bool { return path.Ext(r.path) == path.Ext(name) })
		if len(sameLanguage) == 0 || c.isTestOrHarness(name) {
			continue
		}
		f := affectedFile{file: file{new: c.afterFiles.read(name)}}
		f.Path = name
		for _, r := range sameLanguage {
			f.lines = append(f.lines, r.usesIn(name, f.new)...)
		}
		if at := slices.IndexFunc(affected, func(other affectedFile) bool { return other.Path == name }); at >= 0 {
			affected[at].lines = append(affected[at].lines, f.lines...)
		} else if len(f.lines) > 0 {
			affected = append(affected, f)
		}
	}
	return affected
}

// removal is what a source file no longer offers.
type removal struct {
	path string
	// names are gone from the project. moved are now declared in another file, as is all that a moved file had.
	names, moved []string
	deleted      bool
}

func removalsOf(c *change) (removals []removal) {
	declared := lo.FlatMap(c.source, func(f file, _ int) []string { return source.Declared(f.Path, f.new) })
	for _, f := range filter(c.source, func(f file) bool { return !f.added() && source.Known(f.Path, f.old) }) {
		r, kept := removal{path: f.Path, deleted: f.deleted()}, source.Declared(f.Path, f.new)
		for _, name := range source.Declared(f.Path, f.old) {
			// A new line that has the name may well import it.
			imported := slices.ContainsFunc(c.editsOf(f), func(e edit) bool { return mentions(strings.Join(e.addedCode, "\n"), name) })
			switch {
			case imported || slices.Contains(kept, name):
			case slices.Contains(declared, name):
				r.moved = append(r.moved, name)
			default:
				r.names = append(r.names, name)
			}
		}
		if r.deleted || len(r.names)+len(r.moved) > 0 {
			removals = append(removals, r)
		}
	}
	return removals
}

// usesIn returns the lines of a file that seem to use what is removed.
func (r removal) usesIn(file, text string) (lines []changedLine) {
	module := moduleName(r.path)
	if file != r.path && !strings.Contains(text, module) {
		return nil
	}
	code, own := codeLines(file, text), source.Declared(file, text)
	loads := func(line string) bool {
		return loadsFile(line) && strings.Contains(words(line), words(module))
	}
	if file != r.path && !slices.ContainsFunc(code, loads) {
		return nil
	}
	for i, line := range code {
		uses := func(name string) bool { return mentions(line, name) && (loads(line) || !slices.Contains(own, name)) }
		usesOldModule := func(name string) bool {
			return loads(line) && uses(name) || !r.deleted && strings.Contains(line, module+"."+name)
		}
		if r.deleted && loads(line) || slices.ContainsFunc(r.names, uses) || slices.ContainsFunc(r.moved, usesOldModule) {
			lines = append(lines, changedLine{number: i + 1})
		}
	}
	return lines
}
