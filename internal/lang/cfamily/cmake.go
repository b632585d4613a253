package cfamily

import (
	"path"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/lang/scan"
)

var (
	cmakeName      = scan.Lazy(`(?im)^\s*project\s*\(\s*"?([^\s")]+)`)
	cmakeRelease   = scan.Lazy(`(?i)cmake_minimum_required\s*\(\s*VERSION\s+"?(3\.[2-9]\d|[4-9]\.\d+)`)
	cmakeOption    = scan.Lazy(`(?im)^\s*\w*option\s*\(\s*([\w${}-]+)|^\s*set\s*\(\s*([\w${}-]+)\s+\w+\s+CACHE\s+BOOL`)
	addsTest       = scan.Lazy(`(?i)\b\w*(add_tests?|discover_tests)\s*\(`)
	enablesTesting = scan.Lazy(`(?i)\benable_testing\s*\(|\binclude\s*\(\s*CTest\s*\)`)
	addsTestDir    = scan.Lazy(`(?i)add_subdirectory\s*\([^)]*test`)
	downloads      = scan.Lazy(`(?i)\b(FetchContent_Declare|ExternalProject_Add|CPMAddPackage|file\s*\(\s*DOWNLOAD)\b`)
	// leavesTestsOut matches a test that the usual build skips, and testsTarget a target that may build it.
	leavesTestsOut = scan.Lazy(`(?i)(add_executable\s*\(\s*\S+|add_subdirectory\s*\(\s*tests?)\s+EXCLUDE_FROM_ALL`)
	testsTarget    = scan.Lazy(`(?i)add_custom_target\s*\(\s*(check|(?:build|all|unit)?[-_]?tests)\b([\s)][^)]*)`)
)

func isCMakeFile(name string) bool { return name == "CMakeLists.txt" || path.Ext(name) == ".cmake" }

// cmakeProject configures on every run, so that patterns of files see the new ones.
func cmakeProject(t *lang.Tree, dir string) (lang.Project, bool) {
	files := ownFiles(t, dir, isCMakeFile)
	text, top := code(t, files...), code(t, path.Join(dir, "CMakeLists.txt"))
	name := cmakeName().FindStringSubmatch(top)
	if name == nil || !addsTest().MatchString(text) {
		return lang.Project{}, false
	}
	source, tests := testLayout(t, dir, files)
	configure := "cmake -S " + lang.Quote(source) + " -B " + buildDir + " -DCMAKE_BUILD_TYPE=Debug" + cmakeSwitches(text, name[1])
	p := lang.Project{
		Dir: dir, Tools: []string{"build-essential", lang.ToolVersion("cmake", cmakeRelease(), top)},
		// CMake 4 otherwise refuses a project that also works with the oldest versions.
		Env: []string{"CMAKE_POLICY_VERSION_MINIMUM=3.5"},
	}
	build := "cmake --build " + buildDir + jobs
	if downloads().MatchString(text) {
		// Only setup can reach the hosts that these come from.
		configure += " -DFETCHCONTENT_UPDATES_DISCONNECTED=ON"
		p.Manifests = slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !downloads().MatchString(code(t, file)) })
		if p.Setup = configure; strings.Contains(text, "ExternalProject_Add") {
			p.Setup += "\n" + build + " || true"
		}
	}
	p.Warm = configure + " && " + build
	run := "(cd " + lang.Quote(path.Join(buildDir, tests)) + " && ctest --output-on-failure)"
	if target := testsTarget().FindStringSubmatch(text); target != nil && leavesTestsOut().MatchString(text) {
		if build += " --target " + target[1]; strings.Contains(strings.ToLower(target[2]), "ctest") {
			run = build
		} else {
			p.Warm += " && " + build
		}
	}
	p.Test = p.Warm + " && " + run
	return p, true
}

// testLayout returns the directory to configure, and the one within the build where ctest finds the tests.
func testLayout(t *lang.Tree, dir string, files []string) (source, tests string) {
	var above []string
	for _, file := range files {
		if path.Dir(file) == dir || path.Ext(file) == ".cmake" || !t.IsTest(file) {
			above = append(above, file)
		}
	}
	text := code(t, above...)
	for _, name := range []string{"test", "tests"} {
		own := code(t, path.Join(dir, name, "CMakeLists.txt"))
		switch {
		case cmakeName().MatchString(own) && !addsTestDir().MatchString(text) && !addsTest().MatchString(code(t, path.Join(dir, "CMakeLists.txt"))):
			return name, "."
		case enablesTesting().MatchString(own) && !enablesTesting().MatchString(text):
			return ".", name
		}
	}
	return ".", "."
}

// cmakeSwitches returns the arguments that turn on the project's tests.
func cmakeSwitches(text, project string) string {
	switches := []string{" -DBUILD_TESTING=ON"}
	for _, match := range cmakeOption().FindAllStringSubmatch(text, -1) {
		option := strings.ReplaceAll(match[1]+match[2], "${PROJECT_NAME}", project)
		if !strings.ContainsAny(option, "${}") && turnsTestsOn(option, project) {
			switches = append(switches, " -D"+lang.Quote(option)+"=ON")
		}
	}
	return strings.Join(lang.Distinct(switches), "")
}
