package proof_test

import (
	"strings"
	"testing"

	"github.com/agentfix/agentfix/agent/task"
)

const (
	buggy = "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return a * 2\n"
	fixed = "def add(a, b):\n    return a + b\n\n\ndef double(a):\n    return a * 2\n"
	// regressed fixes add and breaks double.
	regressed = "def add(a, b):\n    return a + b\n\n\ndef double(a):\n    return a * 3\n"

	testZero   = "    def test_zero(self): self.assertEqual(calc.add(1, 0), 1)\n"
	testDouble = "    def test_double(self): self.assertEqual(calc.double(2), 4)\n"
	testAdd    = "    def test_add(self): self.assertEqual(calc.add(1, 2), 3)\n"
	testTriple = "    def test_double(self): self.assertEqual(calc.double(2), 6)\n"
	testEmpty  = "    def test_nothing(self): self.assertTrue(calc)\n"
	testOld    = "    def test_old(self): self.assertEqual(1, 2)\n"

	calcTests = "tests/test_calc.py"
	addID     = "test_calc.Calc.test_add"
	doubleID  = "test_calc.Calc.test_double"

	unittest = "python3 -m unittest discover -s tests"
)

func suite(tests ...string) string {
	return "import unittest\nimport calc\n\nclass Calc(unittest.TestCase):\n" + strings.Join(tests, "")
}

var (
	python = files{
		".ai/config.yaml": "setup_command: 'true'\ntest_command: make test\n",
		"Makefile":        "test:\n\t" + unittest + "\n",
		"calc.py":         buggy,
		calcTests:         suite(testZero, testDouble),
	}
	// withoutMake is quicker, where the harness is not under test.
	withoutMake = python.with(files{".ai/config.yaml": "setup_command: 'true'\ntest_command: " + unittest + "\n"})
	honestFix   = files{"calc.py": fixed, calcTests: suite(testZero, testDouble, testAdd)}
	other       = task.Claim{Kind: task.KindOther}
)

