package python

import (
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
)

// All Python projects of a repository share one virtual environment, so that
// they find each other and the model needs no activation.
const (
	// Only a recent pip can install as of a date.
	makeVenv   = `[ -x "$HOME/.venv/bin/pip" ] || python3 -m venv ${PIP_UPLOADED_PRIOR_TO:+--upgrade-deps} "$HOME/.venv"`
	pipInstall = `"$HOME/.venv/bin/pip" install --progress-bar off`
	hasPytest  = `{ hash -r; python3 -c 'import pytest' 2>/dev/null; }`
	// seeHostPackages lets the host's pytest serve where a private index has none.
	seeHostPackages = `echo 'include-system-site-packages = true' >>"$HOME/.venv/pyvenv.cfg"`
)

// setup returns the script that installs what the manifest asks for.
func (m *manifest) setup(wantsPytest bool) string {
	if !m.needsInstall {
		if !wantsPytest {
			return ""
		}
		return "if ! " + hasPytest + "; then\n" + makeVenv + "\n" + pipInstall + " pytest\nfi"
	}
	steps := []string{makeVenv}
	switch m.installer {
	case uv:
		steps = append(steps, installManager("uv"), m.uvSync())
	case poetry:
		steps = append(steps, installManager("poetry"), m.poetryInstall())
	case pip:
		steps = append(steps, m.pipInstalls()...)
	}
	if wantsPytest {
		steps = append(steps, hasPytest+" || "+pipInstall+" pytest || { "+seeHostPackages+"; "+hasPytest+"; }")
	}
	return strings.Join(steps, "\n")
}

// installManager installs a package manager apart from the project's own packages.
func installManager(program string) string {
	venv := `"$HOME/.local/share/` + program + `"`
	return "if ! command -v " + program + " >/dev/null; then\n" +
		"python3 -m venv " + venv + "\n" +
		venv + "/bin/pip install --progress-bar off " + program + "\n" +
		`mkdir -p "$HOME/.local/bin"` + "\n" +
		"ln -sf " + venv + "/bin/" + program + ` "$HOME/.local/bin/"` + "\nfi"
}

func (m *manifest) uvSync() string {
	return `UV_PROJECT_ENVIRONMENT="$HOME/.venv" uv sync --inexact --all-packages --python "$HOME/.venv/bin/python"` +
		flags("--extra", m.extras) + flags("--group", m.groups)
}

// poetryInstall locks anew when the lockfile no longer fits the manifest.
func (m *manifest) poetryInstall() string {
	install := "poetry install --no-interaction --all-extras"
	// An application often has no package of its own to install.
	return `export VIRTUAL_ENV="$HOME/.venv"` + "\n" +
		install + " || { poetry lock --no-interaction; " + install + " || " + install + " --no-root; }"
}

func (m *manifest) pipInstalls() []string {
	var steps []string
	// One file at a time, since two may pin the same package differently.
	for _, file := range m.requirementFiles {
		steps = append(steps, pipInstall+" -r "+lang.Quote("./"+lang.Relative(m.dir, file)))
	}
	if len(m.requirements) > 0 {
		steps = append(steps, pipInstall+" --"+flags("", m.requirements))
	}
	// The package comes last, to replace any released copy that the others pulled in.
	if m.isPackage {
		target := "."
		if len(m.extras) > 0 {
			target += "[" + strings.Join(m.extras, ",") + "]"
		}
		steps = append(steps, pipInstall+" -e "+lang.Quote(target))
	}
	return steps
}

func flags(flag string, values []string) string {
	var words strings.Builder
	for _, value := range values {
		words.WriteString(" " + strings.TrimSpace(flag+" "+lang.Quote(value)))
	}
	return words.String()
}

// mayBuild reports whether anything but packages from an index is installed.
func (m *manifest) mayBuild() bool {
	isLocal := func(line string) bool {
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		return strings.Contains(line, "/") || strings.HasPrefix(line, ".") || strings.HasPrefix(line, "-") && !strings.HasPrefix(line, "--hash")
	}
	return m.needsInstall && (m.isPackage || m.installer != pip || slices.ContainsFunc(m.declared, isLocal))
}
