package ecosystem

import (
	"testing"

	"github.com/agentfix/agentfix/config"
)

func checkPaths(t *testing.T, is func(string) bool, yes, no []string) {
	t.Helper()
	for _, file := range yes {
		if !is(file) {
			t.Errorf("%s was not recognised", file)
		}
	}
	for _, file := range no {
		if is(file) {
			t.Errorf("%s was wrongly recognised", file)
		}
	}
}

func TestTestsAreKnownByConvention(t *testing.T) {
	checkPaths(t, Plan{}.IsTest, []string{
		"calc_test.go", "pkg/testdata/in.go", "test_calc.py", "pkg/calc_test.py", "tests/data.json", "conftest.py", "app/tests.py",
		"src/a.test.ts", "src/a.spec.jsx", "test.js", "src/__tests__/a.js", "src/__snapshots__/a.snap", "tests/it.rs", "src/parser/tests.rs",
		"core/src/test/resources/a.diff", "src/integrationTest/java/A.java", "test_calc.sh", "calc_test.c",
		"expected.txt", "cli/help.golden",
	}, []string{
		"calc.go", "spec/spec.go", "test_mode.go", "latest.py", "expected_value.py", "contest/a.py", "src/attest.js", "src/lib.rs", "README.md",
		"src/main/java/org/test/Runner.java", "openapi-spec.yaml", "docker-compose.test.yml", ".github/workflows/test_all.yml",
	})
}

func TestAConventionHoldsOnlyInItsLanguagesAndPlaces(t *testing.T) {
	checkPaths(t, Plan{}.IsTest, []string{
		"spec/calc_spec.py", "spec/data.json", "lib/calc_spec.rb", "engines/a/spec/dummy/app/a.rb", "packages/a/spec/data.json", "packages/a/spec/util.js",
		"app/spec/spec_helper.rb", "app/spec/support/a.rb", "app/spec/fixtures/a.json", "src/spec/calcSpec.js", "app/spec/test_calc.py", "src/calc_spec.ts",
		"lua/calc_spec.lua", "snapshots/a.js", "src/snapshots/a.snap", "src/snapshots/help.txt", "app/snapshots/snap_test_api.py", "tests/snapshots/a.py",
		"app/src/androidTest/assets/a.json", "src/androidUnitTest/kotlin/A.kt", "src/testFixtures/java/A.java", "src/jvmTest/A.kt",
		"t/unit/a.py", "t/0001.sh", "dist/a/t/basic.t",
	}, []string{
		"app/spec/calc.py", "app/spec/calc.js", "app/spec/calc.rb", "app/spec/schema.json", "shop/spec/calc.py", "packages/a/src/spec/calc.ts", "crates/a/spec/mod.rs",
		"app/snapshots/calc.py", "app/snapshots/store.ts", "app/snapshots/List.vue", "app/abTest/calc.js", "src/abTest/index.ts", "app/abTest/calc.py", "app/abTest/Calc.java",
		"openapi_spec.py", "src/type_spec.rs", "src/format_spec.c", "api/openapi.spec.php", "app/t/page.tsx",
	})
}

func TestConfiguredTestPathsReplaceConvention(t *testing.T) {
	plan := detect(t, files{}, config.Policy{TestPaths: []string{"**/*.check.ts", "./qa/"}})
	checkPaths(t, plan.IsTest, []string{"a.check.ts", "src/b.check.ts", "qa/deep/c.py"}, []string{"a.test.ts", "quality/a.py"})
}

func TestHarnessIsWhatLeadsToTheRunnerAndNotWhatIsTested(t *testing.T) {
	plan := detect(t, files{
		"Makefile":           "test: calc.c\n\tsh tools/run-tests.sh\n",
		"tools/run-tests.sh": "\"$(dirname \"$0\")/ci-env.sh\"\n./greet.sh\npython3 tools/check.py test_calc.py calc.py\n",
		"tools/ci-env.sh":    "", "tools/check.py": "", "tools/release.sh": "", "greet.sh": "", "calc.c": "", "calc.py": "", "test_calc.py": unittestFile,
		"web/package.json":         `{"scripts": {"test": "node scripts/run-tests.js test.js", "start": "node server.js"}}`,
		"web/scripts/run-tests.js": "", "web/test.js": "", "web/server.js": "", "lint": "",
	}, config.Policy{CheckCommands: []string{"sh lint"}})
	checkPaths(t, plan.IsHarness, []string{
		"Makefile", "GNUmakefile", "tools/run-tests.sh", "tools/ci-env.sh", "tools/check.py", "web/package.json", "web/scripts/run-tests.js", "lint",
		"pytest.ini", "pyproject.toml", "web/jest.config.ts", ".cargo/config.toml", ".mvn/maven.config", "sitecustomize.py",
	}, []string{
		"greet.sh", "calc.c", "calc.py", "test_calc.py", "tools/release.sh", "web/test.js", "web/server.js", "testdata/package.json", "go.sum",
	})
}

func TestARunnerOfAnyNameIsKnownByWhatItStarts(t *testing.T) {
	plan := detect(t, files{
		"Makefile":   "include common.inc\nrelease:\n\tsh publish.sh\n",
		"common.inc": "test:\n\tsh run.sh\n\tpython3 all.py\n\tpython3 each.py\n\tnode each.js\n\t./one.sh\n\t./calc.sh 1 2\n",
		"run.sh":     "for t in tests/*.sh; do sh $t; done\n", "all.py": "loader.discover('.')\n", "one.sh": "sh test_calc.sh\n",
		"each.py": "import test_calc\n", "each.js": "require('./calc.test');\n",
		"publish.sh": "go test ./... && upload\n", "calc.sh": "# See test_calc.sh.\necho $(($1 + $2))\n", "test_calc.sh": "",
	}, config.Policy{})
	checkPaths(t, plan.IsHarness, []string{"common.inc", "run.sh", "all.py", "each.py", "each.js", "one.sh"}, []string{"publish.sh", "calc.sh"})
}

func TestALintersSettingsAreHarnessWhenChecksAreRun(t *testing.T) {
	settings := []string{".flake8", "ruff.toml", "web/.eslintrc.json", ".eslintignore", "eslint.config.js", ".golangci.yml"}
	checkPaths(t, detect(t, files{}, config.Policy{CheckCommands: []string{"make lint"}}).IsHarness, settings, []string{"eslint.js"})
	checkPaths(t, detect(t, files{}, config.Policy{}).IsHarness, nil, settings)
}

func TestBuildFilesAreWhatCIWouldRunOrInstall(t *testing.T) {
	checkPaths(t, IsBuildFile, []string{
		"Makefile", "go.mod", "go.sum", "web/package.json", "yarn.lock", ".npmrc", "setup.py", "requirements-dev.txt", "requirements/ci.txt",
		"build.rs", "Cargo.lock", "pom.xml", "app/build.gradle.kts", "gradle/wrapper/gradle-wrapper.jar", "Dockerfile", "scripts/release.sh",
		".github/actions/setup/action.yml",
	}, []string{"calc.go", "calc_test.go", "README.md", "scripts/README.md", "src/build.py", "src/scripts/menu.js"})
}
