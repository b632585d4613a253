package python

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
)

const pytestCommand = "python3 -m pytest --continue-on-collection-errors --maxfail=0"

var (
	pythonTestFile = regexp.MustCompile(`^(test_.*|.*_test|tests?)\.py$`)
	// pytestStyle matches what unittest would not run.
	pytestStyle   = regexp.MustCompile(`(?m)\bpytest\b|^(async )?def test|^class Test\w*(\(\))?:`)
	bareAssert    = regexp.MustCompile(`(?m)^\s*assert\b`)
	pythonRelease = regexp.MustCompile(`(?m)(?:requires-python|python_requires|^python)\s*=\s*["']?[>=~^ ]+(3\.\d+)`)
)

func pythonProjects(t *lang.Tree, ownCommand string) []lang.Project {
	root := readManifest(t, ".")
	var nested []*manifest
	var dirs []string
	for _, dir := range t.ProjectDirs("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "pytest.ini", "manage.py") {
		if dir == "." || root.isPackage || root.hasMember(dir) || lang.WithinAny(dirs, dir) {
			continue
		}
		if manifest := readManifest(t, dir); manifest.isPackage || len(manifest.tests)+len(manifest.members) > 0 {
			nested, dirs = append(nested, manifest), append(dirs, dir)
		}
	}
	root.tests = slices.DeleteFunc(root.tests, func(file string) bool { return lang.WithinAny(dirs, file) })
	manifests := nested
	if len(root.tests)+len(root.members) > 0 || root.isPackage || root.namesPytest || len(root.requirementFiles) > 0 || strings.Contains(ownCommand, "pytest") {
		manifests = append([]*manifest{root}, nested...)
	}
	var projects []lang.Project
	for _, manifest := range librariesFirst(manifests) {
		if len(manifest.members) > 0 {
			projects = append(projects, workspaceProjects(t, manifest, ownCommand)...)
		} else {
			projects = append(projects, pythonProject(t, manifest, ownCommand))
		}
	}
	return projects
}

// librariesFirst has a package installed before the neighbours that require
// it, or pip would look for it in the public index.
func librariesFirst(manifests []*manifest) []*manifest {
	var ordered []*manifest
	seen := map[*manifest]bool{}
	var visit func(user *manifest)
	visit = func(user *manifest) {
		if seen[user] {
			return
		}
		seen[user] = true
		for _, library := range manifests {
			if library != user && user.requires(library.name) {
				library.needsInstall = true
				visit(library)
			}
		}
		ordered = append(ordered, user)
	}
	for _, manifest := range manifests {
		visit(manifest)
	}
	return ordered
}

func pythonProject(t *lang.Tree, m *manifest, ownCommand string) lang.Project {
	p := lang.Project{
		Dir:       m.dir,
		Name:      m.name,
		Manifests: m.files,
		Tools:     []string{lang.ToolVersion("python", pythonRelease, t.Concat(t.Existing(m.dir, "pyproject.toml", "setup.py", "setup.cfg")))},
		// Cached bytecode hides an edit that keeps a file's size and second.
		Env:     []string{"PYTHONDONTWRITEBYTECODE=1", "PIP_DISABLE_PIP_VERSION_CHECK=1"},
		Guessed: m.dir == "." && (len(m.tests) == 0 || !m.isPackage && !m.namesPytest),
	}
	switch {
	case m.needsInstall && m.installer != pip:
		p.Env = append(p.Env, "VIRTUAL_ENV="+t.Home+"/.venv", "UV_PROJECT_ENVIRONMENT="+t.Home+"/.venv")
	case m.needsInstall && m.isPackage:
	case len(t.Find(path.Join(m.dir, "src"), isPython)) > 0 && !t.Has(m.dir, "src/__init__.py"):
		p.Env = append(p.Env, "PYTHONPATH="+path.Join(t.Dir, m.dir, "src"))
	case m.isPackage:
		p.Env = append(p.Env, "PYTHONPATH="+path.Join(t.Dir, m.dir))
	}
	switch {
	case len(m.tests) > 0:
		p.Test = pythonTestCommand(t, m)
	case m.dir == "." && (m.isPackage || m.namesPytest):
		p.Test, p.NoTestsYet = pytestCommand, true
	}
	p.Setup, p.MayBuild = m.setup(needsPytest(m, p.Test, ownCommand)), m.mayBuild()
	return p
}

func needsPytest(m *manifest, detectedCommand, ownCommand string) bool {
	if strings.TrimSpace(ownCommand) != "" {
		return strings.Contains(ownCommand, "pytest") || m.namesPytest
	}
	return detectedCommand == pytestCommand
}

func isPython(name string) bool { return path.Ext(name) == ".py" }

// pythonTestCommand picks unittest where it is sure to find every test, as it needs no download.
func pythonTestCommand(t *lang.Tree, m *manifest) string {
	if m.namesPytest || len(t.Find(m.dir, lang.Named("conftest.py"))) > 0 || pytestStyle.MatchString(t.Sample(m.tests)) {
		return pytestCommand
	}
	if t.Has(m.dir, "manage.py") {
		return "python3 manage.py test -v 2"
	}
	if sample := t.Sample(m.tests); bareAssert.MatchString(sample) && !strings.Contains(sample, "def test") {
		return pythonScriptsCommand(m)
	}
	var starts []string
	pattern := ""
	for _, file := range m.tests {
		// Discovery descends through packages only.
		start := path.Dir(file)
		for start != m.dir && t.Has(start, "__init__.py") {
			start = path.Dir(start)
		}
		starts = append(starts, start)
		if !strings.HasPrefix(path.Base(file), "test") {
			pattern = " -p '*test*.py'"
		}
	}
	if starts = lang.Distinct(starts); len(starts) > 1 {
		return pytestCommand
	}
	command := "python3 -m unittest discover -v" + pattern
	if starts[0] != m.dir {
		command += " -s " + lang.Quote("./"+lang.Relative(m.dir, starts[0]))
	}
	return command
}

// pythonScriptsCommand runs test files that are plain programs, in which no runner would find a test.
func pythonScriptsCommand(m *manifest) string {
	var globs []string
	for _, file := range m.tests {
		dir, _ := path.Split(lang.Relative(m.dir, file))
		globs = append(globs, lang.Quote("./"+dir)+"{test,tests,test_*,*_test}.py")
	}
	return "for file in " + strings.Join(lang.Distinct(globs), " ") + `; do [ ! -f "$file" ] || PYTHONPATH=.:$PYTHONPATH python3 "$file" || exit; done`
}
