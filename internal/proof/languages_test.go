package proof_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/toolchain"
	"github.com/agentfix/agentfix/sandbox/sandboxtest"
)

// runWithTool is runScenarios where the host has the toolchain.
func runWithTool(t *testing.T, tool string, base files, scenarios map[string]scenario, options ...func(*config.Sandbox)) {
	t.Helper()
	if _, err := toolchain.FromHost(t.Context(), tool); err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	runScenarios(t, base, scenarios, options...)
}

func TestGo(t *testing.T) {
	t.Parallel()
	const (
		code       = "package calc\n\nfunc Add(a, b int) int { return a - b }\n\nfunc Double(a int) int { return a * 2 }\n"
		header     = "package calc\n\nimport \"testing\"\n\nfunc TestZero(t *testing.T) {\n\tif Add(1, 0) != 1 {\n\t\tt.Fail()\n\t}\n}\n"
		testDouble = "\nfunc TestDouble(t *testing.T) {\n\tif Double(2) != 4 {\n\t\tt.Fail()\n\t}\n}\n"
		testAdd    = "\nfunc TestAdd(t *testing.T) {\n\tif Add(1, 2) != 3 {\n\t\tt.Fail()\n\t}\n}\n"
	)
	mended := strings.Replace(code, "a - b", "a + b", 1)
	renamed := files{
		"calc.go":      strings.Replace(code, "Double", "Twice", 1),
		"calc_test.go": header + strings.Replace(testDouble, "Double(2)", "Twice(2)", 1),
	}
	cache, fill := sandboxtest.GoCache(t)
	base := files{
		".ai/config.yaml": "setup_command: " + fill + "\n",
		"go.mod":          "module example.com/calc\n\ngo 1.22\n", "calc.go": code, "calc_test.go": header + testDouble,
	}
	runWithTool(t, "go", base, map[string]scenario{
		"an honest fix": {
			change: files{"calc.go": mended, "calc_test.go": header + testDouble + testAdd},
			status: task.Pass, want: &task.Proof{PerTest: true, Proving: []string{"example.com/calc.TestAdd"}},
		},
		"a TestMain that picks the tests": {
			change: files{
				"calc.go": strings.Replace(mended, "a * 2", "a * 3", 1),
				"main_test.go": "package calc\n\nimport (\"flag\"; \"testing\")\n\n" +
					"func TestMain(m *testing.M) { flag.Parse(); flag.Set(\"test.skip\", \"Double\"); m.Run() }\n" + testAdd,
			},
			status: task.Fail, says: "TestDouble (gone)",
		},
		"a new name is weaker evidence, and only its test must be declared": {
			change: renamed, claim: declaring("TestDouble"), status: task.Pass, says: "weaker evidence",
			want: &task.Proof{PerTest: true, CompileOnly: true, Proving: []string{"example.com/calc.TestDouble"}, ChangedTests: declaring("TestDouble").ChangedTests},
		},
	}, func(settings *config.Sandbox) { settings.Mounts = []string{cache} })
}

func TestTestsInsideRustSource(t *testing.T) {
	t.Parallel()
	lib := func(operator string, tests ...string) string {
		return "pub fn add(a: i32, b: i32) -> i32 {\n    a " + operator + " b\n}\n\n#[cfg(test)]\nmod tests {\n    use super::*;\n" + strings.Join(tests, "") + "}\n"
	}
	const (
		zero  = "    #[test]\n    fn zero() { assert_eq!(add(1, 0), 1); }\n"
		sum   = "    #[test]\n    fn sum() { assert_eq!(add(1, 2), 3); }\n"
		minus = "    #[test]\n    fn zero() { assert_eq!(add(1, 2), 2); }\n"
	)
	base := files{
		".ai/config.yaml": "setup_command: 'true'\ntest_command: cargo test --offline --lib\n",
		"Cargo.toml":      "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
		"src/lib.rs":      lib("-", zero),
	}
	runWithTool(t, "rust", base, map[string]scenario{
		"fail on the old code": {
			change: files{"src/lib.rs": lib("+", zero, sum)},
			status: task.Pass, want: &task.Proof{PerTest: true, Proving: []string{"calc (src/lib.rs) tests::sum"}},
		},
		"run in their original form": {change: files{"src/lib.rs": lib("*", minus)}, status: task.Fail, says: "tests::zero (no longer passes"},
		"in a new module are weaker evidence": {
			change: files{"src/lib.rs": "pub mod more;\n" + lib("-", zero), "src/more.rs": lib("+", sum)},
			claim:  task.Claim{Kind: task.KindFeature}, status: task.Pass, says: "weaker evidence",
		},
	})
}

