package ecosystem

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
)

var (
	pathWord = regexp.MustCompile(`[\w@+./-]+`)
	// runnerName tells a script that starts tests from the program that they test.
	runnerName  = regexp.MustCompile(`(?i)(^|[-_./])(run)?(tests?|checks?|ci|verify|suite|lint)($|[-_./])`)
	shellFile   = regexp.MustCompile(`(^|/)[^./]+(\.(ba)?sh)?$`)
	commentLine = regexp.MustCompile(`(?m)^\s*(#|//|/?\*).*`)
)

// filesMentioned returns the files that a script, run in dir, mentions.
func filesMentioned(t *lang.Tree, dir, script string) []string {
	var files []string
	for _, word := range pathWord.FindAllString(script, -1) {
		// A leading slash is what remains of "$(dirname "$0")/name".
		files = append(files, t.Existing(dir, strings.TrimPrefix(word, "/"))...)
	}
	return files
}

// startsTests reports whether a script of any name starts a test runner or test scripts.
func startsTests(t *lang.Tree, file string) bool {
	code := commentLine.ReplaceAllString(t.Text(".", file), "")
	isTestScript := func(named string) bool { return named != file && hasTestName(path.Base(named)) }
	return languages.Regexp(lang.StartsTests).MatchString(code) || slices.ContainsFunc(filesMentioned(t, ".", code), isTestScript)
}

var entersDir = regexp.MustCompile(`(?:\bcd|\bpushd|\bmake\b[^&|;\n]* -C) *["']?([\w./-]+)`)

// harnessScripts is scriptsFromRoot for the root, and for each directory that the commands enter.
func harnessScripts(t *lang.Tree, commands []string, projects []lang.Project) []string {
	scripts := scriptsFromRoot(t, commands, projects)
	text := strings.Join(commands, "\n")
	if runsMake.MatchString(text) {
		text += "\n" + strings.ReplaceAll(recipes(t, text), "$(MAKE)", "make")
	}
	for _, match := range entersDir.FindAllStringSubmatch(text, -1) {
		dir := path.Clean(match[1])
		if below := t.Sub(dir); below != nil {
			for _, file := range scriptsFromRoot(below, []string{text}, nil) {
				scripts = append(scripts, path.Join(dir, file))
			}
		}
	}
	return scripts
}

// scriptsFromRoot follows commands, through the Makefile, manifests and other
// scripts, and returns the scripts on the way to the test runner.
func scriptsFromRoot(t *lang.Tree, commands []string, projects []lang.Project) []string {
	command := strings.Join(commands, "\n")
	var scripts []string
	add := func(files []string, leadsToTests func(file string) bool) {
		for _, file := range files {
			holdsTests := conventionalTest(file) && !strings.HasPrefix(path.Base(file), "run")
			wrapper := shellFile.MatchString(file) || languages.Is(file, lang.Script) && !holdsTests
			if wrapper && !slices.Contains(scripts, file) && leadsToTests(file) {
				scripts = append(scripts, file)
			}
		}
	}
	isRunner := func(file string) bool { return runnerName.MatchString(file) || startsTests(t, file) }
	add(filesMentioned(t, ".", command), isRunner)
	add(t.Existing(".", programsOf(command)...), func(string) bool { return true })
	if runsMake.MatchString(command) {
		add(filesMentioned(t, ".", makefileText(t)), runnerName.MatchString)
		add(filesMentioned(t, ".", recipes(t, command)), isRunner)
	}
	for _, project := range projects {
		for _, language := range languages.All {
			if language.TestScripts != nil {
				add(filesMentioned(t, project.Dir, strings.Join(language.TestScripts(t, project.Dir), "\n")), isRunner)
			}
		}
	}
	for i := 0; i < len(scripts); i++ { //nolint:intrange // the list grows
		if file := scripts[i]; shellFile.MatchString(file) {
			text := t.Text(".", file)
			add(append(filesMentioned(t, ".", text), filesMentioned(t, path.Dir(file), text)...), isRunner)
		}
	}
	if runsMake.MatchString(command) {
		scripts = append(scripts, makefiles(t)...)
	}
	return scripts
}

var commandStart = regexp.MustCompile(`(?m)(?:^|&&|;)\s*(?:\w+=\S*\s+)*(?:(?:ba)?sh\s+(?:-\w+\s+)*)?([\w./-]+)`)

// programsOf returns the first word of each step of a command.
func programsOf(command string) []string {
	var programs []string
	for _, match := range commandStart.FindAllStringSubmatch(command, -1) {
		programs = append(programs, match[1])
	}
	return programs
}

// toolsRunBy returns the toolchains whose programs a command starts.
func toolsRunBy(command string) []string {
	var tools []string
	for _, program := range programsOf(command) {
		for _, tool := range languages.Collect(func(l *lang.Language) []lang.Tool { return l.Tools }) {
			if slices.Contains(tool.Programs, program) {
				tools = append(tools, tool.Name)
			}
		}
	}
	return tools
}
