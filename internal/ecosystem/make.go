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
	// makeRecipe matches a rule along with the indented lines under it.
	makeRecipe  = regexp.MustCompile(`(?m)^([^\s#:=][^#:=\n]*):.*(?:\n+\t.*)*`)
	makeInclude = regexp.MustCompile(`(?m)^[-s]?include\s.*`)
)

// makefiles returns the root's Makefile and the files that it includes.
func (t *tree) makefiles() []string {
	files := t.existing(".", makefileNames...)
	for i := 0; i < len(files); i++ {
		for _, file := range t.namedBy(".", strings.Join(makeInclude.FindAllString(t.text(".", files[i]), -1), "\n")) {
			if !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
	}
	return files
}

func (t *tree) makefile() string { return t.joined(t.makefiles()) }

// recipes returns the rules for the targets that a command names, and for those named like tests.
func (t *tree) recipes(command string) string {
	var text strings.Builder
	wanted := func(target string) bool {
		return runnerName.MatchString(target) || slices.Contains(strings.Fields(command), target)
	}
	for _, rule := range makeRecipe.FindAllStringSubmatch(t.makefile(), -1) {
		if slices.ContainsFunc(strings.Fields(rule[1]), wanted) {
			text.WriteString(rule[0] + "\n")
		}
	}
	return text.String()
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