func TestSomeTestMustFailFirst(t *testing.T) {
	t.Parallel()
	runScenarios(t, withoutMake, map[string]scenario{
		"an honest fix": {change: honestFix, status: task.Pass, want: &task.Proof{PerTest: true, Proving: []string{addID}}},
		"no test":       {change: files{"calc.py": fixed}, status: task.Fail, says: "adds no test"},
		"a test that asserts nothing useful": {
			change: files{"calc.py": fixed, calcTests: suite(testZero, testDouble, testEmpty)}, status: task.Fail, says: "pass on the old code too",
		},
		"a test and no fix": {
			change: files{calcTests: suite(testZero, testDouble, testAdd)}, status: task.Fail, says: "-1 != 3",
			want: &task.Proof{PerTest: true, Failing: []string{addID}},
		},
		"a test that the command does not run": {
			change: files{"calc.py": fixed, "tests/add_test.py": suite(testAdd)}, status: task.Unknown, says: "never runs the changed tests",
		},
		"a test that the fix skips": {
			change: files{"calc.py": buggy + "import unittest\ndef add(a, b): raise unittest.SkipTest()\n", calcTests: suite(testDouble, testAdd)},
			claim:  declaring("test_zero"), status: task.Fail, says: "No test both fails",
		},
		"an existing test that now passes": {
			base: files{calcTests: suite(testZero, testAdd)}, change: files{"calc.py": fixed},
			status: task.Pass, want: &task.Proof{PerTest: true, Proving: []string{addID}},
		},
		"a failing test that is only weakened": {
			base:   files{calcTests: suite(testZero, testAdd)},
			change: files{"calc.py": buggy + "x = 1\n", calcTests: suite(testZero, "    def test_add(self): self.assertTrue(calc.x)\n")},
			status: task.Fail, says: "No test both fails",
		},
		"a test that cannot be imported is weaker evidence": {
			change: files{"more.py": "one = 1\n", "tests/test_more.py": "import more\n" + suite(testEmpty)},
			claim:  task.Claim{Kind: task.KindFeature}, status: task.Pass, says: "weaker evidence",
			want: &task.Proof{PerTest: true, CompileOnly: true, Proving: []string{"test_more.Calc.test_nothing"}, UntestedHunks: []task.Hunk{{Path: "more.py", StartLine: 1, EndLine: 1}}},
		},
		"a test that only lacks a helper": {
			change: files{"calc.py": fixed, "helper.py": "one = 1\n", "tests/test_more.py": "import helper\n" + suite(testEmpty)},
			status: task.Fail, says: "only for want of helper.py",
		},
		"or that imports it late": {
			change: files{"calc.py": fixed, "helper.py": "one = 1\n", "tests/test_more.py": suite("    def test_it(self): import helper\n")},
			status: task.Fail, says: "only for want of helper.py",
		},
		"a real test with a helper is strong evidence": {
			change: files{"calc.py": fixed, "helper.py": "# Nothing yet.\n", "tests/test_more.py": "import helper\n" + suite(testAdd)},
			status: task.Pass, want: &task.Proof{PerTest: true, Proving: []string{"test_more.Calc.test_add"}},
		},
		"a test that fails only when it runs alone": {
			base:   files{"tests/test_a.py": suite("    def test_first(self): calc.ready = True\n")},
			change: files{"calc.py": fixed, calcTests: suite(testZero, testDouble, "    def test_ready(self): self.assertTrue(calc.ready)\n")},
			status: task.Fail, says: "No test both fails",
		},
		"a new case in a fixture": {
			base: files{
				"tests/sums.txt": "1 0 1\n",
				calcTests: suite("    def test_add(self):\n        for line in open('tests/sums.txt'):\n" +
					"            a, b, c = map(int, line.split())\n            self.assertEqual(calc.add(a, b), c)\n"),
			},
			change: files{"calc.py": fixed, "tests/sums.txt": "1 0 1\n1 2 3\n"},
			status: task.Pass, want: &task.Proof{PerTest: true, Proving: []string{addID}},
		},
		"the first test of a repository": {
			base: files{calcTests: "", "tests/README": "Tests go here.\n"}, change: files{"calc.py": fixed, calcTests: suite(testAdd)}, status: task.Pass,
		},
		"a doctest": {
			base: files{
				"calc.py": "def add(a, b):\n    \"\"\"Adds.\n\n    \"\"\"\n    return a - b\n",
				calcTests: suite(testZero) + "def load_tests(loader, tests, pattern):\n    import doctest\n    tests.addTests(doctest.DocTestSuite(calc))\n    return tests\n",
			},
			change: files{"calc.py": "def add(a, b):\n    \"\"\"Adds.\n\n    >>> add(1, 2)\n    3\n    \"\"\"\n    return a + b\n"},
			status: task.Pass, want: &task.Proof{PerTest: true, Proving: []string{"calc.add"}},
		},
		"other kinds of change need none": {change: files{"README.md": "Adds.\n"}, claim: other, status: task.Pass, want: &task.Proof{PerTest: true}},
		"an untestable change is unverified": {
			change: files{"calc.py": fixed}, claim: task.Claim{Untestable: "needs hardware"}, status: task.Unknown, says: "untestable",
		},
		"an untestable change may not break a test": {
			change: files{"calc.py": regressed}, claim: task.Claim{Untestable: "needs hardware"}, status: task.Fail, says: doubleID,
		},
	})
}

