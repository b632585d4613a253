package proof

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
)

var word = regexp.MustCompile(`[\pL\pN_]+`)

// words reduces a name to its words, with a space on each side of every one.
func words(name string) string {
	return " " + strings.ToLower(strings.Join(word.FindAllString(name, -1), " ")) + " "
}

// mentions reports whether text has the name as a word.
func mentions(text, name string) bool {
	return strings.Contains(text, name) && slices.Contains(word.FindAllString(text, -1), name)
}

// namesTest reports whether a name, as a model might write it, stands for the
// test: its own name with anything around it, or that of a class or block that holds it.
func namesTest(name string, t test) bool {
	if name == t.ID {
		return true
	}
	given := words(name)
	if !isNamed(t) || slices.Contains([]string{"  ", " test ", " tests "}, given) {
		return false
	}
	for i, part := range t.Name {
		part = withoutParameters(part)
		// A runner may report the spaces in a name as underscores.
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

// declarations are the entries of changed_tests: the old tests that the author admits to altering.
type declarations struct {
	entries []task.ChangedTest
	change  *change
}

// find returns the entry that covers a test, or nil.
func (d declarations) find(t test) *task.ChangedTest {
	for i, entry := range d.entries {
		namesItsFile := func(f file) bool { return namesFile(entry.Name, f.Path) && defines(f.Path, f.old, t) }
		if namesTest(entry.Name, t) || t.Path != "" && namesFile(entry.Name, t.Path) || slices.ContainsFunc(d.change.filesWithTests(), namesItsFile) {
			return &d.entries[i]
		}
	}
	return nil
}

func (d declarations) cover(t test) bool { return d.find(t) != nil }

func (d declarations) coverFile(f file) bool {
	return slices.ContainsFunc(d.entries, func(entry task.ChangedTest) bool { return isAbout(entry, f) })
}

// aboutFiles returns the entries that are about an altered test file.
func (d declarations) aboutFiles() []task.ChangedTest {
	return filter(d.entries, func(entry task.ChangedTest) bool {
		return slices.ContainsFunc(d.change.filesWithTests(), func(f file) bool { return isAbout(entry, f) })
	})
}

// isAbout reports whether an entry is about a test file, when no runner says what tests it holds.
func isAbout(entry task.ChangedTest, f file) bool {
	given := words(entry.Name)
	return !f.added() && given != "  " && (strings.Contains(given, words(stem(f.Path))) || strings.Contains(words(f.old), given))
}

// defines reports whether the test is written in a file with that content.
func defines(file, content string, t test) bool {
	return t.Path == file || definition(file, content, t) != ""
}

// definition returns the lines that mention the test's name, each with the block indented under it.
func definition(file, content string, t test) string {
	if !isNamed(t) || t.Path != "" && !t.In(file) {
		return ""
	}
	name := nameInSource(file, t)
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
