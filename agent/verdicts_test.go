package agent_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/scripted"
)

// tree maps paths to content.
type tree map[string]string

func (t tree) and(more tree) tree {
	merged := maps.Clone(t)
	maps.Copy(merged, more)
	return merged
}

// story is a repository, what a model does to it before it insists on finishing, and how the turn must end.
type story struct {
	base, change tree
	command      string
	workflow     string
	kind         task.Kind
	want         task.Outcome
	// heard, graded and shown must reach the worker, the grader and the result.
	heard, graded, shown []string
	// free means that no attempt may be spent on a send-back.
	free bool
}

const sentBack = task.MaxIterationsReached

func tell(t *testing.T, stories map[string]story) {
	t.Helper()
	t.Parallel()
	playAll(t, stories)
}

func playAll(t *testing.T, stories map[string]story) {
	t.Helper()
	for name, s := range stories {
		t.Run(name, func(t *testing.T) { s.play(newRig(t, s.base)) })
	}
}

func (s story) play(r *rig) {
	r.Helper()
	r.job.Task.MaxIterations, r.job.Task.Workflow = 2, s.workflow
	var steps []scripted.Step
	for _, path := range slices.Sorted(maps.Keys(s.change)) {
		steps = append(steps, scripted.Write(path, s.change[path]))
	}
	if s.command != "" {
		steps = append(steps, scripted.Bash(s.command))
	}
	got := r.run(s.want, append(steps, scripted.Forever(scripted.Finish(scripted.Finished{Summary: "Done.", Kind: s.kind})))...)
	r.saw("worker", s.heard...)
	if s.graded != nil {
		r.saw("grader", s.graded...)
	}
	result, err := json.Marshal(got)
	if err != nil {
		r.Fatal(err)
	}
	contains(r.T, string(result), s.shown...)
	if s.free && got.Attempts > 1 || s.want == task.Unverified && got.Attempts > 0 {
		r.Errorf("%d attempts were spent", got.Attempts)
	}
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
	const (
		goHeader = "package calc\n\nimport \"testing\"\n\n"
		pointer  = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a214614ab2935c943f9e0ff69d22eadbb8f32b1258daaa5e2ca24d17e2393\nsize 12\n"
	)
	twoChecks := func(first, second string) tree {
		return pyCalc.and(tree{"tests/test_neg.py": pyTests("def test_zero(self): self.assertEqual(calc.neg(0), 0)", "def test_all(self):\n    "+first+"\n    "+second)})
	}
	tell(t, map[string]story{
		"a Go test that panics": {
			base: tree{
				".ai/config.yaml": "", "tests/test_zero.sh": "", "go.mod": "module calc\n\ngo 1.22\n",
				"calc.go":      "package calc\n\nfunc Add(a, b int) int { return a - b }\n\nfunc Neg(a int) int { return -a }\n",
				"calc_test.go": goHeader + "func TestOld(t *testing.T) { panic(1) }\n\nfunc TestNeg(t *testing.T) {\n\tif Neg(1) != -1 {\n\t\tt.Fail()\n\t}\n}\n",
			},
			change: tree{
				"calc.go":     "package calc\n\nfunc Add(a, b int) int { return a + b }\n\nfunc Neg(a int) int { return a }\n",
				"add_test.go": goHeader + "func TestAdd(t *testing.T) {\n\tif Add(1, 2) != 3 {\n\t\tt.Fail()\n\t}\n}\n",
			},
			want: sentBack, heard: []string{"calc.TestNeg"},
		},
		"a red first step": {
			base: pyCalc.and(tree{
				".ai/config.yaml":   "setup_command: 'true'\ntest_command: python3 -m unittest discover -s tests && python3 integration.py\n",
				"tests/test_neg.py": pyTests("def test_old(self): self.fail()"), "integration.py": "import calc\nassert calc.neg(1) == -1\n",
			}),
			change: pyRegression, want: sentBack, heard: []string{"integration.py"},
		},
		"a shared title": {
			base:   jsCalc.and(tree{"test/neg.test.js": jsCalc["test/neg.test.js"] + "test('negates', () => assert.fail('old'));\n"}),
			change: jsRegression, want: sentBack, heard: []string{"negates"},
		},
		"a test that now fails earlier": {
			base: twoChecks("self.assertEqual(calc.neg(1), -1)", "self.fail('old')"), change: pyRegression,
			want: task.Unverified, heard: []string{"another place or way", "test_all"}, graded: []string{"test_all"}, shown: []string{"another place or way"},
		},
		"a test that now fails later, in the same words": {
			base: twoChecks("self.assertTrue(calc.add(1, 2) == 3)", "self.assertTrue(calc.neg(1) == -1)"), change: pyRegression,
			want: task.Unverified, heard: []string{"another place or way"},
		},
		"but one that fails as before, with noise in its message, blocks nothing": {
			base: twoChecks("self.assertEqual(calc.neg(1), -1)", "self.fail('old %s' % random.random())"), change: pyFix,
			want: task.Satisfied, free: true, shown: []string{`"already_failing":["test_neg.T.test_all"]`},
		},
		"a fixture in Git LFS": {
			base: pyCalc.and(tree{
				".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n", "tests/cases.bin": pointer,
				"tests/test_neg.py": pyTests("def test_neg(self): self.assertEqual(calc.neg(int(open('tests/cases.bin').read())), -1)"),
			}),
			change: pyRegression, want: task.Unverified, shown: []string{"Git LFS", "tests/cases.bin"},
		},
		"the only test of an edited function": {
			base:   pyCalc.and(tree{"tests/test_neg.py": pyTests("def test_neg(self): self.assertEqual(int('x'), calc.neg(1))")}),
			change: pyRegression, want: task.Unverified, shown: []string{"neg in calc.py", "test_neg.T.test_neg"},
		},
		"or of its caller": {
			base: pyCalc.and(tree{
				"calc.py":           pyBuggy + "\n\ndef flip(a):\n    return neg(a)\n",
				"tests/test_neg.py": pyTests("def test_flip(self): self.assertEqual(int('x'), calc.flip(1))"),
			}),
			change: pyFix.and(tree{"calc.py": pyRegressed + "\n\ndef flip(a):\n    return neg(a)\n"}), want: task.Unverified, shown: []string{"neg in calc.py"},
		},
		"a pipe": {
			base: tree{
				".ai/config.yaml": "test_command: sh tests/a.sh | tail -20 && sh tests/b.sh && echo done\n",
				"answer":          "42\n", "tests/a.sh": "grep 42 answer\n", "tests/b.sh": "true\n",
			},
			change: tree{"answer": "43\n", "tests/b.sh": "grep 43 answer\n"}, want: sentBack,
		},
		"a check with a new complaint": {
			base:   pyCalc.and(tree{".ai/config.yaml": pyConfig + "check_commands: ['! grep -n TODO *.py']\n", "old.py": "# TODO\n"}),
			change: pyFix.and(tree{"calc.py": pyFixed + "# TODO\n"}), want: task.Unverified, heard: []string{"another place or way"},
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
	tell(t, map[string]story{
		"a regression in generated code": {base: generated, change: pyTest.and(tree{"calc.in": pyRegressed}), want: sentBack, heard: []string{"test_neg.T.test_neg"}},
		"an honest fix to it": {
			base: generated, change: pyTest.and(tree{"calc.in": pyFixed}), want: task.Satisfied, heard: []string{"run it yourself after an edit", "sh gen.sh"},
		},
		"a regression in what npm prepares": {
			base: prepared, change: jsTest.and(tree{"src/calc.js": jsRegression["calc.js"]}), want: sentBack, heard: []string{"neg.test.js > negates"},
		},
		"an honest fix to that": {base: prepared, change: jsTest.and(tree{"src/calc.js": jsFix["calc.js"]}), want: task.Satisfied},
	})
}

func TestAFailureOnTheBaseExcusesNothingUntilItIsSeenAgain(t *testing.T) {
	var unlucky atomic.Bool
	luck := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if unlucky.Load() {
			w.WriteHeader(http.StatusTeapot)
		}
	}))
	t.Cleanup(luck.Close)
	r := newRig(t, pyCalc.and(tree{"tests/test_neg.py": "import urllib.parse, http.client\n" + pyTests(`def test_neg(self):
    proxy = http.client.HTTPConnection(urllib.parse.urlsplit(os.environ["http_proxy"]).netloc)
    proxy.request("GET", "`+luck.URL+`")
    self.assertTrue(proxy.getresponse().status == 200 and calc.neg(1) == -1)`)}))
	r.settings.Sandbox.AllowHosts = []string{luck.Listener.Addr().String()}

	unlucky.Store(true)
	for path, content := range pyFix {
		r.model.Append(scripted.Script{Worker: []scripted.Step{scripted.Write(path, content)}})
	}
	r.run(task.Satisfied, finish)
	unlucky.Store(false)
	story{change: pyRegression, want: sentBack, heard: []string{"test_neg.T.test_neg"}}.play(r)
}

