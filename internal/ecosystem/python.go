package ecosystem

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	pythonTestFile = regexp.MustCompile(`^(test_.*|.*_test|tests?)\.py$`)
	// pytestStyle matches what unittest would not run.
	pytestStyle = regexp.MustCompile(`(?m)\bpytest\b|^(async )?def test|^class Test\w*(\(\))?:`)
)

func pythonProjects(t *tree, ownCommand string) []project {
	var packages, dirs []string
	for _, dir := range t.projectDirs("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "pytest.ini", "manage.py") {
		switch {
		case dir == "." || withinAny(packages, dir):
		case t.pythonManifest(dir).isPackage || len(t.find(dir, pythonTestFile.MatchString)) > 0:
			dirs = append(dirs, dir)
		}
		if t.pythonManifest(dir).isPackage {
			packages = append(packages, dir)
		}
	}
	dirs = outermost(dirs)

	var projects []project
	rootTests := slices.DeleteFunc(t.find(".", pythonTestFile.MatchString), func(file string) bool { return withinAny(dirs, file) })
	root := t.pythonManifest(".")
	if len(rootTests) > 0 || root.isPackage || len(root.requirementFiles) > 0 || strings.Contains(ownCommand, "pytest") {
		projects = append(projects, pythonProject(t, root, rootTests, ownCommand))
	}
	for _, dir := range dirs {
		projects = append(projects, pythonProject(t, t.pythonManifest(dir), t.find(dir, pythonTestFile.MatchString), ownCommand))
	}
	// A project without tests fails pytest, so it gets a command only when it stands alone.
	if len(projects) == 1 && projects[0].test == "" && root.isPackage {
		projects[0].test, projects[0].guessed = pytestCommand, true
		projects[0].setup = root.setup(true)
	}
	return projects
}

const pytestCommand = "python3 -m pytest --continue-on-collection-errors --maxfail=0"

func pythonProject(t *tree, manifest pythonManifest, tests []string, ownCommand string) project {
	dir := manifest.dir
	p := project{
		dir:       dir,
		name:      manifest.name,
		manifests: manifest.files,
		tools:     []string{"python"},
		// Cached bytecode hides an edit that keeps a file's size and second.
		env:     []string{"PYTHONDONTWRITEBYTECODE=1", "PIP_DISABLE_PIP_VERSION_CHECK=1"},
		guessed: dir == "." && !manifest.isPackage && !manifest.namesPytest,
	}
	if manifest.installer != pip {
		p.env = append(p.env, "VIRTUAL_ENV="+homeDir+"/.venv", "UV_PROJECT_ENVIRONMENT="+homeDir+"/.venv")
	}
	if !manifest.needsInstall && len(t.find(path.Join(dir, "src"), isPython)) > 0 && !t.has(dir, "src/__init__.py") {
		p.env = append(p.env, "PYTHONPATH="+path.Join(workspaceDir, dir, "src"))
	}
	if len(tests) > 0 {
		p.test = pythonTestCommand(t, manifest, tests)
	}
	wantsPytest := p.test == pytestCommand
	if command := strings.TrimSpace(ownCommand); command != "" {
		wantsPytest = strings.Contains(command, "pytest") || wantsPytest && manifest.namesPytest
	}
	p.setup = manifest.setup(wantsPytest)
	return p
}

func isPython(name string) bool { return path.Ext(name) == ".py" }

// pythonTestCommand picks unittest where it is sure to find every test, as it needs no download.
func pythonTestCommand(t *tree, manifest pythonManifest, tests []string) string {
	dir := manifest.dir
	sample := t.joined(tests[:min(len(tests), maxSampled)])
	if manifest.namesPytest || len(t.find(dir, named("conftest.py"))) > 0 || pytestStyle.MatchString(sample) {
		return pytestCommand
	}
	if t.has(dir, "manage.py") {
		return "python3 manage.py test -v 2"
	}
	starts := map[string]bool{}
	pattern := ""
	for _, file := range tests {
		// Discovery descends through packages only.
		start := path.Dir(file)
		for start != dir && t.has(start, "__init__.py") {
			start = path.Dir(start)
		}
		starts[start] = true
		if !strings.HasPrefix(path.Base(file), "test") {
			pattern = " -p '*test*.py'"
		}
	}
	if len(starts) > 1 {
		return pytestCommand
	}
	command := "python3 -m unittest discover -v" + pattern
	for start := range starts {
		if start != dir {
			command += " -s " + quote("./"+relative(dir, start))
		}
	}
	return command
}
