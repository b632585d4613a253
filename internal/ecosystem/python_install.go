package ecosystem

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

type pythonInstaller int

const (
	pip pythonInstaller = iota
	uv
	poetry
)

var (
	testingName = regexp.MustCompile(`(?i)(^|[-_./])(tests?|testing|unittests?|pytest)($|[-_./])`)
	devName     = regexp.MustCompile(`(?i)(^|[-_./])(dev|devel|develop|development|ci)($|[-_./])`)
	// anyPytest matches a requirement that whichever pytest is at hand will do for.
	anyPytest = regexp.MustCompile(`^pytest\s*(>=?\s*[\d.]+)?$`)
	// buildsSomething matches the parts of setup.py and setup.cfg that take an install to work.
	buildsSomething = regexp.MustCompile(`install_requires|extras_require|tests_require|ext_modules|entry_points|package_dir|scm|pbr`)
	readsMetadata   = regexp.MustCompile(`importlib[._]metadata|import metadata|pkg_resources`)
	setupExtra      = regexp.MustCompile(`(?m)(?:["']|^)(tests?|testing|dev)(?:["']\s*:|\s*=)`)
	toxDeps         = regexp.MustCompile(`(?m)^\[testenv\]\n(?:(?:[^\[\n].*)?\n)*?deps\s*=(.*(?:\n[ \t].*)*)`)
	plainDependency = regexp.MustCompile(`^[A-Za-z][^:{]*$`)
)

type pyproject struct {
	Project *struct {
		Name         string
		Dependencies []string
		Extras       map[string][]string `toml:"optional-dependencies"`
		Dynamic      []string
		Scripts      map[string]string
	}
	// Groups hold requirements, and tables that include another group.
	Groups map[string][]any `toml:"dependency-groups"`
	Tool   struct {
		Poetry *struct{ Name string }
		UV     *struct{}
		Hatch  struct {
			Envs map[string]struct{ Dependencies []string }
		}
		PDM struct {
			Dev map[string][]string `toml:"dev-dependencies"`
		}
	}
}

// pythonManifest is what a directory's files say about its dependencies.
type pythonManifest struct {
	dir, name string
	files     []string
	installer pythonInstaller
	isPackage bool
	// needsInstall is false when the code runs as it lies, given Python and perhaps pytest.
	needsInstall bool
	namesPytest  bool

	extras, groups   []string
	requirements     []string
	requirementFiles []string
}

func (t *tree) pythonManifest(dir string) pythonManifest {
	var file pyproject
	// A file that does not parse is handed to pip, whose message names the line.
	err := toml.Unmarshal([]byte(t.text(dir, "pyproject.toml")), &file)
	legacy := t.joined(t.existing(dir, "setup.py", "setup.cfg"))
	m := pythonManifest{
		dir:              dir,
		isPackage:        err != nil || file.Project != nil || file.Tool.Poetry != nil || t.has(dir, "setup.py") || strings.Contains(legacy, "[options]"),
		requirementFiles: requirementFiles(t, dir),
	}
	m.files = slices.Concat(t.existing(dir, "pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "uv.lock", "poetry.lock"), allRequirementFiles(t, dir))
	m.namesPytest = t.has(dir, "pytest.ini") || strings.Contains(t.joined(slices.DeleteFunc(slices.Clone(m.files), isLockfile)), "pytest")

	declared := strings.Split(t.joined(m.requirementFiles), "\n")
	if project := file.Project; project != nil {
		m.name, m.extras = project.Name, forTesting(slices.Sorted(maps.Keys(project.Extras)))
		declared = append(declared, project.Dependencies...)
		for _, extra := range m.extras {
			declared = append(declared, project.Extras[extra]...)
		}
		m.needsInstall = len(project.Dynamic)+len(project.Scripts) > 0
	}
	if len(m.extras) == 0 && strings.Contains(legacy, "extras_require") {
		for _, match := range setupExtra.FindAllStringSubmatch(legacy, -1) {
			m.extras = append(m.extras, match[1])
		}
		m.extras = forTesting(sortedSet(m.extras))
	}
	m.groups = forTesting(slices.Sorted(maps.Keys(file.Groups)))
	m.requirements = file.groupRequirements(m.groups)
	if len(m.extras)+len(m.groups) == 0 {
		m.requirements = append(file.toolRequirements(), toxRequirements(t.text(dir, "tox.ini"))...)
	}

	m.needsInstall = m.needsInstall || err != nil || buildsSomething.MatchString(legacy) ||
		slices.ContainsFunc(append(declared, m.requirements...), isRealRequirement) ||
		m.isPackage && readsOwnMetadata(t, dir)
	switch {
	case t.has(dir, "uv.lock") || file.Tool.UV != nil:
		m.installer = uv
		m.needsInstall = m.needsInstall || strings.Contains(t.text(dir, "pyproject.toml"), "[tool.uv.workspace]") ||
			strings.Contains(t.text(dir, "pyproject.toml"), "dev-dependencies")
	case file.Tool.Poetry != nil || t.has(dir, "poetry.lock"):
		m.installer, m.needsInstall = poetry, true
		if m.name == "" && file.Tool.Poetry != nil {
			m.name = file.Tool.Poetry.Name
		}
	}
	return m
}

func isRealRequirement(line string) bool {
	line, _, _ = strings.Cut(line, "#")
	line = strings.TrimSpace(line)
	return line != "" && !anyPytest.MatchString(line)
}

func readsOwnMetadata(t *tree, dir string) bool {
	files := t.find(dir, named("__init__.py", "__about__.py", "_version.py", "version.py"))
	return readsMetadata.MatchString(t.joined(files[:min(len(files), maxSampled)]))
}

// forTesting picks the names that speak of tests, or failing that, of development.
func forTesting(names []string) []string {
	for _, pattern := range []*regexp.Regexp{testingName, devName} {
		if picked := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !pattern.MatchString(name) }); len(picked) > 0 {
			return picked
		}
	}
	return nil
}