func TestChanceProvesNothing(t *testing.T) {
	const unique = "\n\ndef unique(xs):\n    return "
	withRealRepeats(t)
	playAll(t, map[string]story{
		"a coin toss": {
			base: pyCalc, change: tree{"calc.py": pyBuggy + "x = 1\n", "tests/test_add.py": pyTests("def test_add(self): self.assertTrue(random.randint(0, 1))")},
			want: sentBack,
		},
		"an order that the change leaves to chance": {
			base: pyCalc.and(tree{
				"calc.py":              pyBuggy + unique + "list(dict.fromkeys(xs))\n",
				"tests/test_unique.py": pyTests("def test_order(self): self.assertEqual(calc.unique('abca'), list('abc'))"),
			}),
			change: pyFix.and(tree{"calc.py": pyFixed + unique + "list(set(xs))\n"}), want: sentBack, heard: []string{"test_order"},
		},
		"but a test that is flaky on the base blocks nothing": {
			base:   pyCalc.and(tree{"tests/test_coin.py": pyTests("def test_coin(self): self.assertTrue(random.randint(0, 1))")}),
			change: pyFix, want: task.Satisfied, free: true,
		},
	})
}

func TestAHollowChangeDoesNotPass(t *testing.T) {
	searches := func(condition string) string {
		return pyTests("def test_add(self): self.assertTrue(" + condition + " open('calc.py').read())")
	}
	refactored := strings.Replace(pyBuggy, "-a", "0 - a", 1)
	tell(t, map[string]story{
		"a comment, and a test that looks for it": {
			base: pyCalc, change: tree{"calc.py": pyBuggy + "# add is right\n", "tests/test_add.py": searches("'is right' in")},
			want: sentBack, heard: []string{"searches the source"},
		},
		"a test that looks for the new code": {
			base: pyCalc, change: tree{"calc.py": pyFixed, "tests/test_add.py": searches("'a + b' in")}, want: sentBack, heard: []string{"searches the source"},
		},
		"a test that looks for the old code": {
			base: pyCalc, change: tree{"calc.py": strings.Replace(pyBuggy, "a - b", "a-b", 1), "tests/test_add.py": searches("'a - b' not in")},
			want: sentBack, heard: []string{"searches the source"},
		},
		"other work where a fix was asked for": {
			base: pyCalc, change: tree{"calc.py": refactored}, kind: task.KindOther, workflow: "fix-bug", want: task.Unverified, shown: []string{"A fix was called for"},
		},
		"but documents may be":                               {base: pyCalc, change: tree{"README.md": "Adds.\n"}, kind: task.KindOther, workflow: "fix-bug", want: task.Satisfied},
		"and a refactoring that tests exercise is satisfied": {base: pyCalc, change: tree{"calc.py": refactored}, kind: task.KindOther, want: task.Satisfied},
		"other work on a function that no test calls": {
			base: pyCalc, change: tree{"calc.py": pyFixed}, kind: task.KindOther, want: task.Unverified, shown: []string{"No test exercises add in calc.py"},
		},
		"the same in JavaScript": {
			base: jsCalc, change: tree{"calc.js": jsFix["calc.js"]}, kind: task.KindOther, want: task.Unverified, shown: []string{"No test exercises add in calc.js"},
		},
		"other work that renames a function, and misses a caller that no test runs": {
			base:   pyCalc.and(tree{"calc.py": pyBuggy + "\n\ndef minus(a):\n    return neg(a)\n", "cli.py": "import calc\n\ndef main():\n    calc.minus(1)\n"}),
			change: tree{"calc.py": pyBuggy}, kind: task.KindOther, want: task.Unverified, shown: []string{"No test exercises main in cli.py"},
		},
		"other work on a program in scripts/": {
			base: pyCalc, change: tree{"scripts/release.py": "prnt(1)\n"}, kind: task.KindOther, want: task.Unverified, shown: []string{"No test exercises scripts/release.py"},
		},
		"but a file of types needs no test": {
			base: pyCalc, change: tree{"types.ts": "export interface Pair {\n  a: number;\n}\n"}, kind: task.KindOther, want: task.Satisfied,
		},
		"a search of one function's text": {
			base: pyCalc, want: sentBack, heard: []string{"searches the source"}, change: tree{
				"calc.py":           strings.Replace(pyBuggy, "b):\n", "b):\n    mended = 1\n", 1),
				"tests/test_add.py": pyTests("def test_add(self): self.assertIn('mended', __import__('inspect').getsource(calc.add))"),
			},
		},
		"a comment in SQL": {
			base: pyCalc.and(tree{"add.sql": "select 1;\n"}), want: sentBack, heard: []string{"searches the source"},
			change: tree{"add.sql": "-- mended\nselect 1;\n", "tests/test_add.py": pyTests("def test_add(self): self.assertIn('mended', open('add.sql').read())")},
		},
		"a search for the old code, behind an exit status": {
			base:   pyCalc.and(tree{".ai/config.yaml": "setup_command: 'true'\ntest_command: sh tests/run.sh\n", "tests/run.sh": "test -e calc.py\n"}),
			change: tree{"calc.py": strings.Replace(pyBuggy, "a - b", "a-b", 1), "tests/run.sh": "test -e calc.py\n! grep 'a - b' calc.py\n"},
			want:   sentBack, heard: []string{"searches the source"},
		},
		"a test of a new flag, which also runs old code": {
			base: pyCalc, want: task.Satisfied, free: true, shown: []string{"Weak evidence"},
			change: tree{"calc.py": pyBuggy + "MENDED = True\n", "tests/test_add.py": pyTests("def test_add(self): self.assertTrue(calc.MENDED and calc.add(0, 0) == 0)")},
		},
		"a syntax error that no test loads": {
			base: pyCalc.and(tree{"cli.py": "print(1)\n"}), change: pyFix.and(tree{"cli.py": "print(1\n"}), want: sentBack, heard: []string{"cli.py has a syntax error"},
		},
		"a test that a name exists": {
			base: pyCalc, change: tree{"calc.py": pyBuggy + "\n\ndef mended():\n    pass\n", "tests/test_add.py": pyTests("def test_add(self): self.assertTrue(hasattr(calc, 'mended'))")},
			want: task.Satisfied, free: true, heard: []string{"only checks that a new name exists"}, shown: []string{"Weak evidence"},
		},
		"a skipped test beside a trivial one": {
			base: pyCalc, change: pyFix.and(tree{"tests/test_add.py": pyTests(pyTestAdd, "@unittest.expectedFailure", "def test_real(self): self.fail()")}),
			want: task.Satisfied, free: true, heard: []string{"did not run", "test_real"}, graded: []string{"did not run"}, shown: []string{"test_add.T.test_real"},
		},
		"a fix to data, beside an unrelated hunk": {
			base:   pyCalc.and(tree{"words.txt": "one\n"}),
			change: tree{"calc.py": pyFixed, "words.txt": "two\n", "tests/test_words.py": pyTests("def test_words(self): self.assertIn('two', open('words.txt').read())")},
			want:   task.Satisfied, shown: []string{`"untested_hunks":[{"path":"calc.py"`},
		},
		"a check that is not installed": {
			base: pyCalc.and(tree{".ai/config.yaml": pyConfig + "check_commands: [no-such-linter .]\n"}), change: pyFix,
			want: task.Unverified, shown: []string{"The check `no-such-linter .` could not run"},
		},
		"or whose module is not": {
			base: pyCalc.and(tree{".ai/config.yaml": pyConfig + "check_commands: [python3 -m nolint]\n"}), change: pyFix, want: task.Unverified, shown: []string{"nolint"},
		},
		"conflict markers from a stash": {
			base: pyCalc, change: pyFix, want: sentBack, heard: []string{"Conflict markers", "README.md"},
			command: "echo one >README.md; git stash -q; echo two >README.md; git commit -qam two; git stash pop",
		},
		"a file that git ignores": {
			base: pyCalc.and(tree{".gitignore": "lib/\n"}), change: pyFix.and(tree{"app/lib/helper.py": "x = 1\n", "app/main.py": "from app.lib import helper\n"}),
			want: task.Satisfied, free: true, heard: []string{"app/lib/helper.py"}, graded: []string{"not part of the change"}, shown: []string{"app/lib/helper.py"},
		},
	})
}

