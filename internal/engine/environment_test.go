package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/scripted"
)

const (
	ciFile   = ".github/workflows/ci.yml"
	allTests = "for t in tests/*.sh; do sh $t || exit 1; done\n"
	// needsTool is a test script that works only once the program "tool" is installed.
	needsTool   = "set -e\ntool\n" + allTests
	installTool = "mkdir -p ~/.local/bin && ln -sf /bin/true ~/.local/bin/tool"
)

// unconfigured is the project without its configuration, and with a workflow if there are steps.
func unconfigured(t *testing.T, script string, steps ...string) *rig {
	t.Helper()
	files := map[string]string{".ai/config.yaml": "", "run_tests.sh": script}
	if len(steps) > 0 {
		files[ciFile] = "on: push\njobs:\n  test:\n    steps:\n    - run: " + strings.Join(steps, "\n    - run: ") + "\n"
	}
	return newRig(t, files)
}

func (r *rig) propose(calls ...string) {
	for _, call := range calls {
		r.model.Append(scripted.Script{Installer: []scripted.Step{scripted.Tool("environment", call)}})
	}
}

func (r *rig) cameFrom(result task.Result, part, want string) {
	r.Helper()
	if !slices.ContainsFunc(result.Environment.Parts, func(p task.EnvironmentPart) bool { return p.Name == part && p.From == want }) {
		r.Errorf("the %s did not come from %s: %+v", part, want, result.Environment)
	}
}

func TestWorkflowGivesTheEnvironment(t *testing.T) {
	r := unconfigured(t, needsTool, installTool, "exit-with-failure deploy", "sh run_tests.sh")
	result := r.run(task.Satisfied, addTest, fixBug, finish)
	r.cameFrom(result, "setup", ciFile)
	r.cameFrom(result, "tests", ciFile)
	r.neverCalled("installer")
}

func TestWorkflowThatDoesNotWorkGivesWayOnce(t *testing.T) {
	for name, c := range map[string]struct{ step, note string }{
		"its setup fails":           {"./absent && sh run_tests.sh", "Setup failed"},
		"its command runs no tests": {"bats tests || true", "does not run them"},
	} {
		t.Run(name, func(t *testing.T) {
			r := unconfigured(t, allTests, c.step)
			var trials int
			r.job.Observer = func(e task.Event) { trials += strings.Count(e.Text, "Trying ") }
			result := r.run(task.Satisfied, addTest, fixBug, finish)
			contains(t, fmt.Sprint(result.Notes), "could not use", c.note)
			if trials < 2 {
				t.Errorf("%d ways were tried", trials)
			}
			trials = 0
			if again := r.run(task.GaveUp, finishAs(task.GaveUp, "No.")); trials > 0 || !slices.Equal(again.Notes, result.Notes) {
				t.Errorf("the next turn tried %d ways, and noted %v", trials, again.Notes)
			}
		})
	}
}

func TestRegressionOutsideTheChosenJobIsSeen(t *testing.T) {
	const pyTest = "import unittest, calc\nclass T(unittest.TestCase):\n    def test_it(self): self.assertEqual(calc.%s, %d)\n"
	for name, c := range map[string]struct {
		files         map[string]string
		step          string
		test, breaker scripted.Step
	}{
		"by exit status": {
			map[string]string{"Makefile": "test: test-add test-mul\ntest-add:\n\t" + strings.ReplaceAll(allTests, "$", "$$") + "test-mul:\n\tgrep -q calculator README.md\n"},
			"make test-add", scripted.Together(addTest, fixBug), scripted.Write("README.md", "Gone.\n"),
		},
		"by each test": {
			map[string]string{
				"calc.py":   "add = lambda a, b: a - b\nmul = lambda a, b: a * b\n",
				"test_a.py": fmt.Sprintf(pyTest, "add(2, 0)", 2), "test_m.py": fmt.Sprintf(pyTest, "mul(2, 3)", 6),
			},
			"python3 -m unittest test_a", scripted.Write("test_a.py", fmt.Sprintf(pyTest, "add(2, 0)", 2)+"    def test_new(self): self.assertEqual(calc.add(2, 2), 4)\n"),
			scripted.Write("calc.py", "add = mul = lambda a, b: a + b\n"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.files[".ai/config.yaml"], c.files[ciFile] = "", "on: push\njobs: {test: {steps: [{run: "+c.step+"}]}}\n"
			r := newRig(t, c.files)
			r.job.Task.MaxIterations = 1
			if result := r.run(task.MaxIterationsReached, c.test, c.breaker, finish); result.TestsPassed {
				t.Errorf("the tests passed: %+v", result.Proof)
			}
		})
	}
}

func TestInstallerIsHeldToTheRepositorysOwnTests(t *testing.T) {
	r := unconfigured(t, needsTool)
	r.model.Append(scripted.Script{Installer: []scripted.Step{scripted.Bash("cat run_tests.sh")}})
	r.propose(
		`{"setup_command": "", "test_command": "true"}`,
		`{"test_command": "echo '<testsuite><testcase name=\"a\"/></testsuite>' > junit.xml"}`,
		`{"test_command": "true", "toolchains": {"python": "the newest"}}`,
		fmt.Sprintf(`{"setup_command": %q, "test_command": "sh run_tests.sh", "env": {"A": "b"}}`, installTool),
	)
	result := r.run(task.Satisfied, addTest, fixBug, finish)
	r.cameFrom(result, "setup", task.FromInstaller)
	r.saw("installer", "exit status 127", "`true` does as well when the repository's tests are broken", "junit.xml` does as well", "not a version")
	if all := r.model.Requests(); result.Usage.Calls != len(all) || strings.Contains(r.requests("installer")[4].Text(), "add subtracts") {
		t.Errorf("%d of %d calls were counted, or the installer saw the issue", result.Usage.Calls, len(all))
	}
	offered, err := config.ParsePolicy("offered", result.Environment.Config)
	if err != nil || offered.SetupCommand != installTool || offered.TestCommand != "sh run_tests.sh" || len(offered.Env) != 1 {
		t.Errorf("%v:\n%s", err, result.Environment.Config)
	}

	r.run(task.GaveUp, finishAs(task.GaveUp, "No."))
	if n := len(r.requests("installer")); n != 5 {
		t.Errorf("the next turn brought the installer's calls to %d", n)
	}
}

func TestTurnStopsBeforeTheCoderWhenNothingWorks(t *testing.T) {
	for want, calls := range map[string][]string{
		"It needs a licence.":              {`{"gave_up": "It needs a licence."}`},
		"None of the installer's 4 propos": slices.Repeat([]string{`{"test_command": "true"}`}, 5),
	} {
		t.Run(want, func(t *testing.T) {
			r := unconfigured(t, needsTool)
			r.propose(calls...)
			result := r.run(task.Failed)
			contains(t, result.Reason+result.Log, "exit status 127", "tool: command not found", want)
			r.neverCalled("coder")
			if result.Usage.Calls != min(len(calls), 4) {
				t.Errorf("%d calls were counted", result.Usage.Calls)
			}
		})
	}
}
