package testreport_test

import (
	"fmt"
	"maps"
	"os/exec"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/sandbox"
)

func TestGoTestsAfterACrashStillRun(t *testing.T) {
	t.Parallel()
	p := newGoProject(t, files{
		"go.mod": "module calc\ngo 1.22\n",
		"calc_test.go": `package calc
import ("os"; "testing")
func TestFails(t *testing.T) { t.Error("no") }
func TestWaits(t *testing.T) { t.Parallel() }
func TestPanics(t *testing.T) { panic("old") }
func TestTable(t *testing.T) {
	for _, name := range []string{"first", "a (b)", "last"} {
		t.Run(name, func(t *testing.T) { if name == "a (b)" { panic("case") } })
	}
}
func TestExits(t *testing.T) { os.Exit(2) }
func TestLast(t *testing.T) {}
`,
		"lost/lost_test.go": `package lost
import ("os"; "testing")
func TestMain(m *testing.M) { if _, err := os.Stat("ran"); err != nil { m.Run() }; os.Exit(1) }
func TestPanics(t *testing.T) { os.WriteFile("ran", nil, 0o600); panic("old") }
func TestLast(t *testing.T) {}
`,
	})
	const command = "go test -vet=off -failfast -timeout 5m . && echo went on"
	report := p.expect(outcomes{
		"calc.TestFails": failed, "calc.TestWaits": passed, "calc.TestPanics": failed, "calc.TestTable": failed, "calc.TestTable/first": passed,
		"calc.TestTable/a_(b)": failed, "calc.TestTable/last": passed, "calc.TestExits": failed, "calc.TestLast": passed,
	}, command)
	expectRest(t, report, "")
	expectDetails(t, report, "calc.TestPanics", "*_test.go", "calc_test.go:5")
	expectDetails(t, report, "calc.TestTable/a_(b)", "*_test.go", "calc_test.go:8")
	if !strings.HasSuffix(report.Log, "went on\n") {
		t.Errorf("the next step did not run:\n%s", report.Log)
	}

	p.expectChosen(outcomes{"calc.TestLast": passed}, "go test -vet=off ./...", report, "calc.TestLast")
	twice := p.expect(outcomes{"calc.TestLast": passed, "calc.TestLast #2": passed}, "for n in 1 2; do go test -vet=off -run Last .; done")
	if strings.Contains(twice.Log, "(cached)") {
		t.Errorf("a result came from the cache:\n%s", twice.Log)
	}
	expectRest(t, p.run("go test -vet=off ./lost"), "", "the rest of calc/lost")
}

func TestPythonTestsAfterACrashStillRun(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"test_it.py": `import ctypes, os, unittest
class It(unittest.TestCase):
    def test_a(self): pass
    def test_b(self): ctypes.string_at(0)
    def test_c(self): os._exit(0)
    def test_d(self):
        for n in range(3):
            with self.subTest(n=n): self.assertEqual(n, 1)
    def test_e(self): pass
`,
		"lost.py": "import os, unittest\nclass A(unittest.TestCase):\n    @classmethod\n    def setUpClass(cls): os._exit(1)\n    def test_it(self): pass\n",
		"many.py": "import os, unittest\nclass A(unittest.TestCase): pass\nfor n in range(30): setattr(A, 'test_%d' % n, lambda self: os._exit(1))\n",
	}, sandbox.Spec{Mounts: []sandbox.Mount{runners(t, "python")}, Env: []string{"PYTHONPATH=/opt/python"}})
	for command, id := range map[string]string{
		"python3 -m unittest -f": "test_it.It.test_", "python3 -m pytest -x": "test_it.py::It::test_",
	} {
		report := p.expect(outcomes{
			id + "a": passed, id + "b": failed, id + "c": failed, id + "d": failed, id + "d (n=0)": failed, id + "d (n=2)": failed, id + "e": passed,
		}, command)
		expectRest(t, report, "")
		expectDetails(t, report, id+"b", "test_it.py", "test_it.py:4")
		expectDetails(t, report, id+"d (n=2)", "test_it.py", "2 != 1")
		p.expectChosen(outcomes{id + "e": passed}, command, report, id+"e")
		p.expectChosen(outcomes{id + "d": failed, id + "d (n=0)": failed, id + "d (n=2)": failed}, command, report, id+"d (n=2)")
	}
	expectRest(t, p.run("python3 -m unittest lost"), wholeCommand, "the rest of unittest's tests")
	expectRest(t, p.run("python3 -m unittest many"), "", "the rest of unittest's tests")
	if report := p.run("python3 -m pytest -k nothing && echo went on"); report.OtherFailure != "" || report.Exit.Code != 5 || !strings.Contains(report.Log, "went on") {
		t.Errorf("with no tests to run, got %+v", report)
	}
}

