package cfamily

import (
	"path"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/lang/scan"
)

const (
	// buildDir lies right below the project, where tests that look for their data in ".." expect it.
	buildDir = "build-agentfix"
	// jobs does not follow the number of processors, since compilers would outgrow a sandbox's memory.
	jobs = " -j 4"
)

var (
	// bundledDir matches where C projects keep copies of other projects.
	bundledDir = scan.Lazy(`(?i)^(_?deps|dependencies|ext|extern|externals?|(3rd|third)[-_]?party|contrib|subprojects|submodules|vendored|googletest|gtest)$`)
	sourceFile = scan.Lazy(`\.(c|cc|cpp|cxx)$`)
	comment    = scan.Lazy(`(?m)^\s*#.*`)
)

// projects finds the builds that have tests. A repository's own command builds in its own way.
func projects(t *lang.Tree, ownCommand string) []lang.Project {
	if strings.TrimSpace(ownCommand) != "" {
		return nil
	}
	var found []lang.Project
	for _, dir := range lang.Outermost(t.ProjectDirs("CMakeLists.txt", "meson.build")) {
		if lang.InAnyDir(dir+"/", bundledDir().MatchString) || servesPackage(t, dir) {
			continue
		}
		if project, ok := cmakeProject(t, dir); ok {
			found = append(found, project)
		} else if project, ok := mesonProject(t, dir); ok {
			found = append(found, project)
		}
	}
	return found
}

// servesPackage reports whether a build is only a part of another language's package, whose tests cover it.
func servesPackage(t *lang.Tree, dir string) bool {
	isPackage := func(dir string) bool {
		return len(t.Existing(dir, "setup.py", "package.json", "Cargo.toml", "go.mod")) > 0 ||
			strings.Contains(t.Text(dir, "pyproject.toml"), "[build-system]")
	}
	for above := dir; above != "."; {
		if above = path.Dir(above); isPackage(above) {
			return true
		}
	}
	return isPackage(dir) && !slices.ContainsFunc(ownFiles(t, dir, sourceFile().MatchString), t.IsTest)
}

// ownFiles is Tree.Find without the bundled projects.
func ownFiles(t *lang.Tree, dir string, match func(name string) bool) []string {
	return slices.DeleteFunc(t.Find(dir, match), func(file string) bool {
		return lang.InAnyDir(lang.Relative(dir, file), bundledDir().MatchString)
	})
}

// code returns the text of build scripts without their comment lines.
func code(t *lang.Tree, files ...string) string {
	return comment().ReplaceAllString(t.Concat(files), "")
}

var (
	// switchName matches an option that turns tests on, perhaps after a short form of the project's name.
	switchName = scan.Lazy(`^(\w+_(build|enable|with|compile)_?|[a-z\d]+_|(build|enable|with|compile)_?)?(unit_?)?test(s|ing|_?suite)?(_enabled?)?$`)
	// otherSwitch matches the words of one that turns tests off, or adds those that need more than a compiler.
	otherSwitch = scan.Lazy(`(^|_)(no|disable|skip|without|only|install(ed)?|system|fuzz\w*|bench\w*|perf\w*|stress|slow|long|integration|` +
		`network|online|cuda|gpu|mpi|python|java|valgrind|coverage)_`)
	separators = scan.Lazy(`[-_]+`)
)

// turnsTestsOn goes by an option's name.
func turnsTestsOn(option, project string) bool {
	normal := func(name string) string {
		return strings.Trim(separators().ReplaceAllString(strings.ToLower(name), "_"), "_")
	}
	matches := func(name string) bool { return switchName().MatchString(name) && !otherSwitch().MatchString(name) }
	return matches(normal(option)) || matches(normal(strings.Replace(normal(option), normal(project), "", 1)))
}
