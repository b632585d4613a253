package proof

import (
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/lang"
)

// judgeExistingTests demands a declaration for each test that passed on the base and is lost.
func judgeExistingTests(c *change, declared declarations, seen *results) finding {
	base, old := seen.base, seen.oldTests
	lost := lostTests(c, declared, seen)
	changed, undeclared := listChangedTests(c, declared, seen, lost), except(lost, declared.cover)
	// Where only the exit status is known, nothing else would tell of a deleted file.
	deleted := filter(c.tests, func(f file) bool {
		moved := slices.ContainsFunc(c.tests, func(other file) bool { return other.ID == f.OldID })
		return f.deleted() && !moved && !base.PerTest && !declared.coverFile(f)
	})
	var f finding
	switch failsUndeclared := oldTestsFailUnnamed(c, seen) && len(declared.aboutFiles()) == 0; {
	case len(undeclared) > 0:
		fates := collect(undeclared, func(t test) string { return t.ID + " (" + fate(seen.after, t) + ")" })
		f = oldTestsHold.fail("These passed on the base and are missing from changed_tests: "+listSome(fates)+".", "", undeclared...)
		if !old.green() {
			f.log = failureLog(old, slices.Concat(filter(undeclared, old.red), old.groups))
		}
	case len(deleted) > 0:
		f = oldTestsHold.fail("These test files were deleted and are missing from changed_tests: "+listFiles(deleted)+".", "")
	case failsUndeclared && base.unexplained():
		f = oldTestsHold.unknown(doubt{
			Reason: "The base's tests fail with and without the new code, and there is only the exit status to go by.",
			Remedy: "Check the edits to the tests, or set a `test_command` in `.ai/config.yaml` that writes JUnit XML.",
			Log:    old.Log,
		})
	case failsUndeclared:
		f = oldTestsHold.fail("With the base's tests on the new code, the test command "+old.howItEnded()+
			", and changed_tests names none of the altered tests.", old.Log)
	case len(changed) > 0:
		f = oldTestsHold.pass("They pass on the new code, except those declared or seen to be changed.")
	case len(base.passing()) > 0:
		f = oldTestsHold.pass(countTests(len(base.passing())) + " passed on the base, and on the new code in their original form.")
	case !base.PerTest && old.green():
		f = oldTestsHold.pass("The base's tests pass on the new code in their original form.")
	}
	f.changedTests = changed
	return f
}

// fate says what became of a lost test.
func fate(after result, t test) string {
	switch {
	case !after.has(t):
		return "gone"
	case !after.passed(t):
		return "skipped"
	}
	return "no longer passes in its original form"
}

// judgeIgnoredFailures catches a regression that a test script swallows: with the base's tests, more of its steps fail than on the base.
func judgeIgnoredFailures(declared declarations, seen *results) finding {
	count := func(r result, step string) int { return lo.Count(r.PassedOver, step) }
	old := seen.oldTests
	steps := filter(lang.Distinct(old.PassedOver), func(step string) bool {
		return all(seen.baseRuns, func(base result) bool { return count(old, step) > count(base, step) })
	})
	if len(steps) == 0 || old.unexplained() || len(declared.aboutFiles()) > 0 {
		return finding{}
	}
	return oldTestsHold.fail("With the change, "+listSome(steps)+" fails where it did not on the base, though its script goes on and succeeds.", old.Log)
}

// oldTestsFailUnnamed reports whether the base's tests fail on the new code without a
// runner naming one. When a runner accounts for all the altered test files, the
// cause is something else, such as a coverage threshold that needs the new tests.
func oldTestsFailUnnamed(c *change, seen *results) bool {
	unknownToRunner := func(f file) bool {
		return !f.added() && !slices.ContainsFunc(seen.base.Tests, func(t test) bool { return defines(f.Path, f.old, t) })
	}
	return seen.commandFailsOnlyIn(seen.oldTests) && (!seen.base.PerTest || slices.ContainsFunc(c.filesWithTests(), unknownToRunner))
}

