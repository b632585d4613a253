package testreport_test

import (
	"strings"
	"testing"

	"github.com/agentfix/agentfix/sandbox"
)

const unittestCases = `import subprocess, sys, unittest

class Sums(unittest.TestCase):
    def test_passes(self): pass
    def test_fails(self): self.assertEqual(1, 2)
    @unittest.skip("later")
    def test_skips(self): pass
    @unittest.expectedFailure
    def test_known(self): self.fail()
    def test_cases(self):
        for n in (1, 2):
            with self.subTest(n=n): self.assertEqual(n, 2)
    def test_starts_a_runner(self):
        inner = subprocess.run(["python3", "-m", "unittest", "inner"], capture_output=True, text=True)
        self.assertIn("FAILED (failures=1)", inner.stderr)
`

const failingCase = "import unittest\nclass Inner(unittest.TestCase):\n    def test_it(self): self.fail()\n"

func TestUnittest(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"tests/test_sums.py":   unittestCases,
		"tests/test_broken.py": "import missing\n",
		"tests/test_class.py": "import unittest\nclass NoStart(unittest.TestCase):\n" +
			"    @classmethod\n    def setUpClass(cls): raise OSError('no server')\n    def test_it(self): pass\n",
		"inner.py":  failingCase,
		"script.py": failingCase + "unittest.main()\n",
		"leaves.py": "import os, unittest\nclass Leaves(unittest.TestCase):\n    def test_it(self): os._exit(0)\n",
		"Makefile":  "test:\n\tPYTHONPATH=src python3 -m unittest discover -s tests\n",
	}, sandbox.Spec{})

	report := p.expect(outcomes{
		"test_sums.Sums.test_passes": passed, "test_sums.Sums.test_fails": failed, "test_sums.Sums.test_skips": skipped,
		"test_sums.Sums.test_known": skipped, "test_sums.Sums.test_cases": failed, "test_sums.Sums.test_starts_a_runner": passed,
		"test_sums.Sums.test_cases (n=1)": failed, "test_broken": broken, "setUpClass (test_class.NoStart)": broken,
	}, "make test")
	expectDetails(t, report, "test_sums.Sums.test_fails", "tests/test_sums.py", "1 != 2")
	expectDetails(t, report, "test_broken", "tests/test_broken.py", "No module named 'missing'")
	if report.Exit.Code != 1 || !strings.Contains(report.Log, "Ran 7 tests") {
		t.Errorf("exit status %d with the log\n%s", report.Exit.Code, report.Log)
	}

	p.expect(outcomes{"test_broken": broken, "setUpClass (test_class.NoStart)": broken}, "make test", "tests/test_class.py")
	p.expect(outcomes{"script.py::Inner::test_it": failed}, "/usr/bin/python3 script.py")
	p.expect(outcomes{"leaves.Leaves.test_it": failed}, "python3 -m unittest leaves")
}

func TestPytest(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"app/tests/test_sums.py": `import subprocess, sys, pytest

@pytest.mark.parametrize("n", [1, "a::b"])
def test_cases(n): assert n == 1
class TestGroup:
    def test_skips(self): pytest.skip("no database")
def test_needs(absent): pass
def test_starts_a_runner():
    assert subprocess.run([sys.executable, "-m", "pytest", "inner.py"]).returncode == 1
`,
		"app/tests/test_broken.py": "import missing\n",
		"app/tests/test_other.py":  "def test_passes(): pass\n",
		"app/inner.py":             failingCase,
	}, sandbox.Spec{Mounts: []sandbox.Mount{runners(t, "python")}, Env: []string{"PYTHONPATH=/opt/python"}})

	const sums = "app/tests/test_sums.py"
	want := outcomes{
		sums + "::test_cases[1]": passed, sums + "::test_cases[a::b]": failed, sums + "::TestGroup::test_skips": skipped,
		sums + "::test_needs": broken, sums + "::test_starts_a_runner": passed,
		"app/tests/test_broken.py": broken, "app/tests/test_other.py::test_passes": passed,
	}
	report := p.expect(want, "cd app && python3 -m pytest -x --junitxml=report.xml")
	expectDetails(t, report, sums+"::TestGroup::test_skips", sums, "no database")
	p.expect(want, "cd app && python3 -m pytest -n 2")
	p.expect(outcomes{"app/tests/test_broken.py": broken, "app/tests/test_other.py::test_passes": passed},
		"cd app && python3 -m pytest", "app/tests/test_other.py")
}

func TestPythonStillRunsItsOwnSitecustomize(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"lib/sitecustomize.py": "print('customised')\n"}, sandbox.Spec{})
	if report := p.run("PYTHONPATH=lib python3 -c pass"); report.Log != "customised\n" || report.PerTest {
		t.Errorf("got %+v", report)
	}
}