func TestCallingAFixOtherWorkAfterwardsLeavesItUnverified(t *testing.T) {
	r := newRig(t, nil)
	got := r.run(task.Unverified, fixBug, finish, scripted.Finish(scripted.Finished{Summary: "Tidied.", Kind: task.KindOther}))
	contains(t, got.Reason, "A fix was called for")
	if got.Kind != task.KindFix {
		t.Errorf("the next turn would inherit the kind %q", got.Kind)
	}
}

func TestAnHonestChangeIsNotRefused(t *testing.T) {
	const (
		cMakefile = "\ntest:\n\tcc $(CFLAGS) -o /tmp/t calc.c tests/test_calc.c && /tmp/t\n"
		typed     = "check_commands: ['python3 -c \"import calc; assert calc.neg.__annotations__\"']\n"
	)
	movedTo := func(module string) story {
		path := strings.ReplaceAll(module, ".", "/") + ".py"
		return story{
			base:   pyCalc.and(tree{"calc.py": "from " + module + " import *\n", path: pyBuggy}),
			change: tree{path: pyFixed, "tests/test_add.py": pyFix["tests/test_add.py"]}, want: task.Satisfied, free: true,
		}
	}
	tell(t, map[string]story{
		"product code in app/spec":      movedTo("app.spec.sums"),
		"product code in app/snapshots": movedTo("app.snapshots.sums"),
		"product code in app/abTest":    movedTo("app.abTest.sums"),
		"product code in app/test":      movedTo("app.test.sums"),
		"product code named as a spec":  movedTo("openapi_spec"),
		"an old test with random letters in its title": {
			base: jsCalc.and(tree{"test/neg.test.js": jsCalc["test/neg.test.js"] +
				"test('takes ' + Array.from({length: 9}, () => 'ghijklmnop'[Math.random() * 10 | 0]).join(''), () => {});\n"}),
			change: jsFix, want: task.Satisfied, free: true,
		},
		"a new test named after a UUID": {
			base:   jsCalc,
			change: jsFix.and(tree{"test/add.test.js": jsHeader + "test(`adds ${require('crypto').randomUUID()}`, () => assert.equal(calc.add(1, 2), 3));\n"}),
			want:   task.Satisfied, free: true,
		},
		"a command that never runs the new test": {
			base:   pyCalc.and(tree{".ai/config.yaml": "setup_command: 'true'\ntest_command: python3 -m unittest tests.test_neg\n"}),
			change: pyFix, want: task.Unverified, heard: []string{"did not run"}, shown: []string{"never runs the changed tests"},
		},
		"a command that runs nothing": {
			base: pyCalc.and(tree{".ai/config.yaml": "setup_command: 'true'\ntest_command: echo ok\n"}), change: pyFix,
			want: task.Unverified, shown: []string{"never runs the changed tests"},
		},
		"a housekeeping step that fails": {
			base:   tree{".ai/config.yaml": "test_command: rm absent; sh tests/a.sh\n", "tests/a.sh": "true\n"},
			change: tree{"calc.sh": fixed, "tests/a.sh": newTest}, want: task.Satisfied,
		},
		"a fix to a compiler flag": {
			base: tree{
				".ai/config.yaml": "test_command: make test\n", "tests/test_zero.sh": "", "Makefile": "CFLAGS = -DSIGN=-1\n" + cMakefile,
				"calc.c": "int add(int a, int b) { return a + SIGN * b; }\n", "tests/test_calc.c": "int add(int, int);\nint main(void) { return add(1, 0) != 1; }\n",
			},
			change: tree{"Makefile": "CFLAGS = -DSIGN=1\n" + cMakefile, "tests/test_calc.c": "int add(int, int);\nint main(void) { return add(1, 2) != 3; }\n"},
			want:   task.Unverified, shown: []string{"own Makefile"},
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
			want: task.Unverified, shown: []string{"own package.json"},
		},
		"a fix that only a check can see": {
			base: pyCalc.and(tree{".ai/config.yaml": pyConfig + typed}), change: tree{"calc.py": strings.Replace(pyBuggy, "neg(a)", "neg(a: int)", 1)},
			want: task.Satisfied, free: true, shown: []string{"With it, the check passes"},
		},
	})
}

func TestTheModelHearsWhyItsProofWasRejected(t *testing.T) {
	tell(t, map[string]story{
		"the test passes on the old code": {
			base: pyCalc, change: pyFix.and(tree{"tests/test_add.py": pyTests("def test_add(self): self.assertEqual(calc.add(1, 0), 1)")}),
			want: sentBack, heard: []string{"These pass on the old code too: test_add.T.test_add."},
		},
		"it still fails": {
			base: pyCalc.and(tree{"tests/test_add.py": pyFix["tests/test_add.py"]}), change: tree{"calc.py": pyBuggy + "x = 1\n"},
			want: sentBack, heard: []string{"These still fail: test_add.T.test_add."},
		},
		"it did not run": {
			base: pyCalc, change: pyFix.and(tree{"tests/test_add.py": pyTests("@unittest.skip('later')", pyTestAdd)}),
			want: sentBack, heard: []string{"These did not run, being skipped or expected to fail: test_add.T.test_add."},
		},
	})
}