func allRequirementFiles(t *tree, dir string) []string {
	return slices.DeleteFunc(t.find(dir, func(name string) bool { return path.Ext(name) == ".txt" }), func(file string) bool {
		name := relative(dir, file)
		parent := path.Dir(name)
		return !strings.Contains(name, "requirements") || !slices.Contains([]string{".", "requirements", "test", "tests"}, parent)
	})
}

// requirementFiles returns the main requirements and those for tests.
func requirementFiles(t *tree, dir string) []string {
	var names []string
	for _, file := range allRequirementFiles(t, dir) {
		names = append(names, relative(dir, file))
	}
	picked := forTesting(names)
	// Variants such as tests-min.txt pin other versions of the same packages.
	if len(picked) > 1 {
		picked = []string{slices.MinFunc(picked, func(a, b string) int { return len(a) - len(b) })}
	}
	return t.existing(dir, append([]string{"requirements.txt", "requirements/base.txt"}, picked...)...)
}

// groupRequirements flattens dependency groups, which older versions of pip cannot read.
func (p pyproject) groupRequirements(groups []string) []string {
	var requirements []string
	queue := slices.Clone(groups)
	for i := 0; i < len(queue); i++ {
		for _, entry := range p.Groups[queue[i]] {
			switch entry := entry.(type) {
			case string:
				requirements = append(requirements, entry)
			case map[string]any:
				if included, ok := entry["include-group"].(string); ok && !slices.Contains(queue, included) {
					queue = append(queue, included)
				}
			}
		}
	}
	return requirements
}

// toolRequirements returns the test dependencies kept in Hatch's and PDM's own tables.
func (p pyproject) toolRequirements() []string {
	var requirements []string
	for _, name := range []string{"default", "test", "hatch-test"} {
		requirements = append(requirements, p.Tool.Hatch.Envs[name].Dependencies...)
	}
	for _, name := range forTesting(slices.Sorted(maps.Keys(p.Tool.PDM.Dev))) {
		requirements = append(requirements, p.Tool.PDM.Dev[name]...)
	}
	return slices.DeleteFunc(requirements, func(line string) bool { return !plainDependency.MatchString(line) })
}

// toxRequirements returns what every tox environment installs.
func toxRequirements(toxINI string) []string {
	match := toxDeps.FindStringSubmatch(toxINI)
	if match == nil {
		return nil
	}
	var requirements []string
	for line := range strings.Lines(match[1]) {
		line, _, _ = strings.Cut(line, "#")
		if line = strings.TrimSpace(line); plainDependency.MatchString(line) {
			requirements = append(requirements, line)
		}
	}
	return requirements
}
