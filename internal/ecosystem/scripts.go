package ecosystem

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	pathWord = regexp.MustCompile(`[\w@+./-]+`)
	// runnerName tells a script that starts tests from the program that they test.
	runnerName = regexp.MustCompile(`(?i)(^|[-_./])(run)?(tests?|checks?|ci|verify|suite|lint)($|[-_./])`)
	shellFile  = regexp.MustCompile(`(^|/)[^./]+(\.(ba)?sh)?$`)
	scriptFile = regexp.MustCompile(`\.(py|[cm]?[jt]s|rb|pl)$`)
	// startsRunner matches a call to a test runner, a glob over test files, or an import of one.
	startsRunner = regexp.MustCompile(`-m\W+(unittest|pytest)\b|(?m:^\s*(exec )?pytest\b)|pytest\.main|\.discover\(|\b(go|cargo|npm) test\b|node --test\b|` +
		`\btests?[/_][\w/]*\*|\*[._]test\.|\b(import|from) tests?[_.]\w|['"]\./(tests?/|[\w/-]+\.test\b)`)
	commentLine = regexp.MustCompile(`(?m)^\s*(#|//|/?\*).*`)
)

// namedBy returns the files that a script, run in dir, mentions.
func (t *tree) namedBy(dir, script string) []string {
	var files []string
	for _, word := range pathWord.FindAllString(script, -1) {
		// A leading slash is what remains of "$(dirname "$0")/name".
		files = append(files, t.existing(dir, strings.TrimPrefix(word, "/"))...)
	}
	return files
}

// startsTests reports whether a script of any name starts a test runner or test scripts.
func (t *tree) startsTests(file string) bool {
	code := commentLine.ReplaceAllString(t.text(".", file), "")
	isTestScript := func(named string) bool { return named != file && testFile.MatchString(path.Base(named)) }
	return startsRunner.MatchString(code) || slices.ContainsFunc(t.namedBy(".", code), isTestScript)
}

// scriptsBehind follows commands, through the Makefile, package.json and other
// scripts, and returns the scripts on the way to the test runner.
func (t *tree) scriptsBehind(commands []string, projects []project) []string {
	command := strings.Join(commands, "\n")
	var scripts []string
	add := func(files []string, leadsToTests func(file string) bool) {
		for _, file := range files {
			holdsTests := conventionalTest(file) && !strings.HasPrefix(path.Base(file), "run")
			wrapper := shellFile.MatchString(file) || scriptFile.MatchString(file) && !holdsTests
			if wrapper && !slices.Contains(scripts, file) && leadsToTests(file) {
				scripts = append(scripts, file)
			}
		}
	}
	isRunner := func(file string) bool { return runnerName.MatchString(file) || t.startsTests(file) }
	add(t.namedBy(".", command), isRunner)
	add(t.existing(".", programsOf(command)...), func(string) bool { return true })
	if runsMake.MatchString(command) {
		add(t.namedBy(".", t.makefile()), runnerName.MatchString)
		add(t.namedBy(".", t.recipes(command)), isRunner)
	}
	for _, project := range projects {
		byName := t.packageJSON(project.dir).Scripts
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			if strings.Contains(name, "test") {
				add(t.namedBy(project.dir, byName[name]), isRunner)
			}
		}
	}
	for i := 0; i < len(scripts); i++ { //nolint:intrange // the list grows
		if file := scripts[i]; shellFile.MatchString(file) {
			text := t.text(".", file)
			add(append(t.namedBy(".", text), t.namedBy(path.Dir(file), text)...), isRunner)
		}
	}
	if runsMake.MatchString(command) {
		scripts = append(scripts, t.makefiles()...)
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
		for _, tool := range toolchains {
			if slices.Contains(tool.programs, program) {
				tools = append(tools, tool.name)
			}
		}
	}
	return tools
}