// lostTests passed on the base, and are now gone, skipped or failing in their original form.
func lostTests(c *change, declared declarations, seen *results) []test {
	after, old := seen.after, seen.oldTests
	isRenamed := renamedTests(seen.base, after, old)
	var lost, unloadable []test
	for _, t := range seen.base.passing() {
		holds := old.passed(t) || !old.covers(t)
		switch {
		case isRenamed(t), holds && after.passed(t):
		case after.passed(t) && !old.has(t) && (seen.blockedIn(old, t) || old.unexplained()):
			unloadable = append(unloadable, t)
		default:
			lost = append(lost, t)
		}
	}
	// One call to a changed signature stops a whole package from compiling.
	// Only the tests that had to be rewritten count as lost.
	for _, isCause := range []func(test) bool{c.rewrites, declared.cover} {
		if causes := filter(unloadable, isCause); len(causes) > 0 {
			return append(lost, causes...)
		}
	}
	return append(lost, unloadable...)
}

// renamedTests returns a check for tests that live on under another ID: moved to
// another file, or with a name that holds an address, a time or a random value.
func renamedTests(base, after, oldTests result) func(test) bool {
	name := func(t test) string { return strings.Join(t.Name, "\n") }
	// surplus counts, by key, the tests that appeared in r less those that vanished from it.
	surplus := func(r result, key func(test) string) map[string]int {
		counts := map[string]int{}
		for _, t := range filter(except(base.passing(), r.has), r.covers) {
			counts[key(t)]--
		}
		for _, t := range except(r.passing(), base.has) {
			counts[key(t)]++
		}
		return counts
	}
	inOldTests, inAfter, moved := surplus(oldTests, testFamily), surplus(after, testFamily), surplus(after, name)
	return func(t test) bool {
		if after.has(t) {
			return false
		}
		if oldTests.has(t) {
			return oldTests.passed(t) && isNamed(t) && moved[name(t)] >= 0
		}
		return inOldTests[testFamily(t)] >= 0 && inAfter[testFamily(t)] >= 0
	}
}

// listChangedTests lists for reviewers the old tests that the change alters, declared or not.
func listChangedTests(c *change, declared declarations, seen *results, lost []test) (changed []task.ChangedTest) {
	// An entry that covers several tests is spelt out, so that reviewers see them all.
	covered := lo.GroupBy(lost, declared.find)
	for i, entry := range declared.entries {
		tests := covered[&declared.entries[i]]
		for _, t := range tests {
			if len(tests) > 1 {
				entry.Name = t.ID
			}
			changed = append(changed, entry)
		}
	}

	// Old failures that are removed, skipped or rewritten block nothing, but must not vanish unseen.
	for _, t := range seen.base.failing() {
		replaced := seen.oldTests.red(t) && (!seen.after.has(t) || seen.after.passed(t) && c.rewrites(t))
		if !seen.after.skipped(t) && !replaced {
			continue
		}
		silenced := task.ChangedTest{Name: t.ID, Reason: "It failed on the base, and was removed, skipped or rewritten with no reason given."}
		if entry := declared.find(t); entry != nil {
			silenced.Reason = entry.Reason
		}
		changed = append(changed, silenced)
	}

	// Where no runner would tell of a lost check, files stand for their tests.
	if oldTestsFailUnnamed(c, seen) || !seen.base.PerTest {
		changed = append(changed, except(declared.aboutFiles(), func(entry task.ChangedTest) bool { return slices.Contains(changed, entry) })...)
	}
	for _, f := range c.filesWithTests() {
		if !seen.base.PerTest && !declared.coverFile(f) && f.modified() && len(nonBlankCode(f.Path, f.new)) < len(nonBlankCode(f.Path, f.old)) {
			changed = append(changed, task.ChangedTest{Name: f.Path, Reason: "It lost lines, with no reason given."})
		}
	}
	return changed
}
