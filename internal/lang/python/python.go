// Package python describes Python.
package python

import (
	"embed"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/lang/scan"
)

//go:embed hooks
var hooks embed.FS

// Language is the entry in package languages.
var Language = lang.Language{
	Files: map[lang.Class]string{
		lang.Code:            "*.py",
		lang.OtherCode:       "*.pyx",
		lang.Declarations:    "*.pyi",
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
		lang.CacheMarker:     "pyvenv.cfg",
		lang.ToolOutput:      "*.py[co] .coverage{,.*}",
		lang.InstallerInput:  "MANIFEST.in",
		lang.InstallerOutput: "{venv,.venv,*.egg-info,.eggs,__pycache__}/ {,_,__}version{,_,__}.py",
	},
	Outputs: map[string]string{"build": "setup.py pyproject.toml", "dist": "setup.py pyproject.toml"},
	Phrases: map[lang.Phrase]string{
		lang.CheckProgram:   `python[\d.]*|uvx?|poetry|pipenv|hatch|pdm|tox|nox|pytest|ruff|mypy|pyright|flake8|pylint|black|isort|bandit`,
		lang.StartsTests:    `-m\W+(unittest|pytest)\b|(?m:^\s*(exec )?pytest\b)|pytest\.main|\.discover\(|\b(import|from) tests?[_.]\w`,
		lang.InstallsByName: `--find-links|--no-index`,
		lang.LibraryFrame:   `site-packages/`,
	},
	Detect:     pythonProjects,
	SetupOrder: 1,
	Tools: []lang.Tool{{
		Name: "python", Title: "Python", Programs: []string{"python3", "python", "pytest"}, Marker: "lib*/python3*/os.py",
		RootArgs: []string{"-c", "import sys; print(sys.base_prefix)"}, Parts: []string{"bin", "include", "lib", "lib64"},
	}},
	Bins: ".pyenv/shims .pyenv/versions/*/bin .local/share/uv/python/*/bin",
	Home: lang.Home{
		Downloads: ".cache/pip .cache/uv .cache/pypoetry/cache .cache/pypoetry/artifacts .cache/pipenv .cache/pdm",
		Prefix:    ".venv", Uninstall: uninstall,
	},
	Hosts: "pypi.org pypi.python.org files.pythonhosted.org",
	ProxyEnv: func(p lang.Proxy) []string {
		return []string{"REQUESTS_CA_BUNDLE=" + p.PEMFile, "PIP_CERT=" + p.PEMFile}
	},
	Runner:   lang.Runner{Hooks: hooks, Shims: "python:python python3:python pytest:python"},
	Syntaxes: []*scan.Syntax{&pythonSyntax},
}

//go:embed uninstall.bash
var uninstall string
