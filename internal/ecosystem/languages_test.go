package ecosystem

import (
	"maps"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/config"
)

func TestCommandsOfCRubyPHPAndWorkspaces(t *testing.T) {
	const (
		cmake     = "project(my-calc C)\nenable_testing()\nadd_test(NAME a COMMAND a)\n"
		ctest     = " && cmake --build build-agentfix -j 4 && (cd build-agentfix && ctest --output-on-failure)"
		minitest  = "require 'minitest/autorun'\n"
		workspace = "[tool.uv.workspace]\nmembers = ['libs/*']\nexclude = ['libs/old']\n"
	)
	members := files{
		"libs/a/pyproject.toml": "[project]\nname = 'a'\n[dependency-groups]\ntest = ['pytest']\n", "libs/a/tests/test_a.py": pytestFile,
		"libs/old/pyproject.toml": "",
	}
	with := func(more files) files {
		maps.Copy(more, members)
		return more
	}
	for name, tt := range map[string]struct {
		files files
		// These are parts of the scripts. An empty one stands for no script.
		test, setup string
	}{
		"CMake beats Make, with its own switches": {files: files{
			"Makefile": "test:\n\ttrue\n",
			"CMakeLists.txt": cmake + "option(MC_BuildTests x OFF)\noption(ENABLE_MY_CALC_TEST x)\n" +
				"option(MC_DISABLE_TESTS x)\noption(BUILD_FUZZ_TESTS x)\noption(INSTALL_GTEST x)\noption(MC_CUDA_BUILD_TESTS x)\n",
		}, test: "=Debug -DBUILD_TESTING=ON -DENABLE_MY_CALC_TEST=ON -DMC_BuildTests=ON" + ctest},
		"CMake with no tests":     {files: files{"Makefile": "test:\n\ttrue\n", "CMakeLists.txt": "project(a)\n"}, test: "make -k test"},
		"CMake for an extension":  {files: files{"package.json": "{}", "CMakeLists.txt": cmake, "a.c": "", "a.test.js": nodeTestFile}, test: "node --test"},
		"CMake of a bundled copy": {files: files{"deps/z/CMakeLists.txt": cmake}},
		"CMake that downloads":    {files: files{"CMakeLists.txt": cmake + "FetchContent_Declare(x)\n"}, test: ctest, setup: "cmake -S ."},
		"ctest below the top": {
			files: files{"CMakeLists.txt": "project(a)\nadd_subdirectory(test)\n", "test/CMakeLists.txt": "enable_testing()\nadd_test(a a)\n"},
			test:  "(cd build-agentfix/test && ctest",
		},
		"Meson": {files: files{
			"meson.build": "project('a', 'c')\ntest('a', a)\n", "meson.options": "option('docs', type: 'boolean')\noption('tests',\n type: 'feature')\n",
		}, test: "meson setup build-agentfix -Dtests=enabled && "},
		"RSpec": {files: files{"Gemfile": "gem 'rspec'", "spec/a_spec.rb": ""}, test: "bundle exec rspec", setup: "bundle install"},
		"Rake":  {files: files{"Gemfile": "", "Rakefile": "Rake::TestTask.new do |t|\nend", "test/a_test.rb": minitest}, test: "bundle exec rake test", setup: "bundle install"},
		"a Rakefile that needs a linter": {
			files: files{"Rakefile": "require 'linter/task'\nRake::TestTask.new\n", "test/a_test.rb": minitest}, test: "ruby -Ilib -Itest -e",
		},
		"a Gemfile for tools": {files: files{"Gemfile": "gem 'site'"}},
		"Composer": {
			files: files{"composer.json": `{"config": {"bin-dir": "bin"}}`, "tests/ATest.php": "use PHPUnit"}, test: "bin/phpunit tests", setup: "composer update",
		},
		"a workspace with no package": {files: with(files{"pyproject.toml": workspace}), test: "cd ./libs/a && " + pytestCommand, setup: "--group test"},
		"a workspace with a package": {
			files: with(files{"pyproject.toml": "[project]\nname = 'top'\n" + workspace, "tests/test_top.py": pytestFile}),
			test:  " --ignore ./libs/a) || status=$?; (cd ./libs/a && " + pytestCommand, setup: "--group test",
		},
	} {
		t.Run(name, func(t *testing.T) {
			plan := detect(t, tt.files, config.Policy{})
			has := func(text, part string) bool { return strings.Contains(text, part) && (text == "") == (part == "") }
			if test := plan.TestCommand(nil); !has(test, tt.test) || !has(plan.Setup, tt.setup) || strings.Count(plan.Setup, "uv sync") > 1 {
				t.Errorf("got the command %q, want %q, and %q in the setup:\n%s", test, tt.test, tt.setup, plan.Setup)
			}
		})
	}
}
