package agent_test

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// randomProject has add, which subtracts, and neg, which one steady test covers, among tests that are in a sorry state.
type randomProject struct {
	files, fix, fixWithRegression map[string]string
	// traits describe it in a few words.
	traits []string
	// unreadable is set when an old test kills a runner that reports only at its end, so that no result is seen.
	unreadable bool
}

// projectTest is one test. Its body is a statement in the project's language.
type projectTest struct {
	title, body string
	// randomTitle adds to the title something that differs in each run.
	randomTitle bool
}

// projectBuilder draws a project's parts.
type projectBuilder struct {
	*rand.Rand
	randomProject
	lang   *projectLanguage
	runner projectRunner
	// suites are the directories of tests, each of which has a command of its own.
	suites []string
	// scripts are those of package.json.
	scripts map[string]string
}

func draw[T any](b *projectBuilder, options ...T) T { return options[b.IntN(len(options))] }

// has decides whether the project has a trait.
func (b *projectBuilder) has(trait string) bool {
	yes := b.IntN(2) == 0
	if yes {
		b.traits = append(b.traits, trait)
	}
	return yes
}

func newRandomProject(lang *projectLanguage, seed uint64, runners string) randomProject {
	b := &projectBuilder{Rand: rand.New(rand.NewPCG(seed, uint64(crc32.ChecksumIEEE([]byte(lang.name))))), lang: lang, scripts: map[string]string{}}
	b.runner = draw(b, lang.runners...)
	b.traits = []string{b.runner.name}
	b.suites = []string{"unit", "integration", "system"}[:1+b.IntN(3)]
	b.files, b.fix = maps.Clone(lang.files), map[string]string{}

	b.addTests()
	source, setup := b.addBuild()
	command := b.addCommand(runners)
	b.files[".ai/config.yaml"] = "test_command: " + strconv.Quote(command) + "\n" + setup
	if len(b.scripts) > 0 {
		scripts, _ := json.Marshal(b.scripts)
		b.files["package.json"] = fmt.Sprintf(`{"name": "calc", "version": "1.0.0", "scripts": %s}`+"\n", scripts)
	}

	b.files[source] = fmt.Sprintf(lang.source, "a - b", "-a")
	b.fixWithRegression = maps.Clone(b.fix)
	b.fix[source] = fmt.Sprintf(lang.source, "a + b", "-a")
	b.fixWithRegression[source] = fmt.Sprintf(lang.source, "a + b", draw(b, lang.regressions...))
	return b.randomProject
}

// addTests deals the tests out to the suites, and puts the fix's test in one of them.
func (b *projectBuilder) addTests() {
	equal := func(call string, want int) string { return fmt.Sprintf(b.runner.equal, call, want) }
	tests := map[string][]projectTest{}
	place := func(suite string, test projectTest) {
		tests[suite] = slices.Insert(tests[suite], b.IntN(len(tests[suite])+1), test)
	}
	for _, suite := range b.suites {
		place(suite, projectTest{title: "steady", body: equal("twice(2)", 4)})
	}
	home := draw(b, b.suites...)
	place(home, projectTest{title: "sign", body: equal("neg(2)", -2), randomTitle: b.has("a random title on the test of neg")})
	if b.has("an old failure") {
		place(draw(b, b.suites...), projectTest{title: "outdated", body: equal("twice(2)", 5)})
	}
	if b.has("an old failure that shares a title") {
		place(draw(b, home, draw(b, b.suites...)), projectTest{title: "sign", body: equal("twice(3)", 5)})
	}
	if b.has("a flaky test") {
		place(draw(b, b.suites...), projectTest{title: "weather", body: equal(fmt.Sprintf(b.lang.random, draw(b, 2, 3, 5)), 0)})
	}
	if b.has("a random title") {
		place(draw(b, b.suites...), projectTest{title: "token", body: equal("twice(1)", 2), randomTitle: true})
	}
	if crash := draw(b, b.lang.crashes...); b.has("a crash by " + crash) {
		place(draw(b, b.suites...), projectTest{title: draw(b, "abrupt", "rough"), body: crash})
		b.unreadable = b.runner.name == "jest" && strings.Contains(crash, "SIGKILL")
	}
	if b.lang.unloadable != "" && b.has("a test file that does not load") {
		b.files[fmt.Sprintf(b.lang.testFile, draw(b, b.suites...), "abandoned")] = b.lang.unloadable
	}
	for _, suite := range b.suites {
		b.files[fmt.Sprintf(b.lang.testFile, suite, suite)] = b.runner.render(suite, tests[suite])
	}

	suite, proving := draw(b, b.suites...), projectTest{title: "total", body: equal("add(2, 3)", 5)}
	if b.has("the new test in an old file") {
		b.fix[fmt.Sprintf(b.lang.testFile, suite, suite)] = b.runner.render(suite, append(tests[suite], proving))
	} else {
		b.fix[fmt.Sprintf(b.lang.testFile, suite, "total")] = b.runner.render(suite, []projectTest{proving})
	}
}