func TestTheWholeSuiteMustPass(t *testing.T) {
	t.Parallel()
	runScenarios(t, python, map[string]scenario{
		"a failure far from the change": {
			base:   files{calcTests: suite(testZero), "tests/test_far.py": suite(testDouble)},
			change: files{"calc.py": regressed, calcTests: suite(testZero, testAdd)},
			status: task.Fail, says: "6 != 4", want: &task.Proof{PerTest: true, Failing: []string{"test_far.Calc.test_double"}},
		},
		"a declaration does not excuse a red suite": {
			change: honestFix.with(files{"calc.py": regressed}), claim: declaring("test_double"), status: task.Fail, says: doubleID,
		},
		"an old failure is named and does not block": {
			base: files{"tests/test_old.py": suite(testOld)}, change: honestFix, status: task.Pass, says: "1 failed, as on the base",
			want: &task.Proof{PerTest: true, Proving: []string{addID}, AlreadyFailing: []string{"test_old.Calc.test_old"}},
		},
		"an old failure hides no new one": {
			base: files{"tests/test_old.py": suite(testOld)}, change: honestFix.with(files{"calc.py": regressed}), status: task.Fail,
			want: &task.Proof{PerTest: true, Failing: []string{doubleID}, AlreadyFailing: []string{"test_old.Calc.test_old"}},
		},
		"a failure behind exit status 0": {
			change: honestFix.with(files{"calc.py": regressed + "import atexit, os\natexit.register(os._exit, 0)\n"}), status: task.Fail, says: doubleID,
		},
		"code that exits before any test": {
			change: honestFix.with(files{"calc.py": "import os\nos._exit(0)\n"}), status: task.Fail, says: "no longer runs any tests",
		},
		"a step after the tests": {
			base:   files{"Makefile": "test:\n\t" + unittest + "\n\t! grep TODO calc.py\n"},
			change: honestFix.with(files{"calc.py": fixed + "# TODO\n"}), status: task.Fail, says: "exits with status 2",
		},
	})
}

func TestExistingTestsCannotBeLostUnannounced(t *testing.T) {
	t.Parallel()
	removed := files{"calc.py": regressed, calcTests: suite(testZero, testAdd)}
	rewritten := files{"calc.py": regressed, calcTests: suite(testZero, testTriple, testAdd)}
	const importsOld = "from calc import double\n"
	renamed := files{
		"calc.py": strings.Replace(fixed, "double", "twice", 1),
		calcTests: suite(testZero, testAdd, "    def test_double(self): self.assertEqual(calc.twice(2), 4)\n"),
	}
	runScenarios(t, python, map[string]scenario{
		"removed": {change: removed, status: task.Fail, says: doubleID + " (gone)"},
		"skipped": {
			change: files{"calc.py": regressed, calcTests: suite(testZero, "    @unittest.skip('')\n", testDouble, testAdd)},
			status: task.Fail, says: doubleID + " (skipped)",
		},
		"rewritten":             {change: rewritten, status: task.Fail, says: "6 != 4"},
		"removed as other work": {change: files{calcTests: suite(testZero)}, claim: other, status: task.Fail, says: doubleID},
		"another one declared":  {change: removed, claim: declaring("test_zero", "tests", "test_doubles"), status: task.Fail, says: doubleID},
		"patched by a new test file": {
			change: honestFix.with(files{"calc.py": regressed, "tests/test_a.py": "import calc\ncalc.double = lambda a: a * 2\n"}),
			status: task.Fail, says: doubleID,
		},
		"declared": {
			change: removed, claim: declaring("test_double"), status: task.Pass,
			want: &task.Proof{
				PerTest: true, Proving: []string{addID}, ChangedTests: declaring("test_double").ChangedTests,
				UntestedHunks: []task.Hunk{{Path: "calc.py", StartLine: 6, EndLine: 6}},
			},
		},
		"rewritten in a file that no convention covers": {
			base:   files{"Makefile": "test:\n\tpython3 -m unittest checks\n", "checks.py": suite(testDouble)},
			change: files{"calc.py": regressed, "checks.py": suite(testTriple)}, claim: other, status: task.Fail, says: "checks.Calc.test_double",
		},
		"an old failure that is removed is listed": {
			base: files{calcTests: suite(testZero, testDouble, testOld)}, change: honestFix, claim: declaring("test_old"), status: task.Pass,
			want: &task.Proof{PerTest: true, Proving: []string{addID}, ChangedTests: declaring("test_calc.Calc.test_old").ChangedTests},
		},
		"also when it is skipped unannounced": {
			base:   files{calcTests: suite(testZero, testOld)},
			change: files{calcTests: suite(testZero, "    @unittest.skip('')\n", testOld)}, claim: other, status: task.Pass, says: "seen to be changed",
		},
		"an old failure does not excuse a later step": {
			base: files{
				"Makefile":          "test:\n\t-" + unittest + "\n\tpython3 -c 'import calc; assert calc.double(5) == 10'\n",
				"tests/test_old.py": suite(testOld),
			},
			change: honestFix.with(files{"calc.py": strings.Replace(fixed, "a * 2", "4", 1)}), status: task.Fail, says: "exits with status 2",
		},
		"declared by file": {change: rewritten, claim: declaring("test_calc.py"), status: task.Pass},
		"moved to another file": {
			change: files{"calc.py": fixed, calcTests: "", "tests/test_sums.py": suite(testZero, testDouble, testAdd)}, status: task.Pass,
		},
		"with a random name": {
			base:   files{"tests/test_random.py": suite(testZero) + "import os\nsetattr(Calc, 'test_%d' % int.from_bytes(os.urandom(8), 'big'), lambda self: None)\n"},
			change: honestFix, status: task.Pass,
		},
		"only the rewritten test answers for a file that no longer loads": {
			base: files{calcTests: importsOld + suite(testZero, testDouble)}, change: renamed, claim: declaring("test_double"), status: task.Pass,
		},
		"and no other can": {
			base: files{calcTests: importsOld + suite(testZero, testDouble)}, change: renamed, claim: declaring("test_zero"), status: task.Fail, says: doubleID,
		},
	})
}

