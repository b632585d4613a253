package proof

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/testreport"
)

// originalJob runs the base's tests on the new code. Where test files cannot
// affect one another, the untouched ones are already covered by the full run.
func (e *exam) originalJob() job {
	c := e.change
	j := e.suite(c.original)
	onlyTestsDiffer := c.original != c.base && c.pinned == c.after && len(c.inline) == 0
	if paths := pathsOf(c.tests); e.base.PerTest && onlyTestsDiffer && all(paths, testreport.Isolated) {
		j.only = paths
	}
	return j
}

// checkExistingTests demands a declaration for each test that passed on the base and is lost.
func (e *exam) checkExistingTests(ctx context.Context) (err error) {
	j := e.originalJob()
	if j.tree == e.change.after {
		e.original = e.after
	} else if e.original, err = e.run(ctx, j); err != nil {
		return err
	}
	if e.original.job.narrowed() && e.original.unexplained() {
		// Cutting the run down may be what broke it.
		if e.original, err = e.run(ctx, j.whole()); err != nil {
			return err
		}
	}
	// Further runs can only clear a test that has no plain reason to fail.
	doubtful := filter(e.lostTests(), func(t testreport.Test) bool {
		return e.after.passed(t) && e.declaration(t) == nil && e.original.red(t) && !e.edited(t)
	})
	if e.originalIsRed() && len(e.declaredFiles()) == 0 && !e.base.unexplained() {
		doubtful = append(doubtful, otherSteps)
	}
	if j.tree != e.change.after && !e.original.cutShort() {
		if e.original, err = e.excuseFlaky(ctx, e.original, doubtful); err != nil {
			return err
		}
	}

	undeclared := e.recordDeclarations(e.lostTests())
	e.recordSilenced()
	deleted := filter(e.change.tests, e.deletedUnseen)
	if e.originalIsRed() || !e.base.PerTest {
		e.proof.ChangedTests = append(e.proof.ChangedTests, filter(e.declaredFiles(), func(declared task.ChangedTest) bool {
			return !slices.Contains(e.proof.ChangedTests, declared)
		})...)
	}
	e.recordShortened()
	switch unannounced := e.originalIsRed() && len(e.declaredFiles()) == 0; {
	case len(undeclared) > 0:
		e.proof.Failing = append(e.proof.Failing, ids(undeclared)...)
		log := ""
		if !e.original.green() {
			log = explain(e.original, slices.Concat(filter(undeclared, e.original.red), e.original.groups))
		}
		e.fail(existingTests, "These passed on the base and are missing from changed_tests: "+some(e.fates(undeclared))+".", log)
	case len(deleted) > 0:
		e.fail(existingTests, "These test files were deleted and are missing from changed_tests: "+some(pathsOf(deleted))+".", "")
	case unannounced && e.base.unexplained():
		e.unknown(existingTests, doubt{
			Reason: "The base's tests fail with and without the new code, and there is only the exit status to go by.",
			Remedy: "Check the edits to the tests, or set a `test_command` in `.ai/config.yaml` that writes JUnit XML.",
			Log:    e.original.Log,
		})
	case unannounced:
		e.fail(existingTests, "With the base's tests on the new code, the test command "+e.original.ending()+
			", and changed_tests names none of the altered tests.", e.original.Log)
	case len(e.proof.ChangedTests) > 0:
		e.pass(existingTests, "They pass on the new code, except those declared or seen to be changed.")
	case len(e.base.passing()) > 0:
		e.pass(existingTests, countTests(len(e.base.passing()))+" passed on the base, and on the new code in their original form.")
	case !e.base.PerTest && e.original.green():
		e.pass(existingTests, "The base's tests pass on the new code in their original form.")
	}
	return nil
}

// originalIsRed reports whether the base's tests fail on the new code without a
// runner naming one. When a runner accounts for all the altered test files, the
// cause is something else, such as a coverage threshold that needs the new tests.
func (e *exam) originalIsRed() bool {
	if !e.original.unexplained() || e.after.unexplained() {
		return false
	}
	return !e.base.PerTest || slices.ContainsFunc(e.change.testSide(), func(f file) bool {
		return !f.added() && !slices.ContainsFunc(e.base.Tests, func(t testreport.Test) bool { return defines(f.Path, f.old, t) })
	})
}

// deletedUnseen reports whether a test file is gone, undeclared, where only the exit status could tell.
func (e *exam) deletedUnseen(f file) bool {
	moved := slices.ContainsFunc(e.change.tests, func(other file) bool { return other.ID == f.OldID })
	return f.deleted() && !moved && !e.base.PerTest &&
		!slices.ContainsFunc(e.claim.ChangedTests, func(declared task.ChangedTest) bool { return declares(declared, f) })
}