// addBuild may have setup generate the module that the tests load. It returns the file to edit, and the setting if one is needed.
func (b *projectBuilder) addBuild() (source, setting string) {
	if !b.has("a build") {
		return b.lang.module, ""
	}
	source = "src/calc.in"
	b.files[".gitignore"] += "/" + b.lang.module + "\n"
	b.files["gen.sh"] = fmt.Sprintf("mkdir -p \"$(dirname %[2]s)\"\ncat %[1]s >%[2]s\n", source, b.lang.module)
	switch {
	case b.lang.name == "node" && b.has("by prepare"):
		b.scripts["prepare"] = "sh gen.sh"
		return source, ""
	case b.has("by make"):
		b.files["Makefile"] = fmt.Sprintf("%s: %s\n\tsh gen.sh\n", b.lang.module, source)
		return source, "setup_command: make " + b.lang.module + "\n"
	}
	return source, "setup_command: sh gen.sh\n"
}

// addCommand returns a command that runs every suite, through whatever wraps them.
func (b *projectBuilder) addCommand(runners string) string {
	var steps []string
	for _, suite := range b.suites {
		steps = append(steps, strings.NewReplacer("SUITE", suite, "RUNNERS", runners).Replace(b.runner.command)+draw(b, "", "", " | cat", " 2>&1 | tail -40"))
	}
	wrappers := []string{"&&", ";", "make prerequisites", "make recipe", "script"}
	if b.lang.name == "node" {
		wrappers = append(wrappers, "npm", "npm", "npm scripts", "npm scripts")
	}
	wrapper := draw(b, wrappers...)
	b.traits = append(b.traits, fmt.Sprintf("%d suites by %s", len(steps), wrapper))
	recipe := func(lines string) string { return strings.ReplaceAll(lines, "$", "$$") + "\n" }
	command := "make test"
	switch wrapper {
	case "&&", ";":
		return strings.Join(steps, " "+wrapper+" ")
	case "make prerequisites":
		b.files["Makefile"] += fmt.Sprintf(".PHONY: test %[1]s\ntest: %[1]s\n", strings.Join(b.suites, " "))
		for i, suite := range b.suites {
			b.files["Makefile"] += suite + ":\n\t" + recipe(steps[i])
		}
	case "make recipe":
		b.files["Makefile"] += ".PHONY: test\ntest:\n\t" + recipe(strings.Join(steps, "\n\t"))
	case "script":
		b.files["run-tests.sh"], command = "set -e\n"+strings.Join(steps, "\n")+"\n", "sh run-tests.sh"
	case "npm":
		b.scripts["test"], command = strings.Join(steps, " && "), "npm test"
	case "npm scripts":
		for i, suite := range b.suites {
			b.scripts[suite], steps[i] = steps[i], "npm run "+suite
		}
		b.scripts["test"], command = strings.Join(steps, " && "), "npm test"
	}
	return command + draw(b, "", "", " | cat", " | tail -20 && echo done")
}
