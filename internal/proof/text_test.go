package proof

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/git/gittest"
	"github.com/agentfix/agentfix/internal/lang"
)

func TestNamesAsModelsWriteThem(t *testing.T) {
	for _, tc := range []struct {
		name    []string
		yes, no []string
	}{
		{
			name: []string{"TestSums", "test_add[1-2]"},
			yes:  []string{"test_add", "test_add()", "TestSums", "TestSums.test_add", "tests/test_calc.py::test_add", "test_add (calc.TestSums)"},
			no:   []string{"", "*", "test", "add", "test_add_more", "TestSums.test_other"},
		},
		{
			name: []string{"TestAdd", "one_and_two"},
			yes:  []string{"TestAdd", "calc.TestAdd", "TestAdd/one and two", "calc_test.go: TestAdd/one_and_two"},
			no:   []string{"TestAddMore", "TestAdd/three"},
		},
		{name: []string{"sums", "adds two numbers"}, yes: []string{"sums › Adds two numbers", "adds two", "sums"}, no: []string{"adds", "adds three numbers"}},
		{name: []string{"tests", "adds"}, yes: []string{"tests::adds", "adds"}, no: []string{"tests", "tests::other"}},
	} {
		for _, given := range slices.Concat(tc.yes, tc.no) {
			if got := namesTest(given, lang.Test{ID: "id", Name: tc.name}); got != slices.Contains(tc.yes, given) {
				t.Errorf("%q names %q: %t", given, tc.name, got)
			}
		}
	}
	for given, want := range map[string]bool{
		"tests/test_calc.py": true, "test_calc.py": true, "tests.test_calc": true, "test_calc": true,
		"tests": false, "py": false, "test_calc.py::test_add": false, "other/test_calc.py": false,
	} {
		if got := namesFile(given, "tests/test_calc.py"); got != want {
			t.Errorf("%q names the file: %t", given, got)
		}
	}
}

func TestTrustedHarnessKeepsDependenciesAndDropsTestSettings(t *testing.T) {
	const surefire = "<plugin><artifactId>maven-surefire-plugin</artifactId><configuration><skip>true</skip></configuration></plugin>"
	for _, tc := range []struct{ path, old, new, keeps, drops string }{
		{"package.json", `{"scripts": {"test": "jest"}}`, "\uFEFF" + `{"scripts": {"test": "true"}, "jest": {}, "dependencies": {"left": "1"}}`, "left", "true"},
		{"package.json", `{"scripts": {"test": "jest"}}`, `{"scripts": `, "jest", "never"},
		{"pyproject.toml", "[project]\n", "[project]\ndependencies = ['left']\n[tool.pytest.ini_options]\naddopts = '-k one'\n", "left", "addopts"},
		{"pyproject.toml", "[tool.pytest.ini_options]\nxfail_strict = true\n", "[project]\n", "xfail_strict", "never"},
		{"Cargo.toml", "[package]\n", "[package]\n[dependencies]\nleft = '1'\n[profile.test]\noverflow-checks = false\n", "left", "overflow"},
		{"pom.xml", "<project/>", "<project><dependency>left</dependency></project>", "left", "never"},
		{"pom.xml", "<project/>", "<project>" + surefire + "</project>", "project", "skip"},
		{"setup.cfg", "[options]\n", "[options]\ninstall_requires = left\n", "left", "never"},
		{"setup.cfg", "[tool:pytest]\n\n", "[tool:pytest]\n\naddopts = -k one\n", "pytest", "addopts"},
		{"build.gradle", "dependencies {\n}\n", "dependencies {\n  testImplementation 'a:left:1'\n}\n", "left", "never"},
		{"build.gradle", "test {\n}\n", "test {\n  ignoreFailures = true\n}\n", "test", "ignoreFailures"},
		{"Makefile", "OBJECTS = old.o\n", "OBJECTS = old.o \\\n\tleft.o\n", "left", "never"},
		{"Makefile", "OBJECTS = old.o\n", "OBJECTS = old.o left.o || true\n", "old", "left"},
	} {
		changed := []file{{Change: git.Change{Path: "src/left.c", Status: 'A'}}}
		got := trustedHarness(file{Change: git.Change{Path: tc.path, Mode: git.ModeFile}, old: tc.old, new: tc.new}, changed)
		if !strings.Contains(got, tc.keeps) || strings.Contains(got, tc.drops) {
			t.Errorf("%s from %q: got %q, want %q and no %q", tc.path, tc.new, got, tc.keeps, tc.drops)
		}
	}
}

func TestEditsLeadFromOneVersionToTheOther(t *testing.T) {
	const name = "a \"quoted\" näme.txt"
	text := rapid.Custom(func(t *rapid.T) string {
		lines := rapid.SliceOfN(rapid.SampledFrom([]string{"a\n", "b\r\n", "\n", "-- c\n", "@@ d\n", "\xe9\n"}), 1, 20).Draw(t, "lines")
		return strings.Join(lines, "") + rapid.SampledFrom([]string{"", "no newline"}).Draw(t, "end")
	})
	for seed := range 15 {
		old, changed := text.Example(seed), text.Example(seed+100)
		repo, base := gittest.New(t, map[string]string{name: old})
		open := func(tree string) *treeFiles {
			files, err := openTree(t.Context(), repo, tree)
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { files.Close() })
			return files
		}
		c, err := readChange(t.Context(), Input{Repo: repo}, open(base), open(gittest.Change(t, repo, base, map[string]string{name: changed})))
		if err != nil {
			t.Fatal(err)
		}
		forward, backward := old, changed
		for _, e := range slices.Backward(c.edits) {
			e.file.new = backward
			forward, backward = e.apply(forward), e.reverted()
		}
		if forward != changed || backward != old {
			t.Errorf("between %q and %q, the edits give %q and %q", old, changed, backward, forward)
		}
	}
}

func TestTripwireGoesWhereItIsReached(t *testing.T) {
	for script, want := range map[string]string{
		"check || exit 1\n":                                 "check || exit 1\n\nWIRE\n",
		"check\nexit $failed\n":                             "check\nWIRE\nexit $failed\n\n",
		"check\nif bad; then\n  exit 1\nelse\n  exit 0\nfi": "check\nWIRE\nif bad; then\n  exit 1\nelse\n  exit 0\nfi\n",
		"import a\nif __name__:\n    sys.exit(main())":      "import a\nWIRE\nif __name__:\n    sys.exit(main())\n",
	} {
		if got := withTripwire(script, "WIRE"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