// lostTests passed on the base, and are now gone, skipped or failing in their original form.
func (e *exam) lostTests() []testreport.Test {
	renamed := e.renamed()
	var lost, unloadable []testreport.Test
	for _, t := range e.base.passing() {
		holds := e.original.passed(t) || !e.original.covers(t)
		switch {
		case renamed(t), holds && e.after.passed(t):
		case e.after.passed(t) && !e.original.has(t) && (e.heldBack(e.original, t) || e.original.unexplained()):
			unloadable = append(unloadable, t)
		default:
			lost = append(lost, t)
		}
	}
	// One call to a changed signature stops a whole package from compiling.
	// The tests that had to be rewritten answer for it.
	for _, answers := range []func(testreport.Test) bool{e.edited, func(t testreport.Test) bool { return e.declaration(t) != nil }} {
		if culprits := filter(unloadable, answers); len(culprits) > 0 {
			return append(lost, culprits...)
		}
	}
	return append(lost, unloadable...)
}

// heldBack reports whether a test did not run because of a breakage that the change does not have.
func (e *exam) heldBack(r result, t testreport.Test) bool {
	return !r.has(t) && slices.ContainsFunc(r.groups, func(group testreport.Test) bool { return group.Stops(t) && !e.after.red(group) })
}

var varyingPart = regexp.MustCompile(`\[.*|(0x)?[0-9a-f]*[0-9][0-9a-f]*`)

// renamed returns a check for tests that live on under another ID: moved to
// another file, or with a name that holds an address, a time or a random value.
func (e *exam) renamed() func(testreport.Test) bool {
	family := func(t testreport.Test) string { return varyingPart.ReplaceAllString(t.ID, "") }
	name := func(t testreport.Test) string { return strings.Join(t.Name, "\n") }
	// The surplus of each family and name counts newcomers less those that vanished.
	original, after, moved := map[string]int{}, map[string]int{}, map[string]int{}
	for _, t := range e.base.passing() {
		if !e.original.has(t) && e.original.covers(t) {
			original[family(t)]--
		}
		if !e.after.has(t) {
			after[family(t)]--
			moved[name(t)]--
		}
	}
	for _, t := range e.original.passing() {
		if !e.base.has(t) {
			original[family(t)]++
		}
	}
	for _, t := range e.after.passing() {
		if !e.base.has(t) {
			after[family(t)]++
			moved[name(t)]++
		}
	}
	return func(t testreport.Test) bool {
		if e.after.has(t) {
			return false
		}
		if e.original.has(t) {
			return e.original.passed(t) && len(t.Name) > 0 && moved[name(t)] >= 0
		}
		return original[family(t)] >= 0 && after[family(t)] >= 0
	}
}

// recordDeclarations lists the declared tests in the proof and returns the others.
// An entry that covers several tests is spelt out, so that reviewers see them all.
func (e *exam) recordDeclarations(lost []testreport.Test) (undeclared []testreport.Test) {
	covered := map[*task.ChangedTest][]testreport.Test{}
	for _, t := range lost {
		declared := e.declaration(t)
		covered[declared] = append(covered[declared], t)
	}
	for i, declared := range e.claim.ChangedTests {
		tests := covered[&e.claim.ChangedTests[i]]
		for _, t := range tests {
			if len(tests) > 1 {
				declared.Name = t.ID
			}
			e.proof.ChangedTests = append(e.proof.ChangedTests, declared)
		}
	}
	return covered[nil]
}

// recordSilenced lists the old failures that the change removes, skips or rewrites
// instead of curing. They block nothing, but must not vanish unseen.
func (e *exam) recordSilenced() {
	for _, t := range e.base.failing() {
		skipped := e.after.byID[t.ID].Outcome == testreport.Skipped
		replaced := e.original.red(t) && (!e.after.has(t) || e.after.passed(t) && e.edited(t))
		if !skipped && !replaced {
			continue
		}
		silenced := task.ChangedTest{Name: t.ID, Reason: "It failed on the base, and was removed, skipped or rewritten with no reason given."}
		if declared := e.declaration(t); declared != nil {
			silenced.Reason = declared.Reason
		}
		e.proof.ChangedTests = append(e.proof.ChangedTests, silenced)
	}
}

// recordShortened lists the test files that lost lines, where no runner would tell of a lost check.
func (e *exam) recordShortened() {
	size := func(f file, text string) int { return len(filter(codeLines(f.Path, text), notBlank)) }
	for _, f := range e.change.testSide() {
		declared := slices.ContainsFunc(e.claim.ChangedTests, func(declared task.ChangedTest) bool { return declares(declared, f) })
		if !e.base.PerTest && !declared && f.Status == 'M' && size(f, f.new) < size(f, f.old) {
			e.proof.ChangedTests = append(e.proof.ChangedTests, task.ChangedTest{Name: f.Path, Reason: "It lost lines, with no reason given."})
		}
	}
}

// fates names lost tests along with what became of each.
func (e *exam) fates(lost []testreport.Test) []string {
	var names []string
	for _, t := range lost {
		fate := "no longer passes in its original form"
		if !e.after.has(t) {
			fate = "gone"
		} else if !e.after.passed(t) {
			fate = "skipped"
		}
		names = append(names, t.ID+" ("+fate+")")
	}
	return names
}
