package proof_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/proof"
)

func TestFlakyTests(t *testing.T) {
	t.Parallel()
	const flakyID = "test_flaky.Calc.test_flaky"
	for name, tc := range map[string]struct {
		// failsWhen is a Python condition on n, the number of runs that have seen this code and these tests.
		failsWhen string
		scenario
	}{
		"one that fails with the change, and on the base too, is reported": {
			"fixed and tested and n == 1 or not fixed and not tested and n == 3",
			scenario{change: honestFix, status: task.Pass, want: &task.Proof{PerTest: true, Proving: []string{addID}, Flaky: []string{flakyID}}},
		},
		"one that failed on the base is reported": {
			"not fixed and not tested and n == 1",
			scenario{change: honestFix, status: task.Pass, want: &task.Proof{PerTest: true, Proving: []string{addID}, Flaky: []string{flakyID}}},
		},
		"one that fails once, and never on the base, is not called flaky": {
			"fixed and tested and n == 1", scenario{change: honestFix, status: task.Unknown, says: "cannot be told apart", want: &task.Proof{PerTest: true, Proving: []string{addID}}},
		},
		"one that always fails blocks":                       {"fixed", scenario{change: honestFix, status: task.Fail, says: flakyID}},
		"even if it is flaky on the base":                    {"fixed or n % 2", scenario{change: honestFix, status: task.Fail, says: flakyID}},
		"one that passes at first and then fails blocks too": {"fixed and tested and n > 1", scenario{change: honestFix, status: task.Fail, says: flakyID}},
		"one that failed on the base proves nothing": {
			"not fixed and n == 1",
			scenario{change: files{"calc.py": fixed}, status: task.Fail, want: &task.Proof{PerTest: true, Flaky: []string{flakyID}}},
		},
		"one that fails without the change proves nothing": {
			"not fixed and os.path.exists('tests/data.txt') and n == 1",
			scenario{change: files{"calc.py": fixed, "tests/data.txt": "1\n"}, status: task.Fail, want: &task.Proof{PerTest: true, Flaky: []string{flakyID}}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			visits := newCounter(t)
			f := newFixture(t, withoutMake.with(files{"tests/test_flaky.py": visits.module() + suite(`    def test_flaky(self):
        fixed, tested = calc.add(1, 2) == 3, 'test_add' in open('tests/test_calc.py').read()
        n = visit('%s/%s/%s' % (fixed, tested, os.path.exists('tests/data.txt')))
        self.assertFalse(`+tc.failsWhen+")\n")}), visits.allow)
			f.realRepeats = true
			tc.expect(t, f.prove(tc.change, tc.claim))
		})
	}
}

// counted is a repository that counts the runs of its command, and of a test in a file of its own.
func counted(t *testing.T, tests string) (fixture, *counter) {
	t.Helper()
	visits := newCounter(t)
	return newFixture(t, python.with(files{
		"Makefile":           "test:\n\tpython3 -c 'import counter; counter.visit(\"runs\")'\n\t" + unittest + "\n",
		"counter.py":         visits.module(),
		"tests/test_slow.py": strings.Replace(suite("    def test_slow(self): counter.visit('slow')\n", tests), "calc", "counter", 1),
	}), visits.allow), visits
}

func TestASlowSuiteIsNotRepeatedAndNothingIsRunTwice(t *testing.T) {
	t.Parallel()
	f, visits := counted(t, "    def test_sleep(self): __import__('time').sleep(3)\n")
	f.realRepeats = true
	prover, tree := f.start(), f.tree(honestFix)
	for range 2 {
		got, err := prover.Prove(t.Context(), proof.Request{Tree: tree})
		check(t, err)
		scenario{status: task.Pass}.expect(t, got)
		// The whole suite on the base, on the change, and with the old tests. The rest is the changed file, or the new test.
		if runs, slow := visits.count("/runs"), visits.count("/slow"); runs < 14 || runs > 16 || slow != 3 {
			t.Fatalf("%d runs, %d of them with the untouched test; want 14 to 16, and 3", runs, slow)
		}
	}
}

func TestTheBaselineIsKeptUnlessTheEnvironmentBrokeIt(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		tests string
		// runs is what a second turn takes: an old failure has to be seen again.
		runs int
	}{
		"green":               {"", 0},
		"an ordinary failure": {testOld, 1},
		"a service is down":   {"    def test_store(self): raise ConnectionRefusedError()\n", 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, visits := counted(t, tc.tests)
			scenario{status: task.Pass}.expect(t, f.prove(files{"README.md": "Adds.\n"}, other))
			first := visits.count("/runs")
			scenario{status: task.Pass}.expect(t, f.prove(files{"README.md": "Adds.\n"}, other))
			if got := visits.count("/runs") - first - 1; got != tc.runs {
				t.Errorf("the second turn ran the base %d times, want %d", got, tc.runs)
			}
		})
	}
}

func TestCommandsGetTheChangedFiles(t *testing.T) {
	t.Parallel()
	// The other test would be taken for lost if only the baseline ran it.
	base := python.with(files{
		"Makefile":           "test:\n\tif echo \"$$AGENTFIX_CHANGED_FILES\" | grep -qx calc.py; then " + unittest + " -k test_calc; else " + unittest + "; fi\n",
		"tests/test_text.py": suite(testEmpty),
	})
	scenario{status: task.Pass, says: "3 tests passed."}.expect(t, newFixture(t, base).prove(honestFix, task.Claim{}))
}

func TestACancelledProofCanBeMadeAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t, python)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f.input.Emit = func(task.Event) { cancel() }
	prover, tree := f.start(), f.tree(honestFix)
	if _, err := prover.Prove(ctx, proof.Request{Tree: tree}); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want cancellation", err)
	}
	got, err := prover.Prove(t.Context(), proof.Request{Tree: tree})
	check(t, err)
	scenario{status: task.Pass}.expect(t, got)
}
