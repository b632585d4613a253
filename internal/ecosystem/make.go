package ecosystem

import (
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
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
func makefiles(t *lang.Tree) []string {
	files := t.Existing(".", makefileNames...)
	for i := 0; i < len(files); i++ {
		for _, file := range filesMentioned(t, ".", strings.Join(makeInclude.FindAllString(t.Text(".", files[i]), -1), "\n")) {
			if !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
	}
	return files
}

func makefileText(t *lang.Tree) string { return t.Concat(makefiles(t)) }

// recipes returns the rules for the targets that a command names, and for those named like tests.
func recipes(t *lang.Tree, command string) string {
	var text strings.Builder
	wanted := func(target string) bool {
		return runnerName.MatchString(target) || slices.Contains(strings.Fields(command), target)
	}
	for _, rule := range makeRecipe.FindAllStringSubmatch(makefileText(t), -1) {
		if slices.ContainsFunc(strings.Fields(rule[1]), wanted) {
			text.WriteString(rule[0] + "\n")
		}
	}
	return text.String()
}

// makeCommand returns the command for the root Makefile's test target, if it has one.
func makeCommand(t *lang.Tree) string {
	var targets []string
	for _, rule := range makeRule.FindAllStringSubmatch(makefileText(t), -1) {
		targets = append(targets, strings.Fields(rule[1])...)
	}
	for _, target := range []string{"test", "tests", "check"} {
		if !slices.Contains(targets, target) {
			continue
		}
		// Make would call a target up to date when a directory has its name.
		phony := regexp.MustCompile(`(?m)^\.PHONY\s*:.*\b` + target + `\b`).MatchString(makefileText(t))
		if !phony && t.HasDir(target) {
			return "make -k -B " + target
		}
		return "make -k " + target
	}
	return ""
}

// scriptCommand returns the command for a test script with a usual name, if there is one.
func scriptCommand(t *lang.Tree) string {
	if found := t.Existing(".", testScripts...); len(found) > 0 {
		return t.ScriptCommand(".", found[0])
	}
	return ""
}