func TestJavaScriptTestsAfterACrashStillRun(t *testing.T) {
	t.Parallel()
	const cases = `describe('sums', () => {
  it('twin', () => { throw new Error('old'); });
  it('exits', () => { process.exit(1); });
  it('twin', () => {});
  it('leaves', () => { process.exit(0); });
  it('is (last)', () => {});
});
`
	for runner, tc := range map[string]struct{ command, imports string }{
		"jest":      {command: "jest --bail"},
		"vitest":    {command: "vitest run --globals --bail 1"},
		"mocha":     {command: "mocha --bail"},
		"node:test": {command: "node --test", imports: "const { describe, it } = require('node:test'); "},
	} {
		t.Run(runner, func(t *testing.T) {
			t.Parallel()
			spec := toolchain(t, "node")
			spec.Mounts = append(spec.Mounts, runners(t, "node_modules"))
			p := newProject(t, files{
				"package.json": "{}", "test/a.test.js": tc.imports + cases, "test/b.test.js": tc.imports + "it('passes', () => {});\n",
			}, spec)
			const id, other = "test/a.test.js > sums > ", "test/b.test.js > passes"
			report := p.expect(outcomes{
				id + "twin": failed, id + "exits": failed, id + "twin #2": passed, id + "leaves": failed, id + "is (last)": passed, other: passed,
			}, tc.command+" && echo went on")
			expectRest(t, report, "")
			expectDetails(t, report, id+"twin", "test/a.test.js", "test/a.test.js:2")
			if !strings.HasSuffix(report.Log, "went on\n") {
				t.Errorf("the next step did not run:\n%s", report.Log)
			}
			p.expectChosen(outcomes{id + "twin": failed, id + "twin #2": passed, id + "is (last)": passed}, tc.command, report, id+"twin #2", id+"is (last)")
			if runner == "mocha" || runner == "node:test" {
				p.expect(outcomes{other: passed}, tc.command, "test/b.test.js")
			}
		})
	}
}

func TestAJavaScriptRunThatDiesNamesWhatItDidNotRun(t *testing.T) {
	t.Parallel()
	spec := toolchain(t, "node")
	spec.Mounts = append(spec.Mounts, runners(t, "node_modules"))
	p := newProject(t, files{
		"package.json":   "{}",
		"killed.test.js": "it('kills', () => { process.kill(process.pid, 'SIGKILL'); });\nit('later', () => {});\n",
		"caught.test.js": "it('hides an exit', () => { try { process.exit(1); } catch {} });\n",
		"stray.test.js":  "it('fails', () => { throw new Error('old'); });\nit('rejects', () => { Promise.reject(new Error('stray')); });\n",
		"sound.js":       "it('passes', () => {});\n",
		"unloadable.js":  "require('./missing');\n",
		"hook.js": "describe('a', () => { beforeEach(() => { if (!require('fs').existsSync('ran')) " +
			"{ require('fs').writeFileSync('ran', ''); throw new Error('once'); } });\nit('first', () => {}); it('second', () => {}); });\n",
		"early.js": "const { describe, it, before } = require('node:test');\nit('first', () => {});\n" +
			"describe('b', () => { before(() => process.exit(0)); it('later', () => {}); });\n",
	}, spec)
	expectRest(t, p.run("jest -i killed"), wholeCommand, "the tests of a Jest run that ended without a report")
	expectRest(t, p.run("jest -i caught"), wholeCommand)
	expectRest(t, p.run("vitest run --globals stray"), wholeCommand)
	expectRest(t, p.expect(outcomes{"unloadable.js": broken, "sound.js > passes": passed}, "mocha unloadable.js sound.js"), "")
	expectRest(t, p.expect(outcomes{
		"hook.js > a > first": failed, "hook.js > a > second": passed, `hook.js > a > "before each" hook for "first"`: broken,
	}, "mocha hook.js"), "")
	if report := p.run("node --test early.js"); fmt.Sprint(report.Unseen) != "[the rest of early.js]" {
		t.Errorf("got %+v", report)
	}
	for _, command := range []string{"mocha nothing", "jest nothing"} {
		if report := p.run(command); report.OtherFailure != "" || len(report.Unseen) > 0 || report.Exit.Code == 0 {
			t.Errorf("%s: got %+v", command, report)
		}
	}
}

