package ecosystem

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

const pytestCommand = "python3 -m pytest --continue-on-collection-errors --maxfail=0"

var (
	pythonTestFile = regexp.MustCompile(`^(test_.*|.*_test|tests?)\.py$`)
	// pytestStyle matches what unittest would not run.
	pytestStyle   = regexp.MustCompile(`(?m)\bpytest\b|^(async )?def test|^class Test\w*(\(\))?:`)
	bareAssert    = regexp.MustCompile(`(?m)^\s*assert\b`)
	pythonRelease = regexp.MustCompile(`(?m)(?:requires-python|python_requires|^python)\s*=\s*["']?[>=~^ ]+(3\.\d+)`)
)

func pythonProjects(t *tree, ownCommand string) []project {
	root := t.pythonManifest(".")
	var nested []*pythonManifest
	var dirs []string
	for _, dir := range t.projectDirs("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "pytest.ini", "manage.py") {
		if dir == "." || root.isPackage || withinAny(dirs, dir) {
			continue
		}
		if manifest := t.pythonManifest(dir); manifest.isPackage || len(manifest.tests) > 0 {
			nested, dirs = append(nested, manifest), append(dirs, dir)
		}
	}
	root.tests = slices.DeleteFunc(root.tests, func(file string) bool { return withinAny(dirs, file) })
	manifests := nested
	if len(root.tests) > 0 || root.isPackage || root.namesPytest || len(root.requirementFiles) > 0 || strings.Contains(ownCommand, "pytest") {
		manifests = append([]*pythonManifest{root}, nested...)
	}
	var projects []project
	for _, manifest := range librariesFirst(manifests) {
		projects = append(projects, pythonProject(t, manifest, ownCommand))
	}
	return projects
}

// librariesFirst has a package installed before the neighbours that require
// it, or pip would look for it in the public index.
func librariesFirst(manifests []*pythonManifest) []*pythonManifest {
	var ordered []*pythonManifest
	seen := map[*pythonManifest]bool{}
	var visit func(user *pythonManifest)
	visit = func(user *pythonManifest) {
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

func pythonProject(t *tree, m *pythonManifest, ownCommand string) project {
	p := project{
		dir:       m.dir,
		name:      m.name,
		manifests: m.files,
		tools:     []string{atLeast("python", pythonRelease, t.joined(t.existing(m.dir, "pyproject.toml", "setup.py", "setup.cfg")))},
		// Cached bytecode hides an edit that keeps a file's size and second.
		env:     []string{"PYTHONDONTWRITEBYTECODE=1", "PIP_DISABLE_PIP_VERSION_CHECK=1"},
		guessed: m.dir == "." && (len(m.tests) == 0 || !m.isPackage && !m.namesPytest),
	}
	switch {
	case m.needsInstall && m.installer != pip:
		p.env = append(p.env, "VIRTUAL_ENV="+venvDir, "UV_PROJECT_ENVIRONMENT="+venvDir)
	case m.needsInstall && m.isPackage:
	case len(t.find(path.Join(m.dir, "src"), isPython)) > 0 && !t.has(m.dir, "src/__init__.py"):
		p.env = append(p.env, "PYTHONPATH="+path.Join(workspaceDir, m.dir, "src"))
	case m.isPackage:
		p.env = append(p.env, "PYTHONPATH="+path.Join(workspaceDir, m.dir))
	}
	switch {
	case len(m.tests) > 0:
		p.test = pythonTestCommand(t, m)
	case m.dir == "." && (m.isPackage || m.namesPytest):
		p.test, p.empty = pytestCommand, true
	}
	wantsPytest := p.test == pytestCommand
	if strings.TrimSpace(ownCommand) != "" {
		wantsPytest = strings.Contains(ownCommand, "pytest") || m.namesPytest
	}
	p.setup, p.mayBuild = m.setup(wantsPytest), m.mayBuild()
	return p
}

func isPython(name string) bool { return path.Ext(name) == ".py" }

// pythonTestCommand picks unittest where it is sure to find every test, as it needs no download.
func pythonTestCommand(t *tree, m *pythonManifest) string {
	if m.namesPytest || len(t.find(m.dir, named("conftest.py"))) > 0 || pytestStyle.MatchString(t.sample(m.tests)) {
		return pytestCommand
	}
	if t.has(m.dir, "manage.py") {
		return "python3 manage.py test -v 2"
	}
	if sample := t.sample(m.tests); bareAssert.MatchString(sample) && !strings.Contains(sample, "def test") {
		return pythonScriptsCommand(m)
	}
	var starts []string
	pattern := ""
	for _, file := range m.tests {
		// Discovery descends through packages only.
		start := path.Dir(file)
		for start != m.dir && t.has(start, "__init__.py") {
			start = path.Dir(start)
		}
		starts = append(starts, start)
		if !strings.HasPrefix(path.Base(file), "test") {
			pattern = " -p '*test*.py'"
		}
	}
	if starts = sortedSet(starts); len(starts) > 1 {
		return pytestCommand
	}
	command := "python3 -m unittest discover -v" + pattern
	if starts[0] != m.dir {
		command += " -s " + quote("./"+relative(m.dir, starts[0]))
	}
	return command
}

// pythonScriptsCommand runs test files that are plain programs, in which no runner would find a test.
func pythonScriptsCommand(m *pythonManifest) string {
	var globs []string
	for _, file := range m.tests {
		dir, _ := path.Split(relative(m.dir, file))
		globs = append(globs, quote("./"+dir)+"{test,tests,test_*,*_test}.py")
	}
	return "for file in " + strings.Join(sortedSet(globs), " ") + `; do [ ! -f "$file" ] || PYTHONPATH=.:$PYTHONPATH python3 "$file" || exit; done`
}
