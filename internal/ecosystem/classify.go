package ecosystem

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
)

var (
	testDir = regexp.MustCompile(`^(tests?|e2e|fixtures?|test[-_]?(data|files|fixtures|cases|utils|helpers)|test-d|` +
		`(unit|integration)[-_]?[tT]ests?|__(tests|mocks|fixtures|snapshots)__|testFixtures)$`)
	// testPlace matches directories whose names the product may use too, where they can only be for tests.
	testPlace = regexp.MustCompile(`^(t|specs?|snapshots)/|(^|/)specs?/(support/|helpers/|factories/|.*Spec\.\w+$)`)
	// productSpec matches a directory "spec" among the product's sources, rather than beside them.
	productSpec = regexp.MustCompile(`(^|/)(app|src|lib|pkg|internal|include)/(.*/)?specs?/`)
	specName    = regexp.MustCompile(`[._-]spec\.\w+$`)
	// ciPath matches the directories whose files CI runs or installs from.
	ciPath = regexp.MustCompile(`^(\.(buildkite|ci|circleci|github|husky)|ci|hack|scripts?)/|(^|/)requirements/[^/]*$`)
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
	for _, language := range languages.All {
		if language.IsTest != nil {
			if isTest, decided := language.IsTest(file); decided {
				return isTest
			}
		}
	}
	switch {
	case hasTestName(file), lang.InAnyDir(file, testDir.MatchString), testPlace.MatchString(file):
		return true
	case lang.InAnyDir(file, lang.Named("spec", "specs")) && !productSpec.MatchString(file):
		return languages.Is(file, lang.SpecCode) || !languages.Is(file, lang.Code)
	}
	return lang.InAnyDir(file, lang.Named("snapshots")) && !languages.Is(file, lang.Code, lang.SpecCode)
}

func hasTestName(file string) bool {
	return languages.Is(file, lang.TestFile) || specName.MatchString(file) && languages.Is(file, lang.SpecCode)
}

// IsHarness reports whether a file has a say in what the test command runs.
func (p Plan) IsHarness(file string) bool {
	if slices.Contains(p.scripts, file) {
		return true
	}
	isFixture := lang.InAnyDir(file, lang.Named("testdata", "fixtures", "__fixtures__"))
	return !isFixture && (languages.Is(file, lang.Harness) || p.hasChecks && languages.Is(file, lang.LintSettings))
}

// IsBuildFile reports whether a file is a build script or a dependency manifest,
// which the repository's CI would run or install from.
func IsBuildFile(file string) bool {
	return languages.Is(file, lang.Manifest, lang.Lockfile, lang.Harness, lang.BuildFile) || ciPath.MatchString(file) && !isMarkup(file)
}

func isDependencyManifest(file string) bool { return languages.Is(file, lang.Manifest, lang.Lockfile) }

// IsLockfile reports whether a file records resolved dependencies, which tools rewrite by themselves.
func IsLockfile(file string) bool { return languages.Is(file, lang.Lockfile) }

// isMarkup reports a document that no build or test can be expected to read.
func isMarkup(file string) bool { return path.Ext(file) == ".md" || path.Ext(file) == ".rst" }
