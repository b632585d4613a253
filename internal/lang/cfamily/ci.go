package cfamily

import "github.com/agentfix/agentfix/internal/lang"

var ciRules = lang.CI{
	Tests:       `ctest|meson test|ninja( \S+)* (test|check)|cmake --build .*(--target|-t) (test|check)`,
	Builds:      `cmake|meson|ninja|configure|make( -C \S+| -\S+| \d+| all| \S+=\S*)*$`,
	Needless:    `clang-(format|tidy)\S*|cppcheck|lcov|gcovr?|genhtml|ccache|valgrind|(cmake|meson|ninja|make)( \S+)* (--)?install`,
	NeedlessEnv: `CCACHE_|CMAKE_\w+_LAUNCHER=`,
	// The sandbox has one compiler, under the plain names.
	Rewrites: lang.Rewrites{lang.Replace(``, `\b(gcc|g\+\+)-\d+\b`, `$1`)},
}
