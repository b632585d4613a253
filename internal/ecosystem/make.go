package ecosystem

import (
	"regexp"
	"slices"
	"strings"
)

var (
	makefileNames = []string{"GNUmakefile", "makefile", "Makefile"}
	testScripts   = []string{
		"test.sh", "run_tests.sh", "run-tests.sh", "runtests.sh",
		"script/test", "scripts/test", "scripts/test.sh", "test/run.sh", "tests/run.sh",
	}

	runsMake = regexp.MustCompile(`\bg?make\b`)
	// makeRule matches the targets of a rule, and not an assignment with ":=".
	makeRule = regexp.MustCompile(`(?m)^([^\s#:=][^#:=\n]*)::?(?:[^:=]|$)`)
)

func (t *tree) makefile() string {
	return t.joined(t.existing(".", makefileNames...))
}

// makeCommand returns the command for the root Makefile's test target, if it has one.
func makeCommand(t *tree) string {
	var targets []string
	for _, rule := range makeRule.FindAllStringSubmatch(t.makefile(), -1) {
		targets = append(targets, strings.Fields(rule[1])...)
	}
	for _, target := range []string{"test", "tests", "check"} {
		if !slices.Contains(targets, target) {
			continue
		}
		// Make would call a target up to date when a directory has its name.
		phony := regexp.MustCompile(`(?m)^\.PHONY\s*:.*\b` + target + `\b`).MatchString(t.makefile())
		if !phony && t.hasDir(target) {
			return "make -k -B " + target
		}
		return "make -k " + target
	}
	return ""
}

// scriptCommand returns the command for a test script with a usual name, if there is one.
func scriptCommand(t *tree) string {
	if found := t.existing(".", testScripts...); len(found) > 0 {
		return t.program(".", found[0])
	}
	return ""
}
