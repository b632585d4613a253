package ecosystem

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// specLanguages are the extensions of the languages whose tests are often called specs.
const specLanguages = `[cm]?[jt]sx?|coffee|rb|cr|lua|exs|(ba)?sh`

var (
	testFile = regexp.MustCompile(`^(test[-_].*|.*[._-](tests?|test-d)|tests?|conftest)\.(py|[cm]?[jt]sx?|rs|rb|php|exs|dart|lua|pl|c|cc|cpp|(ba)?sh)$|` +
		`[._-]spec\.(` + specLanguages + `)$|\.(snap|bats|golden|expected)$|^expected([._-].*)?\.(txt|out|json)$`)
	testDir = regexp.MustCompile(`^(tests?|e2e|fixtures?|test[-_]?(data|files|fixtures|cases|utils|helpers)|test-d|` +
		`(unit|integration)[-_]?[tT]ests?|__(tests|mocks|fixtures|snapshots)__|testFixtures)$`)
	// testPlace matches directories whose names the product may use too, where they can only be for tests.
	testPlace = regexp.MustCompile(`^(t|specs?|snapshots)/|(^|/)(` +
		`t/.*\.(t|p[lm]|sh)$|snapshots/snap_|` +
		`specs?/(support/|helpers/|factories/|(spec|rails)_helper\.|.*Spec\.\w+$)|` +
		`src/\w+Test/((java|kotlin|groovy|scala|resources|res|assets)/|.*\.(java|kt|groovy|scala|xml)$))`)
	// productSpec matches a directory "spec" among the product's sources, rather than beside them.
	productSpec = regexp.MustCompile(`(^|/)(app|src|lib|pkg|internal|include)/(.*/)?specs?/`)
	specCode    = regexp.MustCompile(`\.(` + specLanguages + `)$`)
	anyCode     = regexp.MustCompile(`\.(` + specLanguages + `|py|rs|java|kt|scala|php|ex|dart|swift|cs|[ch](pp)?|cc|vue|svelte)$`)

	lockfiles = []string{
		"go.sum", "go.work.sum", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb",
		"uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "Cargo.lock", "gradle.lockfile", "Gemfile.lock", "composer.lock",
	}
	dependencyManifest = regexp.MustCompile(`^(go\.(mod|work)|package\.json|pnpm-workspace\.yaml|pyproject\.toml|setup\.(py|cfg)|Pipfile|` +
		`.*(requirements|constraints).*\.(txt|in)|environment\.ya?ml|Cargo\.toml|pom\.xml|.*\.gradle(\.kts)?|.*\.versions\.toml|` +
		`Gemfile|.*\.gemspec|composer\.json|.*\.csproj|mix\.exs|Package\.swift)$`)
	// buildConfig matches files that steer a build tool or a test runner.
	buildConfig = regexp.MustCompile(`^((GNUm|M|m)akefile|.*\.mk|[jJ]ustfile|Taskfile\.ya?ml|Rakefile|CMakeLists\.txt|` +
		`\.npmrc|\.yarnrc(\.yml)?|\.pnpmfile\.cjs|(turbo|nx|lerna)\.json|(tox|\.?pytest)\.(ini|toml)|noxfile\.py|(site|user)customize\.py|` +
		`gradlew|mvnw|gradle\.properties|junit-platform\.properties|` +
		`(jest|vitest|vite|ava|karma|playwright)\.(config|conf|workspace)\..*|\.mocharc.*|mocha\.opts|\.taprc)$`)
	// lintConfig matches files that say what a linter or type checker looks for.
	lintConfig = regexp.MustCompile(`^(\.(eslint|prettier|stylelint|markdownlint)(rc|ignore)?(\..*)?|(eslint|prettier)\.config\..*|biome\.jsonc?|` +
		`\.?(flake8|pylintrc|ruff\.toml|mypy\.ini|clippy\.toml|rustfmt\.toml|shellcheckrc)|\.golangci\..*|staticcheck\.conf)$`)
	// otherBuildFile matches files that CI runs, though they do not choose the tests.
	otherBuildFile = regexp.MustCompile(`^(Dockerfile.*|.*\.[dD]ockerfile|Containerfile|(docker-)?compose.*\.ya?ml|Jenkinsfile|build\.rs|binding\.gyp|` +
		`.*\.(cmake|bzl|bazel)|configure(\.ac)?|Makefile\.(am|in)|meson\.build|\.gitmodules|\.pre-commit-config\.yaml|\.goreleaser\.ya?ml|` +
		`\.(travis|gitlab-ci)\.yml|azure-pipelines\.yml|action\.ya?ml|rust-toolchain(\.toml)?|pip\.conf|uv\.toml|` +
		`(webpack|rollup|babel|tsup|eslint)\.config\..*|[gG](ulp|runt)file\..*)$`)

	toolDirs  = []string{".cargo", ".mvn", ".yarn", "buildSrc", "gradle"}
	buildDirs = []string{".buildkite", ".ci", ".circleci", ".husky", "ci", "hack", "script", "scripts"}
)