func TestRustTestsAfterACrashStillRun(t *testing.T) {
	t.Parallel()
	sysroot, err := exec.Command("rustc", "--print", "sysroot").Output()
	if err != nil {
		unavailable(t, "rustc")
	}
	p := newProject(t, files{
		"Cargo.toml": "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[lib]\ndoctest = false\n",
		"src/lib.rs": "#[test] fn a() { assert_eq!(1, 2) }\n#[test] fn b() { std::process::abort() }\n#[test] fn b_too() {}\n" +
			"#[test] fn c() { std::process::exit(0) }\n#[test] fn last() {}\n",
	}, installedAt(strings.TrimSpace(string(sysroot))))
	const id, command = "calc (src/lib.rs) ", "cargo test --offline"
	report := p.expect(outcomes{id + "a": failed, id + "b": failed, id + "b_too": passed, id + "c": failed, id + "last": passed}, command)
	expectRest(t, report, "")
	expectDetails(t, report, id+"a", "", "src/lib.rs:1")
	p.expectChosen(outcomes{id + "last": passed}, command, report, id+"last")
}

func TestTestsThatShareATitleAreToldApart(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"twins.py": `import unittest
def case(fails):
    class Case(unittest.TestCase):
        def test_it(self): self.assertFalse(fails)
    return Case
First, Second = case(True), case(False)
`,
		"twins": `<testsuite name="s"><testcase name="a"><failure/></testcase><testcase name="a"/><testcase name="a #2"><skipped/></testcase></testsuite>`,
		"other": `<testsuite name="s"><testcase name="a"/></testsuite>`,
	}, sandbox.Spec{})
	const id = "twins.case.<locals>.Case.test_it"
	p.expect(outcomes{id: failed, id + " #2": passed}, "python3 -m unittest twins")
	p.expect(outcomes{id: failed, id + " #2": passed}, "python3 -m unittest twins.First; python3 -m unittest twins.Second")
	want := outcomes{"s.a": failed, "s.a #2": skipped, "s.a #3": passed}
	p.expect(want, "cp twins a.xml")
	maps.Copy(want, outcomes{"s.a #4": passed})
	p.expect(want, "cp other b.xml; cp twins a.xml")
}

func TestALongMessageKeepsWholeLinesAndItsPlace(t *testing.T) {
	t.Parallel()
	noise := strings.Repeat("a line of noise\n", 1000)
	p := newProject(t, files{
		"report": `<testsuite name="s"><testcase name="a"><failure message="one is not two">` + noise + "at sums.js:9\n" + noise + `</failure></testcase></testsuite>`,
	}, sandbox.Spec{})
	message := p.run("cp report a.xml").Tests[0].Message
	if got := strings.ReplaceAll(message+"\n", "a line of noise\n", ""); got != "one is not two\n[...]\nat sums.js:9\n[...]\n" || len(message) > 5000 {
		t.Errorf("got %d bytes, with %q beside the noise", len(message), got)
	}
}
