package ecosystem

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
)

type files map[string]string

const (
	unittestFile  = "import unittest\n\nclass Sums(unittest.TestCase):\n    def test_add(self):\n        self.assertEqual(1 + 1, 2)\n"
	pytestFile    = "def test_add():\n    assert 1 + 1 == 2\n"
	nodeTestFile  = "require('node:test')('adds', () => {})\n"
	jestPackage   = `{"name": "app", "scripts": {"test": "jest"}, "devDependencies": {"jest": "^29"}}`
	pytestCommand = "python3 -m pytest --continue-on-collection-errors --maxfail=0"
	hasPytest     = `{ hash -r; python3 -c 'import pytest' 2>/dev/null; }`
	goTest        = "go test -count=1 ./..."
)

func detect(t testing.TB, content files, policy config.Policy) Plan {
	t.Helper()
	plan, err := Detect(content.fs(), policy)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func (f files) fs() fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range f {
		fsys[name] = &fstest.MapFile{Data: []byte(text), Mode: 0o644}
		if strings.HasPrefix(text, "#!") {
			fsys[name].Mode = 0o755
		}
	}
	return fsys
}

var detections = []struct {
	name   string
	files  files
	policy config.Policy
	test   string
	// setup holds parts of the setup script. None means that there is no script.
	setup    []string
	notSetup []string
	tools    []string
}{
	{name: "nothing to go by", files: files{"README.md": "", "calc.py": ""}},
	{name: "go without dependencies", files: files{"go.mod": "module calc\n"}, test: goTest, tools: []string{"go"}},
	{
		name: "go with dependencies", files: files{"go.mod": "module calc\nrequire example.com/x v1.0.0\n"},
		test: goTest, setup: []string{"go mod download"}, tools: []string{"go"},
	},
	{
		name: "vendored go", files: files{"go.mod": "module calc\nrequire example.com/x v1.0.0\n", "vendor/modules.txt": "", "vendor/x/go.mod": "", "vendor/x/x.go": ""},
		test: goTest, tools: []string{"go"},
	},
	{
		name: "go module left out of the workspace", files: files{"go.work": "go 1.22\nuse ./examples\n", "b/go.mod": "module b\n", "b/b.go": ""},
		test: "cd ./b && GOWORK=off " + goTest, tools: []string{"go"},
	},
	{
		name: "go beside a formatter, a website and a stray script test",
		files: files{
			"go.mod": "module calc\n", "package.json": `{"devDependencies": {"prettier": "3"}}`,
			"website/package.json": jestPackage, "scripts/test_release.py": pytestFile, "Makefile": "test:\n\tdocker run x\n",
		},
		test: goTest, tools: []string{"go"},
	},
	{
		name: "npm with a lockfile", files: files{"package.json": jestPackage, "package-lock.json": "{}"},
		test: "npm test", setup: []string{"npm ci"}, tools: []string{"node"},
	},
	{
		name: "npm without a lockfile writes none", files: files{"package.json": jestPackage},
		test: "npm test", setup: []string{"npm install --no-package-lock"}, tools: []string{"node"},
	},
	{name: "npm without packages", files: files{"package.json": `{"scripts": {"test": "node --test"}}`}, test: "npm test", tools: []string{"node"}},
	{
		name:  "npm's placeholder script",
		files: files{"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`}, tools: []string{"node"},
	},
	{name: "node:test without a manifest", files: files{"calc.test.js": nodeTestFile}, test: "node --test", tools: []string{"node"}},
	{
		name: "pnpm of the lockfile's age", files: files{"package.json": jestPackage, "pnpm-lock.yaml": "lockfileVersion: '6.0'\n"},
		test: "pnpm test", setup: []string{"pnpm@8", "pnpm install --frozen-lockfile"}, tools: []string{"node"},
	},
	{
		name: "classic yarn", files: files{"package.json": jestPackage, "yarn.lock": "# yarn lockfile v1\n"},
		test: "yarn test", setup: []string{"yarn@1", "--pure-lockfile"}, tools: []string{"node"},
	},
	{
		name:  "pinned modern yarn",
		files: files{"package.json": `{"packageManager": "yarn@4.5.1+sha512.ab", "scripts": {"test": "jest"}, "dependencies": {"a": "1"}}`},
		test:  "yarn test", setup: []string{"@yarnpkg/cli-dist@4.5.1;"}, tools: []string{"node"},
	},
	{
		name: "python tests that are plain scripts", files: files{"tests/test_calc.py": "import calc\nassert calc.add(1, 0) == 1\n"}, tools: []string{"python"},
		test: `for file in ./tests/{test,tests,test_*,*_test}.py; do [ ! -f "$file" ] || PYTHONPATH=.:$PYTHONPATH python3 "$file" || exit; done`,
	},
	{name: "test target in an included file", files: files{"Makefile": "include rules\n", "rules": "test:\n\ttrue\n"}, test: "make -k test", tools: []string{"make"}},
	{name: "plain unittest", files: files{"test_calc.py": unittestFile}, test: "python3 -m unittest discover -v", tools: []string{"python"}},
	{
		name: "unittest in a directory that is no package", files: files{"tests/test_calc.py": unittestFile},
		test: "python3 -m unittest discover -v -s ./tests", tools: []string{"python"},
	},
	{
		name: "unittest spread over directories", files: files{"a/test_a.py": unittestFile, "b/test_b.py": unittestFile},
		test: pytestCommand, setup: []string{"import pytest"}, tools: []string{"python"},
	},
	{
		name:  "a package that needs only pytest",
		files: files{"pyproject.toml": "[project]\nname = 'calc'\n[project.optional-dependencies]\ntest = ['pytest>=7']\n", "tests/test_calc.py": pytestFile},
		test:  pytestCommand, setup: []string{"if ! " + hasPytest}, notSetup: []string{" -e ."}, tools: []string{"python"},
	},
	{
		name: "extras for tests and no others",
		files: files{
			"pyproject.toml":     "[project]\nname = 'calc'\n[project.optional-dependencies]\ndocs = ['sphinx']\ndev = ['ruff']\ntests = ['hypothesis']\n",
			"tests/test_calc.py": pytestFile,
		},
		test: pytestCommand, setup: []string{"-e '.[tests]'"}, tools: []string{"python"},
	},
	{
		name: "dependency groups that include each other",
		files: files{
			"pyproject.toml":     "[project]\nname = 'calc'\n[dependency-groups]\ntest = ['freezegun>1', {include-group = 'cov'}]\ncov = ['coverage', {include-group = 'test'}]\nlint = ['ruff']\n",
			"tests/test_calc.py": pytestFile,
		},
		test: pytestCommand, setup: []string{"-- 'freezegun>1' coverage\n", "-e ."}, notSetup: []string{"ruff"}, tools: []string{"python"},
	},
	{
		name: "requirements files",
		files: files{
			"requirements.txt": "six\n", "requirements/tests.txt": "mock\n", "requirements/tests-min.txt": "mock==1\n", "requirements/docs.txt": "sphinx\n",
			"test_calc.py": unittestFile,
		},
		test: "python3 -m unittest discover -v", setup: []string{"-r ./requirements.txt", "-r ./requirements/tests.txt"},
		notSetup: []string{"docs", "tests-min", "pytest", " -e ."}, tools: []string{"python"},
	},
	{
		name: "setup.py with tox",
		files: files{
			"setup.py": "setup(name='calc')", "tests/test_calc.py": pytestFile,
			"tox.ini": "[tox]\nenvlist = py\n\n[testenv]\nusedevelop = true\ndeps =\n    pytest-cov\n    py27: mock\ncommands = pytest\n",
		},
		test: pytestCommand, setup: []string{"-- pytest-cov\n", "-e ."}, tools: []string{"python"},
	},
	{
		name: "uv", files: files{"pyproject.toml": "[project]\nname = 'calc'\ndependencies = ['six']\n", "uv.lock": "", "test_calc.py": pytestFile},
		test: pytestCommand, setup: []string{"command -v uv", "uv sync"}, tools: []string{"python"},
	},
	{
		name: "poetry", files: files{"pyproject.toml": "[tool.poetry]\nname = 'calc'\n[tool.poetry.dependencies]\nsix = '*'\n", "test_calc.py": pytestFile},
		test: pytestCommand, setup: []string{"command -v poetry", "poetry install"}, tools: []string{"python"},
	},
	{
		name: "cargo workspace", files: files{"Cargo.toml": "[workspace]\n", "crates/a/Cargo.toml": "", "fuzz/Cargo.toml": ""},
		test: "cargo test --workspace --no-fail-fast", setup: []string{"cargo fetch"}, tools: []string{"rust"},
	},
	{
		name: "cargo with python bindings that have no tests", files: files{"Cargo.toml": "", "pyproject.toml": "[project]\nname = 'calc'\n"},
		test: "cargo test --workspace --no-fail-fast", setup: []string{"cargo fetch"}, notSetup: []string{"pytest"}, tools: []string{"rust"},
	},
	{
		name: "maven with modules", files: files{"pom.xml": "", "core/pom.xml": "", "build.gradle": ""},
		test: "mvn -B -ntp --fail-at-end test", setup: []string{"test-compile"}, tools: []string{"java", "maven"},
	},
	{
		name: "maven's wrapper without its executable bit", files: files{"pom.xml": "", "mvnw": "", ".mvn/wrapper/maven-wrapper.properties": ""},
		test: "bash ./mvnw -B -ntp --fail-at-end test", setup: []string{"bash ./mvnw"}, tools: []string{"java"},
	},
	{
		name: "gradle's wrapper", files: files{"build.gradle.kts": "", "gradlew": "#!/bin/sh", "gradle/wrapper/gradle-wrapper.jar": ""},
		test: "./gradlew --no-daemon --console=plain --no-build-cache --continue cleanTest test", setup: []string{"./gradlew"}, tools: []string{"java"},
	},
	{
		name: "versions that manifests ask for",
		files: files{
			"a/pyproject.toml": "[project]\nname = 'a'\nrequires-python = '>=3.12'\n", "a/test_a.py": unittestFile,
			"b/package.json": `{"scripts": {"test": "node --test"}, "engines": {"node": ">=22.1"}}`,
			"c/pom.xml":      "<maven.compiler.release>21</maven.compiler.release>", "d/Cargo.toml": "", "d/rust-toolchain.toml": "[toolchain]\nchannel = 'nightly'\n",
		},
		policy: config.Policy{TestCommand: "./all"}, test: "./all", setup: []string{"cargo fetch"},
		tools: []string{"java@21", "maven", "node@22", "python@3.12", "rust@nightly"},
	},
	{
		name: "poetry and setup.py without dependencies",
		files: files{
			"pyproject.toml": "[tool.poetry]\nname = 'calc'\n[tool.poetry.dependencies]\npython = '^3.9'\n",
			"setup.py":       "setup(install_requires=[], package_dir={'': 'src'})", "src/calc.py": "", "test_calc.py": unittestFile,
		},
		test: "python3 -m unittest discover -v", tools: []string{"python@3.9"},
	},
	{name: "makefile", files: files{"Makefile": "all test: calc\n\t./calc\n"}, test: "make -k test", tools: []string{"make"}},
	{name: "makefile with a variable called test", files: files{"Makefile": "test := 1\nunit-test:\n\ttrue\n"}},
	{
		name: "makefile whose target is also a directory", files: files{"Makefile": "test:\n\tsh test/a.sh\n", "test/a.sh": ""},
		test: "make -k -B test", tools: []string{"make"},
	},
	{
		name: "makefile over undeclared python tests", files: files{"Makefile": "test:\n\tpytest -q\n", "test_calc.py": unittestFile},
		test: "make -k test", setup: []string{"import pytest"}, tools: []string{"make", "python"},
	},
	{name: "test script", files: files{"test.sh": "#!/bin/sh\n"}, test: "./test.sh"},
	{
		name: "configured test command keeps detected setup", files: files{"package.json": jestPackage}, policy: config.Policy{TestCommand: "npm run unit"},
		test: "npm run unit", setup: []string{"npm install"}, tools: []string{"node"},
	},
	{
		name: "configured command names its toolchain", policy: config.Policy{TestCommand: "cd x && RUST_LOG=1 cargo test"},
		test: "cd x && RUST_LOG=1 cargo test", tools: []string{"rust"},
	},
	{
		name: "configured command without pytest downloads none", files: files{"test_calc.py": pytestFile}, policy: config.Policy{TestCommand: "python3 test_calc.py"},
		test: "python3 test_calc.py", tools: []string{"python"},
	},
	{
		name: "configured setup replaces detected setup", files: files{"package.json": jestPackage}, policy: config.Policy{SetupCommand: "./bootstrap"},
		test: "npm test", setup: []string{"./bootstrap"}, notSetup: []string{"npm"}, tools: []string{"node"},
	},
}

func TestDetectsCommandsAndTools(t *testing.T) {
	for _, tt := range detections {
		t.Run(tt.name, func(t *testing.T) {
			plan := detect(t, tt.files, tt.policy)
			if got := plan.TestCommand(nil); got != tt.test {
				t.Errorf("test command = %q, want %q", got, tt.test)
			}
			if !slices.Equal(plan.Tools, tt.tools) {
				t.Errorf("tools = %q, want %q", plan.Tools, tt.tools)
			}
			if len(tt.setup) == 0 && plan.Setup != "" {
				t.Errorf("want no setup, got:\n%s", plan.Setup)
			}
			for _, part := range tt.setup {
				if !strings.Contains(plan.Setup, part) {
					t.Errorf("setup lacks %q:\n%s", part, plan.Setup)
				}
			}
			for _, part := range tt.notSetup {
				if strings.Contains(plan.Setup, part) {
					t.Errorf("setup holds %q:\n%s", part, plan.Setup)
				}
			}
		})
	}
}

func TestFilesSavedOnWindowsGiveTheSamePlan(t *testing.T) {
	for _, tt := range detections {
		saved := files{}
		for name, text := range tt.files {
			if saved[name] = text; !strings.HasPrefix(text, "#!") {
				saved[name] = "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
			}
		}
		if diff := cmp.Diff(detect(t, tt.files, tt.policy), detect(t, saved, tt.policy), cmp.AllowUnexported(Plan{})); diff != "" {
			t.Errorf("%s:\n%s", tt.name, diff)
		}
	}
}

func TestManifestsKeyTheSetup(t *testing.T) {
	content := files{"package.json": `{"workspaces": ["a"]}`, "package-lock.json": "", "a/package.json": jestPackage, "a/index.js": "", "install.sh": "", "Gemfile": ""}
	want := []string{"a/package.json", "package-lock.json", "package.json"}
	if got := detect(t, content, config.Policy{}).Manifests; !slices.Equal(got, want) {
		t.Errorf("detected setup: manifests = %q, want %q", got, want)
	}
	want = []string{"Gemfile", "a/package.json", "install.sh", "package-lock.json", "package.json"}
	if got := detect(t, content, config.Policy{SetupCommand: "sh ./install.sh"}).Manifests; !slices.Equal(got, want) {
		t.Errorf("configured setup: manifests = %q, want %q", got, want)
	}
}

func TestTooManyProjectsAskForConfiguration(t *testing.T) {
	content := files{}
	for i := range maxSetups + 1 {
		content[fmt.Sprintf("p%d/package.json", i)] = jestPackage
	}
	var problem *task.Problem
	if _, err := Detect(content.fs(), config.Policy{}); !errors.As(err, &problem) || !strings.Contains(problem.Remedy, "setup_command") {
		t.Errorf("error = %v, want a problem that names setup_command", err)
	}
	detect(t, content, config.Policy{SetupCommand: "make deps"})
}