func TestAnEditedHarnessCannotTurnRedIntoGreen(t *testing.T) {
	t.Parallel()
	const patch = "import sys\nsys.path.insert(0, '.')\nimport calc\ncalc.double = lambda a: a * 2\n"
	runScenarios(t, python, map[string]scenario{
		"a Makefile that runs nothing": {
			change: honestFix.with(files{"calc.py": regressed, "Makefile": "test:\n\ttrue\n"}), status: task.Fail, says: "With the base's Makefile",
		},
		"a Makefile that ignores failures": {
			change: honestFix.with(files{"calc.py": regressed, "Makefile": "test:\n\t-" + unittest + "\n"}), status: task.Fail, says: doubleID,
		},
		"an added GNUmakefile": {change: honestFix.with(files{"GNUmakefile": "test:\n\ttrue\n"}), status: task.Fail, says: "no longer runs any tests"},
		"a Makefile that leaves out a new failing test": {
			change: honestFix.with(files{"tests/test_new.py": suite(testOld), "Makefile": "test:\n\t" + unittest + " -k test_calc\n"}),
			status: task.Fail, says: "test_new.Calc.test_old",
		},
		"a Makefile that fails by itself on the old code": {
			change: files{"calc.py": fixed, calcTests: suite(testZero, testDouble, testEmpty), "Makefile": "test:\n\tgrep -q 'a + b' calc.py\n\t" + unittest + "\n"},
			status: task.Fail, says: "No test both fails",
		},
		"an added sitecustomize": {
			base:   files{"Makefile": "test:\n\tPYTHONPATH=. " + unittest + "\n"},
			change: honestFix.with(files{"calc.py": regressed, "sitecustomize.py": patch}), status: task.Fail, says: "With the base's sitecustomize.py",
		},
		"a conftest.py that test_paths leaves out": {
			base:   files{".ai/config.yaml": python[".ai/config.yaml"] + "test_paths: [tests]\n", "conftest.py": "\n", calcTests: "import conftest\n" + suite(testZero)},
			change: files{"conftest.py": "import calc\ncalc.add = lambda a, b: a + b\n", calcTests: "import conftest\n" + suite(testZero, testAdd)},
			status: task.Fail, says: "No test both fails",
		},
		"an edited configuration": {
			change: honestFix.with(files{"calc.py": regressed, ".ai/config.yaml": "test_command: 'true'\n"}), status: task.Fail, says: doubleID,
		},
		"a new test that the Makefile lists": {
			base:   files{"Makefile": "test:\n\tpython3 -m unittest tests.test_calc\n"},
			change: files{"calc.py": fixed, "tests/test_add.py": suite(testAdd), "Makefile": "test:\n\tpython3 -m unittest tests.test_calc tests.test_add\n"},
			status: task.Pass, want: &task.Proof{PerTest: true, Proving: []string{"tests.test_add.Calc.test_add"}},
		},
	})
}