// IsTest reports whether a file is test code or a fixture: by the repository's
// test_paths, or else by the conventions of its language.
func (p Plan) IsTest(file string) bool {
	if len(p.testPaths) == 0 {
		return conventionalTest(file)
	}
	return slices.ContainsFunc(p.testPaths, func(pattern string) bool {
		pattern = strings.Trim(strings.TrimPrefix(pattern, "./"), "/")
		return doublestar.MatchUnvalidated(pattern, file) || doublestar.MatchUnvalidated(pattern+"/**", file)
	})
}

func conventionalTest(file string) bool {
	switch {
	case path.Ext(file) == ".go":
		// Go compiles every other file into the product, whatever its directory is called.
		return strings.HasSuffix(file, "_test.go") || inAnyDir(file, named("testdata", "test", "tests"))
	case strings.Contains("/"+file, "/src/main/") && !javaScriptOrTypeScript.MatchString(file):
		return false
	case testFile.MatchString(path.Base(file)), inAnyDir(file, testDir.MatchString), testPlace.MatchString(file):
		return true
	case inAnyDir(file, named("spec", "specs")) && !productSpec.MatchString(file):
		return specCode.MatchString(file) || !anyCode.MatchString(file)
	}
	return inAnyDir(file, named("snapshots")) && !anyCode.MatchString(file)
}

var javaScriptOrTypeScript = regexp.MustCompile(`\.[cm]?[jt]sx?$`)

// IsHarness reports whether a file has a say in what the test command runs.
func (p Plan) IsHarness(file string) bool {
	if slices.Contains(p.scripts, file) {
		return true
	}
	if inAnyDir(file, named("testdata", "fixtures", "__fixtures__")) {
		return false
	}
	name := path.Base(file)
	return buildConfig.MatchString(name) || inToolDir(file) || p.hasChecks && lintConfig.MatchString(name) ||
		slices.Contains([]string{"package.json", "pyproject.toml", "setup.cfg", "Cargo.toml", "pom.xml", "go.work"}, name) ||
		slices.Contains(gradleScripts, name)
}

// IsBuildFile reports whether a file is a build script or a dependency manifest,
// which the repository's CI would run or install from.
func IsBuildFile(file string) bool {
	name := path.Base(file)
	top, _, nested := strings.Cut(file, "/")
	return isDependencyManifest(name) || buildConfig.MatchString(name) || otherBuildFile.MatchString(name) || inToolDir(file) ||
		path.Base(path.Dir(file)) == "requirements" && !isProse(file) ||
		nested && (slices.Contains(buildDirs, top) || top == ".github") && !isProse(file)
}

func inToolDir(file string) bool {
	top, _, nested := strings.Cut(file, "/")
	return nested && slices.Contains(toolDirs, top) || inAnyDir(file, named(".cargo", ".mvn"))
}

func isDependencyManifest(name string) bool {
	return dependencyManifest.MatchString(name) || IsLockfile(name)
}

// IsLockfile reports whether a file records resolved dependencies, which tools rewrite by themselves.
func IsLockfile(file string) bool { return slices.Contains(lockfiles, path.Base(file)) }
