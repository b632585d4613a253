package python

import (
	"regexp"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
)

const (
	pipInstalls = `\bpip3? install `
	// tools are installed beside a project, and are not among what it needs.
	tools = `(pip|setuptools|wheel|build|virtualenv|uv|poetry|pdm|hatch|pipenv|tox(-[\w-]+)?|nox(-[\w-]+)?|codecov|coveralls|pre-commit)`
)

var ciRules = lang.CI{
	Launchers:  `(uv|poetry|pdm|pipenv|hatch|pixi) run|uvx|uv tool run|pipx run|python[\d.]*( -[bBWXuI]\S*( \w\S*)?)* -m|python[\d.]*|uv`,
	Tests:      `py\.?test|unittest|nose2|(manage\.py|django-admin|django|setup\.py) test|run_?tests?\.py|(pdm|hatch)( run)? test|trial|stestr run`,
	OwnInstall: `pip3? (install|sync)|(poetry|pdm|pipenv) (install|sync)|uv sync`,
	Needless: `(pip3?|pipx|uv tool) install( -\S+| ['"]?` + tools + `(\[\S+\])?([<>=~!]\S*|['"])?)+$|pip3? (list|freeze|check|cache|debug|show)|` +
		`uv (python|venv|cache|lock|tree|build)|poetry (config|env|check|lock|self|show|build)|coverage|twine|build$|tox|nox|` +
		`ruff|mypy|pyright|flake8|pylint|black|isort|bandit|codespell|pycodestyle|pydocstyle|sphinx-build|mkdocs|check-manifest`,
	NeedlessEnv: `UV_(SYSTEM_PYTHON|PYTHON|CACHE_DIR|FROZEN|LOCKED)=|PIP_CACHE_DIR=|POETRY_VIRTUALENVS_|COVERAGE_|TOX_?ENV=`,
	Expand:      expandTaskRunner,
	Rewrites: lang.Rewrites{
		lang.Replace(``, `( -m)(pip|pytest|tox|coverage|unittest)\b`, `$1 $2`),
		lang.Replace(``, `\b(python3? -m )?coverage run( --(source|rcfile|omit|include|context) \S+| -[^m]\S*)*`, `python3`),
		lang.Replace(`\bpy\.?test `, ` --cov(-[\w-]+)?(=\S*| [^-\s]\S*)?`, ``),
		lang.Replace(`\bpy\.?test `, ` --basetemp[= ]\S+`, ``),
		lang.Replace(pipInstalls, ` --(user|system|break-system-packages)\b`, ``),
		// Installed by link, the package follows each edit.
		lang.Replace(pipInstalls, ` (-e |--editable )?(['"]?\.(\[[^\]]*\])?['"]?( |$))`, ` -e $2`),
		// A change may add a dependency that the lockfile lacks.
		lang.Replace(`\buv (run|sync) `, ` --(locked|frozen|managed-python|(python|p)[= ]\S+)`, ``),
	},
	Provide: provideVenv,
}

var (
	callsManager = regexp.MustCompile(`\b(uv|poetry|pdm|hatch|pipenv)x? `)
	callsPython  = regexp.MustCompile(`\b(pip3?|python[\d.]*|pytest) `)
)

// provideVenv stands in for the writable Python of CI's machine, and has every package manager install into it.
func provideVenv(t *lang.Tree, _, script string) (setup string, env []string) {
	var managers []string
	for _, match := range callsManager.FindAllStringSubmatch(script, -1) {
		managers = append(managers, installManager(match[1]))
	}
	if len(managers) == 0 && !callsPython.MatchString(script) {
		return "", nil
	}
	venv := t.Home + "/.venv"
	return strings.Join(append([]string{makeVenv}, lang.Distinct(managers)...), "\n") + "\nhash -r", []string{
		"VIRTUAL_ENV=" + venv, "UV_PROJECT_ENVIRONMENT=" + venv, "UV_PYTHON=" + venv + "/bin/python", "PYTHONDONTWRITEBYTECODE=1",
	}
}

var taskRunner = regexp.MustCompile(`^(?:(?:uvx?|pipx|poetry|python[\d.]*) (?:\S+ )*?)?(?:-m)?(tox|nox)((?: .*)?)$`)

func expandTaskRunner(t *lang.Tree, dir, command string) string {
	call := taskRunner.FindStringSubmatch(command)
	switch {
	case call == nil || strings.Contains(command, " install ") || strings.Contains(command, "--notest"):
		return command
	case call[1] == "nox":
		return noxScript(t.Text(dir, "noxfile.py"), call[2])
	}
	return toxScript(t, dir, call[2])
}

var (
	noxSession  = regexp.MustCompile(`(?m)^def (\w+)\(\s*session\b(?s:.*?):\n((?:[ \t].*\n|\n)+)`)
	noxCall     = regexp.MustCompile(`(?m)^(?: {4}|\t)session\.(install|run|run_install|run_always)\(((?:[^()]|\([^()]*\))*)\)`)
	noxChoice   = regexp.MustCompile(` (?:-s|-e|--sessions?)[ =]['"]?([a-z_]\w*)`)
	noxArgument = regexp.MustCompile(`(?:^|,)\s*(?:"([^"]*)"|'([^']*)')`)
	noxNamed    = regexp.MustCompile(`(?s),\s*\w+\s*=.*`)
	noxNested   = regexp.MustCompile(`\([^()]*\)`)
)

// noxScript reads the calls with which a session installs and runs, as far as their arguments are plain text.
func noxScript(noxfile, args string) string {
	wanted := testingName.MatchString
	if choice := noxChoice.FindStringSubmatch(args); choice != nil {
		wanted = lang.Named(choice[1])
	}
	for _, session := range noxSession.FindAllStringSubmatch(noxfile+"\n", -1) {
		if !wanted(session[1]) {
			continue
		}
		var installs, runs strings.Builder
		plain := true
		for _, call := range noxCall.FindAllStringSubmatch(session[2], -1) {
			args := noxNamed.ReplaceAllString(call[2], "")
			var words []string
			for _, argument := range noxArgument.FindAllStringSubmatch(noxNested.ReplaceAllString(args, ""), -1) {
				words = append(words, argument[1]+argument[2])
			}
			if call[1] != "install" {
				runs.WriteString(flags("", words) + "\n")
				continue
			}
			installs.WriteString("pip install" + flags("", words) + "\n")
			plain = plain && strings.Trim(noxArgument.ReplaceAllString(args, ""), ", \n") == ""
		}
		if !plain { // A part of a computed list could name quite another package.
			return runs.String()
		}
		return installs.String() + runs.String()
	}
	return ""
}
