package python

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/agentfix/agentfix/internal/lang"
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
	// needsBuild matches the parts of a package's description that take an install to work.
	needsBuild = regexp.MustCompile(`(install_requires|extras_require|tests_require)\s*=\s*(\[\s*[^\]\s]|[^\[\s])|(ext|cffi)[-_]modules|rust_extensions|entry[-_]points|` +
		`\.scripts\]|scm|hatch-vcs|versioneer|pbr|maturin|mesonpy|scikit.build|\[tool\.uv\.workspace|(?m)^dynamic\s*=.*dependencies`)
	movesPackages   = regexp.MustCompile(`package[-_]dir|where\s*=|from\s*=`)
	requirementName = regexp.MustCompile(`^[\w.-]+`)
	readsMetadata   = regexp.MustCompile(`importlib[._]metadata|import metadata|pkg_resources`)
	setupExtra      = regexp.MustCompile(`(?m)(?:["']|^)(tests?|testing|dev)(?:["']\s*:|\s*=)`)
	toxDeps         = regexp.MustCompile(`(?m)^\[testenv\]\n(?:(?:[^\[\n].*)?\n)*?deps\s*=(.*(?:\n[ \t].*)*)`)
	plainDependency = regexp.MustCompile(`^[A-Za-z][^:{]*$`)
)

// manifest is what a directory's files say about its dependencies.
type manifest struct {
	dir, name string
	files     []string
	tests     []string
	installer pythonInstaller
	isPackage bool
	// needsInstall is false when the code runs as it lies, given Python and perhaps pytest.
	needsInstall bool
	namesPytest  bool
	// members are those of the uv workspace that it is the root of.
	members []*manifest

	// These are what the tests need beside the package itself.
	extras, groups   []string
	requirements     []string
	requirementFiles []string
	// declared holds every requirement, wherever it was written.
	declared []string
}

func readManifest(t *lang.Tree, dir string) *manifest {
	var file pyproject
	text := t.Text(dir, "pyproject.toml")
	// A file that does not parse is handed to pip, whose message names the line.
	broken := toml.Unmarshal([]byte(text), &file) != nil
	legacy := t.Concat(t.Existing(dir, "setup.py", "setup.cfg"))
	m := &manifest{
		dir:              dir,
		name:             cmp.Or(file.Project.Name, file.Tool.Poetry.Name),
		files:            append(t.Existing(dir, "pyproject.toml", "setup.py", "setup.cfg", "tox.ini"), allRequirementFiles(t, dir)...),
		tests:            t.Find(dir, func(name string) bool { return isPython(name) && pythonTestFile.MatchString(name) }),
		extras:           testRelated(slices.Sorted(maps.Keys(file.Project.Extras))),
		groups:           testRelated(slices.Sorted(maps.Keys(file.Groups))),
		requirementFiles: requirementFiles(t, dir),
	}
	m.isPackage = broken || m.name != "" || t.Has(dir, "setup.py") || strings.Contains(legacy, "[options]")
	m.namesPytest = t.Has(dir, "pytest.ini") || strings.Contains(t.Concat(m.files), "pytest")
	m.files = append(m.files, t.Existing(dir, "uv.lock", "poetry.lock")...)
	switch {
	case t.Has(dir, "uv.lock") || strings.Contains(text, "[tool.uv"):
		m.installer = uv
	case t.Has(dir, "poetry.lock") || strings.Contains(text, "[tool.poetry"):
		m.installer = poetry
	}

	if len(m.extras) == 0 && strings.Contains(legacy, "extras_require") {
		for _, match := range setupExtra.FindAllStringSubmatch(legacy, -1) {
			m.extras = append(m.extras, match[1])
		}
		m.extras = testRelated(lang.Distinct(m.extras))
	}
	m.requirements = file.groupRequirements(m.groups)
	if len(m.extras)+len(m.groups) == 0 {
		m.requirements = append(file.toolRequirements(), toxRequirements(t.Text(dir, "tox.ini"))...)
	}
	m.declared = slices.Concat(file.requirements(m.extras), m.requirements, strings.Split(t.Concat(m.requirementFiles), "\n"))
	m.needsInstall = broken || slices.ContainsFunc(m.declared, isRealRequirement) ||
		m.isPackage && (needsBuild.MatchString(text+legacy) || readsOwnMetadata(t, dir) ||
			movesPackages.MatchString(text+legacy) && !t.HasDir(path.Join(dir, "src")))
	m.addMembers(t, file.Tool.UV.Workspace)
	return m
}

// requires reports whether a package of that name is among the dependencies.
func (m *manifest) requires(name string) bool {
	normal := strings.NewReplacer("_", "-", ".", "-")
	return name != "" && slices.ContainsFunc(m.declared, func(line string) bool {
		return strings.EqualFold(normal.Replace(requirementName.FindString(line)), normal.Replace(name))
	})
}

func isRealRequirement(line string) bool {
	line, _, _ = strings.Cut(line, "#")
	line = strings.TrimSpace(line)
	return line != "" && !anyPytest.MatchString(line)
}

func readsOwnMetadata(t *lang.Tree, dir string) bool {
	files := t.Find(dir, lang.Named("__init__.py", "__about__.py", "_version.py", "version.py"))
	return readsMetadata.MatchString(t.Sample(files))
}

// testRelated picks the names that speak of tests, or failing that, of development.
func testRelated(names []string) []string {
	for _, pattern := range []*regexp.Regexp{testingName, devName} {
		if picked := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !pattern.MatchString(name) }); len(picked) > 0 {
			return picked
		}
	}
	return nil
}

func allRequirementFiles(t *lang.Tree, dir string) []string {
	return slices.DeleteFunc(t.Find(dir, func(name string) bool { return path.Ext(name) == ".txt" }), func(file string) bool {
		name := lang.Relative(dir, file)
		parent := path.Dir(name)
		return !strings.Contains(name, "requirements") || !slices.Contains([]string{".", "requirements", "test", "tests"}, parent)
	})
}

// requirementFiles returns the main requirements and those for tests.
func requirementFiles(t *lang.Tree, dir string) []string {
	var names []string
	for _, file := range allRequirementFiles(t, dir) {
		names = append(names, lang.Relative(dir, file))
	}
	picked := testRelated(names)
	// Variants such as tests-min.txt pin other versions of the same packages.
	if len(picked) > 1 {
		picked = []string{slices.MinFunc(picked, func(a, b string) int { return len(a) - len(b) })}
	}
	return t.Existing(dir, append([]string{"requirements.txt", "requirements/base.txt"}, picked...)...)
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
