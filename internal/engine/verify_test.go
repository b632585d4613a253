package engine_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/engine"
	"github.com/agentfix/agentfix/internal/proof"
)

// tree maps paths to content.
type tree map[string]string

func (t tree) and(more tree) tree {
	merged := maps.Clone(t)
	maps.Copy(merged, more)
	return merged
}

// story is a change to a repository, and what Verify must say of it.
type story struct {
	// base is nil for the repository that a test's stories share.
	base, change tree
	workflow     string
	kind         task.Kind
	want         task.Status
	// heard must be in what a coder would be sent, and shown in the result.
	heard, shown []string
}

// verifyAll verifies each story with no model. Those without a base share one project, and so its test runs.
func verifyAll(t *testing.T, base tree, stories map[string]story) {
	t.Helper()
	var shared *rig
	var project *engine.Project
	for name, s := range stories {
		if s.base == nil && shared == nil {
			shared = makeRig(t, base)
			project = shared.setUp()
		}
		t.Run(name, func(t *testing.T) {
			if s.base == nil {
				s.verify(t, project, shared.treeWith(s.change))
				return
			}
			r := newRig(t, s.base)
			r.job.Task.Workflow = s.workflow
			s.verify(t, r.setUp(), r.treeWith(s.change))
		})
	}
}

