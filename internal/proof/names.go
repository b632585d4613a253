package proof

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/testreport"
)

var (
	word = regexp.MustCompile(`[\pL\pN_]+`)
	// parameters are what pytest and JUnit add to the name of each case.
	parameters = regexp.MustCompile(`^(\w+)[\[({].*`)
)

// words reduces a name to its words, with a space on each side of every one.
func words(name string) string {
	return " " + strings.ToLower(strings.Join(word.FindAllString(name, -1), " ")) + " "
}

func withoutParameters(name string) string { return parameters.ReplaceAllString(name, "$1") }

// namesTest reports whether a name, as a model might write it, stands for the
// test: its own name with anything around it, or that of a class or block that holds it.
func namesTest(name string, t testreport.Test) bool {
	if name == t.ID {
		return true
	}
	given := words(name)
	if len(t.Name) == 0 || slices.Contains([]string{"  ", " test ", " tests "}, given) {
		return false
	}
	for i, part := range t.Name {
		part = withoutParameters(part)
		// Go writes the spaces in a subtest's name as underscores.
		for _, spelling := range []string{words(part), words(strings.ReplaceAll(part, "_", " "))} {
			own := i == len(t.Name)-1
			startOfTitle := strings.Contains(part, " ") && len(strings.Fields(given)) > 1 && strings.Contains(spelling, given)
			if strings.HasSuffix(given, spelling) || own && (strings.Contains(given, spelling) || startOfTitle) {
				return true
			}
		}
	}
	return false
}

// namesFile reports whether a name stands for the file: by path, by base name, or as a module.
func namesFile(name, file string) bool {
	given, module := words(name), strings.TrimSuffix(file, path.Ext(file))
	return given == words(file) || strings.Contains(given, words(stem(file))) &&
		(strings.HasSuffix(words(file), given) || strings.HasSuffix(words(module), given))
}

// declaration finds the entry of changed_tests that covers a test.
func (e *exam) declaration(t testreport.Test) *task.ChangedTest {
	for i, declared := range e.claim.ChangedTests {
		if namesTest(declared.Name, t) || t.Path != "" && namesFile(declared.Name, t.Path) ||
			slices.ContainsFunc(e.change.testSide(), func(f file) bool { return namesFile(declared.Name, f.Path) && defines(f.Path, f.old, t) }) {
			return &e.claim.ChangedTests[i]
		}
	}
	return nil
}

// declares reports whether an entry is about a test file, when no runner says what tests it holds.
func declares(declared task.ChangedTest, f file) bool {
	given := words(declared.Name)
	return !f.added() && given != "  " && (strings.Contains(given, words(stem(f.Path))) || strings.Contains(words(f.old), given))
}

// declaredFiles returns the entries of changed_tests that are about an altered test file.
func (e *exam) declaredFiles() []task.ChangedTest {
	return filter(e.claim.ChangedTests, func(declared task.ChangedTest) bool {
		return slices.ContainsFunc(e.change.testSide(), func(f file) bool { return declares(declared, f) })
	})
}

// defines reports whether the test is written in a file with that content.
func defines(file, content string, t testreport.Test) bool {
	return t.Path == file || definition(file, content, t) != ""
}

// definition returns the lines that mention the test's name, each with the block indented under it.
func definition(file, content string, t testreport.Test) string {
	if len(t.Name) == 0 || t.Path != "" && !t.In(file) {
		return ""
	}
	name := withoutParameters(t.Name[len(t.Name)-1])
	if path.Ext(file) == ".go" {
		name = t.Name[0]
	}
	if !strings.Contains(content, name) {
		return ""
	}
	var block strings.Builder
	depth := -1
	for line := range strings.Lines(content) {
		text := strings.TrimLeft(line, " \t")
		indent := len(line) - len(text)
		if strings.TrimSpace(text) == "" {
			continue
		}
		if indent <= depth {
			depth = -1
		}
		if depth < 0 && strings.Contains(line, name) && strings.Contains(words(line), words(name)) {
			depth = indent
		}
		if depth >= 0 {
			block.WriteString(strings.TrimSpace(text) + "\n")
		}
	}
	return block.String()
}

// edited reports whether the change rewrites the test's own lines.
func (e *exam) edited(t testreport.Test) bool {
	return slices.ContainsFunc(e.change.testSide(), func(f file) bool {
		return len(t.Name) == 0 && t.Path == f.Path || definition(f.Path, f.old, t) != definition(f.Path, f.new, t)
	})
}

// isWritten reports whether the change adds or rewrites the test.
func (e *exam) isWritten(t testreport.Test) bool {
	return !e.base.has(t) && !e.heldBack(e.base, t) || e.edited(t)
}