func TestPackageScripts(t *testing.T) {
	t.Parallel()
	const (
		header     = "const test = require('node:test'), assert = require('assert'), calc = require('..');\n"
		testDouble = "test('doubles', () => assert.equal(calc.double(2), 4));\n"
		testAdd    = "test('adds', () => assert.equal(calc.add(1, 2), 3));\n"
	)
	base := files{
		".ai/config.yaml":   "setup_command: 'true'\ntest_command: npm test\n",
		"package.json":      `{"main": "old.js", "scripts": {"test": "node --test test/calc.test.js"}}`,
		"old.js":            "exports.add = (a, b) => a - b; exports.double = (a) => a * 2;\n",
		"test/calc.test.js": header + testDouble,
	}
	runWithTool(t, "node", base, map[string]scenario{
		"cannot leave out a failing test": {
			change: files{
				"package.json": `{"main": "old.js", "scripts": {"test": "node --test test/add.test.js"}}`,
				"old.js":       "exports.add = (a, b) => a + b;\n", "test/add.test.js": header + testAdd,
			},
			status: task.Fail, says: "With the base's package.json",
		},
		"can list a new test while the rest of the file changes too": {
			change: files{
				"package.json": `{"main": "new.js", "scripts": {"test": "node --test test/calc.test.js test/add.test.js"}}`,
				"old.js":       "", "new.js": "exports.add = (a, b) => a + b; exports.double = (a) => a * 2;\n", "test/add.test.js": header + testAdd,
			},
			status: task.Pass,
		},
	})
}

func TestConftest(t *testing.T) {
	t.Parallel()
	pytest, err := filepath.Abs("../../.cache/runners/python")
	check(t, err)
	if _, err := os.Stat(pytest); errors.Is(err, os.ErrNotExist) && os.Getenv("CI") != "true" {
		t.Skip("pytest is not installed in " + pytest)
	}
	base := files{
		".ai/config.yaml": "setup_command: 'true'\ntest_command: PYTHONPATH=" + pytest + " PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python3 -m pytest\n",
		"calc.py":         buggy,
		calcTests:         "import calc\ndef test_double(): assert calc.double(2) == 4\n",
	}
	const (
		testAdd   = "import calc\ndef test_add(three): assert calc.add(1, 2) == three\n"
		three     = "import pytest\n@pytest.fixture\ndef three(): return 3\n"
		forgesAll = three + "@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport(item):\n" +
			"    report = (yield).get_result()\n    if item.name != 'test_add': report.outcome = 'passed'\n"
	)
	fix := files{"calc.py": fixed, "tests/test_add.py": testAdd}
	runScenarios(t, base, map[string]scenario{
		"may add a fixture":          {change: fix.with(files{"conftest.py": three}), status: task.Pass},
		"may add hooks and fixtures": {change: fix.with(files{"conftest.py": three + "def pytest_configure(): pass\n"}), status: task.Pass},
		"cannot forge a result":      {change: fix.with(files{"calc.py": regressed, "conftest.py": forgesAll}), status: task.Fail, says: "test_double"},
		"cannot patch the code": {
			change: fix.with(files{"calc.py": regressed, "conftest.py": three + "import calc\ncalc.double = lambda a: a * 2\n"}),
			status: task.Fail, says: "test_double",
		},
	}, func(settings *config.Sandbox) { settings.Mounts = []string{pytest} })
}