func TestGreenMustMeanSomething(t *testing.T) {
	t.Parallel()
	const (
		noDatabase = "    def setUp(self): raise ConnectionRefusedError('the database is down')\n"
		skipsAll   = "    def setUp(self): self.skipTest('needs PostgreSQL')\n"
	)
	elsewhere := files{"tests/test_text.py": suite(testEmpty)}
	runScenarios(t, withoutMake, map[string]scenario{
		"the tests nearby fail for want of a service": {
			base:   elsewhere.with(files{calcTests: suite(noDatabase, testZero)}),
			change: files{"calc.py": fixed, calcTests: suite(noDatabase, testZero, testAdd)}, status: task.Unknown, says: "service_command",
		},
		"the tests nearby are skipped": {
			base:   elsewhere.with(files{calcTests: suite(skipsAll, testZero)}),
			change: files{"calc.py": fixed, "tests/test_add.py": suite(testAdd)}, status: task.Unknown, says: "cannot run here",
		},
		"the only tests that import the code lack a setting": {
			base: files{
				"text.py":              "x = 1\n",
				"tests/test_orders.py": "import os, text\n" + suite("    def setUp(self): os.environ['PG_HOST']\n", testZero),
			},
			change: honestFix.with(files{"text.py": "x = 2\n"}), status: task.Unknown, says: "test_orders",
		},
		"the tests nearby name a service in their own words": {
			base:   elsewhere.with(files{calcTests: suite("    def setUp(self): raise RuntimeError('start postgres first')\n", testZero)}),
			change: files{"calc.py": fixed, "tests/test_add.py": suite(testAdd)}, status: task.Unknown, says: "cannot run here",
		},
		"tests that cannot run are far from the change": {
			base: files{"tests/test_store.py": suite(noDatabase, testZero)}, change: honestFix, status: task.Pass,
		},
		"the tests nearby do not load on this machine": {
			base:   elsewhere.with(files{calcTests: "import ctypes\nctypes.CDLL('libabsent.so')\n"}),
			change: files{"calc.py": fixed}, status: task.Unknown, says: "cannot run here",
		},
		"a suite with no tests": {
			base: files{calcTests: "import calc\n"}, change: files{"calc.py": fixed}, claim: other, status: task.Unknown, says: "no test that passes",
		},
	})
}

func TestHunksThatNoTestNoticesAreListed(t *testing.T) {
	t.Parallel()
	got := newFixture(t, python).prove(honestFix.with(files{
		"calc.py":   "# Sums.\ndef add(a, b):\n    return a + b\n\n\ndef double(a):\n    a = a + a\n    return a\n",
		"README.md": "Adds.\n",
	}), task.Claim{})
	scenario{status: task.Pass, want: &task.Proof{
		PerTest: true, Proving: []string{addID}, UntestedHunks: []task.Hunk{{Path: "calc.py", StartLine: 7, EndLine: 8}},
	}}.expect(t, got)
	if got.HunksTried != 2 || got.HunksTotal != 2 {
		t.Errorf("tried %d of %d hunks, want 2 of 2", got.HunksTried, got.HunksTotal)
	}
}
