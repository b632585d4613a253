// Package python describes Python.
package python

import (
	"embed"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/lang/scan"
)

//go:embed hooks
var hooks embed.FS

// Language is the entry in package languages.
var Language = lang.Language{
	CI: ciRules,
	Files: map[lang.Class]string{
		lang.Code:            "*.py",
		lang.OtherCode:       "*.pyx",
		lang.Declarations:    "*.pyi",
		lang.OtherSource:     "*.pyi",
		lang.Script:          "*.py",
		lang.TestFile:        lang.TestNames("py") + "snapshots/snap_**",
		lang.SharedTests:     "test_*.py *_test.py",
		lang.ProjectRoot:     "pyproject.toml setup.py",
		lang.Manifest:        "pyproject.toml setup.{py,cfg} Pipfile *{requirements,constraints}*.{txt,in} environment.{yml,yaml}",
		lang.Lockfile:        "uv.lock poetry.lock pdm.lock Pipfile.lock",
		lang.Harness:         "pyproject.toml setup.cfg {tox,pytest,.pytest}.{ini,toml} noxfile.py {site,user}customize.py",
		lang.LintSettings:    "{,.}{flake8,pylintrc,ruff.toml,mypy.ini}",
		lang.BuildFile:       "pip.conf uv.toml",
		lang.CacheDir:        "__pycache__ htmlcov .{pytest_cache,mypy_cache,ruff_cache,hypothesis,tox,nox,eggs,ipynb_checkpoints}",
		lang.InstallDir:      ".venv *.egg-info",
		lang.InstalledFile:   "site-packages/",
		lang.CacheMarker:     "pyvenv.cfg",
		lang.ToolOutput:      "*.py[co] .coverage{,.*}",
		lang.InstallerInput:  "MANIFEST.in",
		lang.InstallerOutput: "{venv,.venv,*.egg-info,.eggs,__pycache__}/ {,_,__}version{,_,__}.py",
		lang.RunnerSetup:     "*customize.py *conftest.py",
		lang.PackageMarker:   "__init__.py",
		lang.DirModule:       "__init__",
	},
	Outputs: map[string]string{"build": "setup.py pyproject.toml", "dist": "setup.py pyproject.toml"},
	Phrases: map[lang.Phrase]string{
		lang.CheckProgram:      `python[\d.]*|uvx?|poetry|pipenv|hatch|pdm|tox|nox|pytest|ruff|mypy|pyright|flake8|pylint|black|isort|bandit`,
		lang.StartsTests:       `-m\W+(unittest|pytest)\b|(?m:^\s*(exec )?pytest\b)|pytest\.main|\.discover\(|\b(import|from) tests?[_.]\w`,
		lang.InstallsByName:    `--find-links|--no-index`,
		lang.LibraryFrame:      `site-packages/`,
		lang.StackFrame:        `File "|\S+:\d+: (in \S+)?$`,
		lang.TestDefinition:    `(?m)^\s*(?:async )?def (test\w*)\(`,
		lang.Doctest:           `>>> `,
		lang.MayExit:           `\.main\(`,
		lang.LoadedByRunner:    `(^|/)conftest\.py$`,
		lang.FrameworkCall:     `def|hasattr|getattr|callable|dir|vars|isinstance|isfunction|import_module`,
		lang.ReadsText:         `__doc__|getdoc|linecache`,
		lang.CheckerNotFound:   `^\S*python\S*: (no module named|can't open file)|^ModuleNotFoundError|in _execute_child$`,
		lang.MissingDependency: `OperationalError|no module named|KeyError: '(?-i:[A-Z_]+)'`,
		lang.CodeMistake:       `cannot import name|no attribute|(Value|Indentation)Error`,
	},
	Detect:     pythonProjects,
	SetupOrder: 1,
	AsOf:       "PIP_UPLOADED_PRIOR_TO UV_EXCLUDE_NEWER",
	Tools: []lang.Tool{{
		Name: "python", Title: "Python", Programs: []string{"python3", "python", "pytest"}, Marker: "lib*/python3*/os.py",
		RootArgs: []string{"-c", "import sys; print(sys.base_prefix)"}, Parts: []string{"bin", "include", "lib", "lib64"},
		Aliases: "python3 cpython", Usual: "3.13", Conda: "python pip", Image: "python:",
	}},
	Bins: ".pyenv/shims .pyenv/versions/*/bin .local/share/uv/python/*/bin",
	Home: lang.Home{
		Downloads: ".cache/pip .cache/uv .cache/pypoetry/cache .cache/pypoetry/artifacts .cache/pipenv .cache/pdm",
		Prefix:    ".venv", Uninstall: uninstall,
		Variables: []lang.HomeVariable{
			{Name: "PIP_CACHE_DIR", Dir: ".cache/pip"}, {Name: "UV_CACHE_DIR", Dir: ".cache/uv"},
			{Name: "UV_TOOL_BIN_DIR", Dir: ".local/bin"}, {Name: "POETRY_CACHE_DIR", Dir: ".cache/pypoetry"},
		},
	},
	Hosts: "pypi.org pypi.python.org files.pythonhosted.org",
	ProxyEnv: func(p lang.Proxy) []string {
		return []string{"REQUESTS_CA_BUNDLE=" + p.PEMFile, "PIP_CERT=" + p.PEMFile, "POETRY_SYSTEM_GIT_CLIENT=true"}
	},
	Runner: lang.Runner{Hooks: hooks, Shims: "python:python python3:python pytest:python"},
	Proof: lang.Proof{
		TrustedHarness: trustedHarness,
		// A conftest.py that only offers new fixtures is a test's helper.
		ChangesHooks: func(e lang.HarnessEdit) bool { return e.Name == "conftest.py" && !e.Keeps(pytestHook) },
		Tripwires:    map[string]string{".py": "raise SystemExit(97)"},
		IsDoctest:    isDoctest,
	},
	Syntaxes: []*scan.Syntax{&pythonSyntax},
}

//go:embed uninstall.bash
var uninstall string

var (
	pytestHook    = regexp.MustCompile(`(?m)^.*(\bpytest_\w+|autouse|collect_ignore|\b_pytest\b|exit\().*$`)
	pytestSection = regexp.MustCompile(`(?m)^\[tool:pytest\].*(\n([^\[\n].*)?)*`)
	doctest       = regexp.MustCompile(`^\s*>>> `)
)

func trustedHarness(e lang.HarnessEdit) (string, bool) {
	if e.Name == "pyproject.toml" {
		return e.RestoreTOML("tool.pytest", "tool.coverage", "tool.tox", "tool.poe", "tool.pdm.scripts", "tool.hatch.envs",
			"project.entry-points.pytest11", "tool.ruff", "tool.mypy", "tool.pylint"), true
	}
	return e.NewIf(pytestSection.FindString(e.Old) == pytestSection.FindString(e.New)), e.Name == "setup.cfg"
}

func isDoctest(removed, added []string) bool {
	endsDocstring := func(line string) bool { return strings.Contains(line, `"""`) || strings.Contains(line, "'''") }
	return len(removed) == 0 && doctest.MatchString(strings.Join(added, "")) && !slices.ContainsFunc(added, endsDocstring)
}