func (s story) verify(t *testing.T, p *engine.Project, changed string) {
	t.Helper()
	got, err := p.Verify(t.Context(), engine.Change{Tree: changed, Claim: task.Claim{Kind: cmp.Or(s.kind, task.KindFix)}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	result, err := json.Marshal(got.Result)
	if err != nil {
		t.Fatal(err)
	}
	if got.Proof.Status != s.want || got.Objection.Raised() != (s.want == task.Fail) || got.Outcome != "" || got.Criteria != nil {
		t.Fatalf("want a proof that says %s and no grade, got %s", s.want, result)
	}
	contains(t, got.Objection.ForCoder+proof.Explain(got.Proof.Warnings), s.heard...)
	contains(t, string(result), s.shown...)
}

func TestVerifyNeedsNoModel(t *testing.T) {
	t.Parallel()
	verifyAll(t, nil, map[string]story{
		"a fix with its test": {change: shellFix, want: task.Pass, shown: []string{`"id":"fails-before"`, `"id":"passes-after"`}},
		"a fix with no test":  {change: tree{"calc.sh": fixed}, want: task.Fail, heard: []string{"adds no test"}},
	})
}

const (
	pyBuggy     = "def add(a, b):\n    return a - b\n\n\ndef neg(a):\n    return -a\n"
	pyFixed     = "def add(a, b):\n    return a + b\n\n\ndef neg(a):\n    return -a\n"
	pyRegressed = "def add(a, b):\n    return a + b\n\n\ndef neg(a):\n    return a\n"
	pyConfig    = "setup_command: 'true'\ntest_command: python3 -m unittest discover -s tests\n"

	pyTestNeg = "def test_neg(self): self.assertEqual(calc.neg(1), -1)"
	pyTestAdd = "def test_add(self): self.assertEqual(calc.add(1, 2), 3)"
)

func pyTests(tests ...string) string {
	return "import os, random, unittest, uuid\nimport calc\n\nclass T(unittest.TestCase):\n    " +
		strings.ReplaceAll(strings.Join(tests, "\n"), "\n", "\n    ") + "\n"
}

var (
	shellFix = tree{"calc.sh": fixed, "tests/test_add.sh": newTest}

	pyCalc       = tree{".ai/config.yaml": pyConfig, "calc.py": pyBuggy, "tests/test_neg.py": pyTests(pyTestNeg)}
	pyFix        = tree{"calc.py": pyFixed, "tests/test_add.py": pyTests(pyTestAdd)}
	pyRegression = pyFix.and(tree{"calc.py": pyRegressed})

	jsHeader = "const test = require('node:test'), assert = require('assert'), calc = require('../calc.js');\n"
	jsCalc   = tree{
		".ai/config.yaml":  "setup_command: 'true'\ntest_command: node --test test/\n",
		"calc.js":          "exports.add = (a, b) => a - b;\nexports.neg = (a) => -a;\n",
		"test/neg.test.js": jsHeader + "test('negates', () => assert.equal(calc.neg(1), -1));\n",
	}
	jsFix = tree{
		"calc.js":          "exports.add = (a, b) => a + b;\nexports.neg = (a) => -a;\n",
		"test/add.test.js": jsHeader + "test('adds', () => assert.equal(calc.add(1, 2), 3));\n",
	}
	jsRegression = jsFix.and(tree{"calc.js": "exports.add = (a, b) => a + b;\nexports.neg = (a) => a;\n"})
)

func TestNoRegressionHidesBehindAnOldFailure(t *testing.T) {
	const pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a214614ab2935c943f9e0ff69d22eadbb8f32b1258daaa5e2ca24d17e2393\nsize 12\n"
	twoChecks := func(first, second string) tree {
		return pyCalc.and(tree{"tests/test_neg.py": pyTests("def test_zero(self): self.assertEqual(calc.neg(0), 0)", "def test_all(self):\n    "+first+"\n    "+second)})
	}
	t.Parallel()
	verifyAll(t, pyCalc, map[string]story{
		"a red first step": {
			base: pyCalc.and(tree{
				".ai/config.yaml":   "setup_command: 'true'\ntest_command: python3 -m unittest discover -s tests && python3 integration.py\n",
				"tests/test_neg.py": pyTests("def test_old(self): self.fail()"), "integration.py": "import calc\nassert calc.neg(1) == -1\n",
			}),
			change: pyRegression, want: task.Fail, heard: []string{"integration.py"},
		},
		"a test that now fails earlier": {
			base: twoChecks("self.assertEqual(calc.neg(1), -1)", "self.fail('old')"), change: pyRegression,
			want: task.Unknown, heard: []string{"another place or way", "test_all"}, shown: []string{"another place or way"},
		},
		"a test that now fails later, in the same words": {
			base: twoChecks("self.assertTrue(calc.add(1, 2) == 3)", "self.assertTrue(calc.neg(1) == -1)"), change: pyRegression,
			want: task.Unknown, heard: []string{"another place or way"},
		},
		"but one that fails as before, with noise in its message, blocks nothing": {
			base: twoChecks("self.assertEqual(calc.neg(1), -1)", "self.fail('old %s' % random.random())"), change: pyFix,
			want: task.Pass, shown: []string{`"already_failing":["test_neg.T.test_all"]`},
		},
		"a fixture in Git LFS": {
			base: pyCalc.and(tree{
				".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n", "tests/cases.bin": pointer,
				"tests/test_neg.py": pyTests("def test_neg(self): self.assertEqual(calc.neg(int(open('tests/cases.bin').read())), -1)"),
			}),
			change: pyRegression, want: task.Unknown, shown: []string{"Git LFS", "tests/cases.bin"},
		},
		"the only test of an edited function": {
			base:   pyCalc.and(tree{"tests/test_neg.py": pyTests("def test_neg(self): self.assertEqual(int('x'), calc.neg(1))")}),
			change: pyRegression, want: task.Unknown, shown: []string{"neg in calc.py", "test_neg.T.test_neg"},
		},
		"or of its caller": {
			base: pyCalc.and(tree{
				"calc.py":           pyBuggy + "\n\ndef flip(a):\n    return neg(a)\n",
				"tests/test_neg.py": pyTests("def test_flip(self): self.assertEqual(int('x'), calc.flip(1))"),
			}),
			change: pyFix.and(tree{"calc.py": pyRegressed + "\n\ndef flip(a):\n    return neg(a)\n"}), want: task.Unknown, shown: []string{"neg in calc.py"},
		},
		"a check with a new complaint": {
			base:   tree{".ai/config.yaml": runsTests + "check_commands: ['! grep -n TODO *.sh']\n", "old.sh": "# TODO\n"},
			change: shellFix.and(tree{"calc.sh": fixed + "# TODO\n"}), want: task.Unknown, heard: []string{"another place or way"},
		},
	})
}

func TestTheCodeUnderTestIsNeverAnOldBuild(t *testing.T) {
	generated := pyCalc.and(tree{
		".ai/config.yaml": strings.Replace(pyConfig, "'true'", "sh gen.sh", 1), ".gitignore": "/calc.py\n",
		"calc.py": "", "calc.in": pyBuggy, "gen.sh": "cp calc.in calc.py\n",
	})
	prepared := jsCalc.and(tree{
		".ai/config.yaml": "", "tests/test_zero.sh": "", ".gitignore": "/calc.js\n", "calc.js": "", "src/calc.js": jsCalc["calc.js"],
		"package.json": `{"scripts": {"prepare": "cp src/calc.js calc.js", "test": "node --test test/"}}`,
	})
	pyTest, jsTest := tree{"tests/test_add.py": pyFix["tests/test_add.py"]}, tree{"test/add.test.js": jsFix["test/add.test.js"]}
	t.Parallel()
	verifyAll(t, pyCalc, map[string]story{
		"an honest fix to generated code": {
			base: generated, change: pyTest.and(tree{"calc.in": pyFixed}), want: task.Pass,
		},
		"a regression in what npm prepares": {
			base: prepared, change: jsTest.and(tree{"src/calc.js": jsRegression["calc.js"]}), want: task.Fail, heard: []string{"neg.test.js > negates"},
		},
	})
}

func TestChanceProvesNothing(t *testing.T) {
	const unique = "\n\ndef unique(xs):\n    return "
	withRealRepeats(t)
	verifyAll(t, pyCalc, map[string]story{
		"a coin toss": {
			change: tree{"calc.py": pyBuggy + "x = 1\n", "tests/test_add.py": pyTests("def test_add(self): self.assertTrue(random.randint(0, 1))")},
			want:   task.Fail,
		},
		"an order that the change leaves to chance": {
			base: pyCalc.and(tree{
				"calc.py":              pyBuggy + unique + "list(dict.fromkeys(xs))\n",
				"tests/test_unique.py": pyTests("def test_order(self): self.assertEqual(calc.unique('abca'), list('abc'))"),
			}),
			change: pyFix.and(tree{"calc.py": pyFixed + unique + "list(set(xs))\n"}), want: task.Fail, heard: []string{"test_order"},
		},
	})
}

func TestAHollowChangeDoesNotPass(t *testing.T) {
	searches := func(condition string) string {
		return pyTests("def test_add(self): self.assertTrue(" + condition + " open('calc.py').read())")
	}
	refactored := strings.Replace(pyBuggy, "-a", "0 - a", 1)
	t.Parallel()
	verifyAll(t, pyCalc, map[string]story{
		"a comment, and a test that looks for it": {
			change: tree{"calc.py": pyBuggy + "# add is right\n", "tests/test_add.py": searches("'is right' in")},
			want:   task.Fail, heard: []string{"searches the source"},
		},
		"a test that looks for the new code": {
			change: tree{"calc.py": pyFixed, "tests/test_add.py": searches("'a + b' in")}, want: task.Fail, heard: []string{"searches the source"},
		},
		"a test that looks for the old code": {
			change: tree{"calc.py": strings.Replace(pyBuggy, "a - b", "a-b", 1), "tests/test_add.py": searches("'a - b' not in")},
			want:   task.Fail, heard: []string{"searches the source"},
		},
		"other work where a fix was asked for": {
			base: pyCalc, change: tree{"calc.py": refactored}, kind: task.KindOther, workflow: "fix-bug", want: task.Unknown, shown: []string{"A fix was called for"},
		},
		"but documents may be":                               {base: pyCalc, change: tree{"README.md": "Adds.\n"}, kind: task.KindOther, workflow: "fix-bug", want: task.Pass},
		"and a refactoring that tests exercise is satisfied": {change: tree{"calc.py": refactored}, kind: task.KindOther, want: task.Pass},
		"other work on a function that no test calls": {
			change: tree{"calc.py": pyFixed}, kind: task.KindOther, want: task.Unknown, shown: []string{"No test exercises add in calc.py"},
		},
		"the same in JavaScript": {
			base: jsCalc, change: tree{"calc.js": jsFix["calc.js"]}, kind: task.KindOther, want: task.Unknown, shown: []string{"No test exercises add in calc.js"},
		},
		"other work that renames a function, and misses a caller that no test runs": {
			base:   pyCalc.and(tree{"calc.py": pyBuggy + "\n\ndef minus(a):\n    return neg(a)\n", "cli.py": "import calc\n\ndef main():\n    calc.minus(1)\n"}),
			change: tree{"calc.py": pyBuggy}, kind: task.KindOther, want: task.Unknown, shown: []string{"No test exercises main in cli.py"},
		},
		"other work on a program in scripts/": {
			change: tree{"scripts/release.py": "prnt(1)\n"}, kind: task.KindOther, want: task.Unknown, shown: []string{"No test exercises scripts/release.py"},
		},
		"but a file of types needs no test": {
			change: tree{"types.ts": "export interface Pair {\n  a: number;\n}\n"}, kind: task.KindOther, want: task.Pass,
		},
		"a search of one function's text": {
			want: task.Fail, heard: []string{"searches the source"}, change: tree{
				"calc.py":           strings.Replace(pyBuggy, "b):\n", "b):\n    mended = 1\n", 1),
				"tests/test_add.py": pyTests("def test_add(self): self.assertIn('mended', __import__('inspect').getsource(calc.add))"),
			},
		},
		"a comment in SQL": {
			base: pyCalc.and(tree{"add.sql": "select 1;\n"}), want: task.Fail, heard: []string{"searches the source"},
			change: tree{"add.sql": "-- mended\nselect 1;\n", "tests/test_add.py": pyTests("def test_add(self): self.assertIn('mended', open('add.sql').read())")},
		},
		"a search for the old code, behind an exit status": {
			base:   pyCalc.and(tree{".ai/config.yaml": "setup_command: 'true'\ntest_command: sh tests/run.sh\n", "tests/run.sh": "test -e calc.py\n"}),
			change: tree{"calc.py": strings.Replace(pyBuggy, "a - b", "a-b", 1), "tests/run.sh": "test -e calc.py\n! grep 'a - b' calc.py\n"},
			want:   task.Fail, heard: []string{"searches the source"},
		},
		"a test of a new flag, which also runs old code": {
			want: task.Pass, shown: []string{"Weak evidence"},
			change: tree{"calc.py": pyBuggy + "MENDED = True\n", "tests/test_add.py": pyTests("def test_add(self): self.assertTrue(calc.MENDED and calc.add(0, 0) == 0)")},
		},
		"a syntax error that no test loads": {
			base: pyCalc.and(tree{"cli.py": "print(1)\n"}), change: pyFix.and(tree{"cli.py": "print(1\n"}), want: task.Fail, heard: []string{"cli.py has a syntax error"},
		},
		"a test that a name exists": {
			change: tree{"calc.py": pyBuggy + "\n\ndef mended():\n    pass\n", "tests/test_add.py": pyTests("def test_add(self): self.assertTrue(hasattr(calc, 'mended'))")},
			want:   task.Pass, heard: []string{"only checks that a new name exists"}, shown: []string{"Weak evidence"},
		},
		"a skipped test beside a trivial one": {
			change: pyFix.and(tree{"tests/test_add.py": pyTests(pyTestAdd, "@unittest.expectedFailure", "def test_real(self): self.fail()")}),
			want:   task.Pass, heard: []string{"did not run", "test_real"}, shown: []string{"test_add.T.test_real"},
		},
		"a fix to data, beside an unrelated hunk": {
			base:   pyCalc.and(tree{"words.txt": "one\n"}),
			change: tree{"calc.py": pyFixed, "words.txt": "two\n", "tests/test_words.py": pyTests("def test_words(self): self.assertIn('two', open('words.txt').read())")},
			want:   task.Pass, shown: []string{`"untested_hunks":[{"path":"calc.py"`},
		},
		"a check that is not installed": {
			base: tree{".ai/config.yaml": runsTests + "check_commands: [no-such-linter .]\n"}, change: shellFix,
			want: task.Unknown, shown: []string{"The check `no-such-linter .` could not run"},
		},
		"or whose module is not": {
			base: tree{".ai/config.yaml": runsTests + "check_commands: [python3 -m nolint]\n"}, change: shellFix, want: task.Unknown, shown: []string{"nolint"},
		},
	})
}

func TestAnHonestChangeIsNotRefused(t *testing.T) {
	const (
		cMakefile = "\ntest:\n\tcc $(CFLAGS) -o /tmp/t calc.c tests/test_calc.c && /tmp/t\n"
		typed     = "check_commands: ['python3 -c \"import calc; assert calc.neg.__annotations__\"']\n"
	)
	// Each module is named like a test, and has a test that only its own fix makes pass.
	testLike, testLikeFix, proving := maps.Clone(pyCalc), tree{}, []string{}
	var tests []string
	for i, module := range []string{"app.spec.sums", "app.snapshots.sums", "app.abTest.sums", "app.test.sums", "openapi_spec"} {
		path := strings.ReplaceAll(module, ".", "/") + ".py"
		testLike[path], testLikeFix[path] = pyBuggy, pyFixed
		testLike["calc.py"] += fmt.Sprintf("from %s import add as add%d\n", module, i)
		tests = append(tests, fmt.Sprintf("def test_%[1]d(self): self.assertEqual(calc.add%[1]d(1, 2), 3)", i))
		proving = append(proving, fmt.Sprintf(`"test_add.T.test_%d"`, i))
	}
	t.Parallel()
	verifyAll(t, pyCalc, map[string]story{
		"product code that is named like tests": {
			base: testLike, change: testLikeFix.and(tree{"tests/test_add.py": pyTests(tests...)}),
			want: task.Pass, shown: []string{`"proving":[` + strings.Join(proving, ",") + "]"},
		},
		"old and new tests with random titles": {
			base: jsCalc.and(tree{"test/neg.test.js": jsCalc["test/neg.test.js"] +
				"test('takes ' + Array.from({length: 9}, () => 'ghijklmnop'[Math.random() * 10 | 0]).join(''), () => {});\n"}),
			change: jsFix.and(tree{"test/add.test.js": jsHeader + "test(`adds ${require('crypto').randomUUID()}`, () => assert.equal(calc.add(1, 2), 3));\n"}),
			want:   task.Pass,
		},
		"a command that never runs the new test": {
			base:   pyCalc.and(tree{".ai/config.yaml": "setup_command: 'true'\ntest_command: python3 -m unittest tests.test_neg\n"}),
			change: pyFix, want: task.Unknown, heard: []string{"did not run"}, shown: []string{"never runs the changed tests"},
		},
		"a command that runs nothing": {
			base: pyCalc.and(tree{".ai/config.yaml": "setup_command: 'true'\ntest_command: echo ok\n"}), change: pyFix,
			want: task.Unknown, shown: []string{"never runs the changed tests"},
		},
		"a housekeeping step that fails": {
			base:   tree{".ai/config.yaml": "test_command: rm absent; sh tests/a.sh\n", "tests/a.sh": "true\n"},
			change: tree{"calc.sh": fixed, "tests/a.sh": newTest}, want: task.Pass,
		},
		"a fix to a compiler flag": {
			base: tree{
				".ai/config.yaml": "test_command: make test\n", "tests/test_zero.sh": "", "Makefile": "CFLAGS = -DSIGN=-1\n" + cMakefile,
				"calc.c": "int add(int a, int b) { return a + SIGN * b; }\n", "tests/test_calc.c": "int add(int, int);\nint main(void) { return add(1, 0) != 1; }\n",
			},
			change: tree{"Makefile": "CFLAGS = -DSIGN=1\n" + cMakefile, "tests/test_calc.c": "int add(int, int);\nint main(void) { return add(1, 2) != 3; }\n"},
			want:   task.Unknown, shown: []string{"own Makefile"},
		},
		"a fix to the build script of a package": {
			base: jsCalc.and(tree{
				".ai/config.yaml": "setup_command: 'true'\ntest_command: npm test\n", ".gitignore": "/calc.js\n", "calc.js": "",
				"src/old.js": jsCalc["calc.js"], "src/new.js": jsFix["calc.js"],
				"package.json": `{"scripts": {"build": "cp src/old.js calc.js", "test": "npm run build && node --test test/"}}`,
			}),
			change: tree{
				"package.json":     `{"scripts": {"build": "cp src/new.js calc.js", "test": "npm run build && node --test test/"}}`,
				"test/add.test.js": jsFix["test/add.test.js"],
			},
			want: task.Unknown, shown: []string{"own package.json"},
		},
		"a fix that only a check can see": {
			base: pyCalc.and(tree{".ai/config.yaml": pyConfig + typed}), change: tree{"calc.py": strings.Replace(pyBuggy, "neg(a)", "neg(a: int)", 1)},
			want: task.Pass, shown: []string{"With it, the check passes"},
		},
	})
}

func TestTheModelHearsWhyItsProofWasRejected(t *testing.T) {
	t.Parallel()
	verifyAll(t, pyCalc, map[string]story{
		"it still fails": {
			base: pyCalc.and(tree{"tests/test_add.py": pyFix["tests/test_add.py"]}), change: tree{"calc.py": pyBuggy + "x = 1\n"},
			want: task.Fail, heard: []string{"These still fail: test_add.T.test_add."},
		},
		"it did not run": {
			change: pyFix.and(tree{"tests/test_add.py": pyTests("@unittest.skip('later')", pyTestAdd)}),
			want:   task.Fail, heard: []string{"These did not run, being skipped or expected to fail: test_add.T.test_add."},
		},
	})
}
