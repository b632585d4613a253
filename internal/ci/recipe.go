package ci

import (
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
)

// maxTestCommands keeps a job that tries every mix of features from making each test run as long.
const maxTestCommands = 4

// machineVariables are set on CI's machine, and are given to the scripts that mention them.
var machineVariables = []string{
	"GITHUB_WORKSPACE=/workspace", "RUNNER_TEMP=/tmp", "RUNNER_OS=Linux",
	"GITHUB_ENV=/dev/null", "GITHUB_PATH=/dev/null", "GITHUB_OUTPUT=/dev/null", "GITHUB_STEP_SUMMARY=/dev/null",
}

var usesServer = regexp.MustCompile(`localhost|127\.0\.0\.1`)

// kept returns the statements up to the last test command that is kept, for the project that is tested first.
func (j *job) kept() (kept []statement, first statement) {
	end, count := len(j.statements), 0
	first.dir = "."
	for _, s := range j.statements {
		if s.role == tests {
			if count == 0 {
				first = s
			}
			same := func(old statement) bool {
				return old.text == s.text && slices.Equal(old.context, s.context) && old.dir == s.dir
			}
			if count == maxTestCommands {
				break
			}
			if slices.ContainsFunc(kept, same) {
				end = len(kept)
				continue
			}
			count++
			end = len(kept) + 1
		}
		kept = append(kept, s)
	}
	return kept[:end], first
}

// recipe sorts the job's statements into setup, service, build and tests, and completes its needs.
func (j *job) recipe() ecosystem.Recipe {
	kept, first := j.kept()
	recipe := ecosystem.Recipe{SetupFrom: j.source, TestFrom: j.source, Dir: first.dir}
	var all strings.Builder
	setup := &recipe.After
	if j.has(usualInstall) {
		setup = &recipe.Before
	}
	for i, s := range kept {
		all.WriteString(strings.Join(s.context, "\n") + "\n" + s.text + "\n")
		// What setup goes on to use has to be built there.
		usedBySetup := slices.ContainsFunc(kept[i:], func(later statement) bool { return later.role != builds && later.role != tests })
		switch {
		case s.background:
			s.addTo(&recipe.Service, s.text+" &")
		case s.role == prepares && len(recipe.Service) > 0 && usesServer.MatchString(s.text):
			s.addTo(&recipe.Service, s.text)
		case s.role == tests:
			s.addTo(&recipe.Test, s.text)
			if warm := warming(s); warm != s.text {
				s.addTo(&recipe.Warm, warm)
			}
			recipe.Tools = append(recipe.Tools, toolsOf(s.language)...)
		case s.role == builds && !usedBySetup && j.runsTests() && slices.ContainsFunc(j.tree.Paths, isCompiled):
			s.addTo(&recipe.Test, s.text)
			s.addTo(&recipe.Warm, s.text)
		case s.role == usualInstall && lang.Within(s.dir, first.dir):
			setup = &recipe.After
		default:
			recipe.Installs = recipe.Installs || s.role == ownInstall
			s.addTo(setup, s.text)
		}
	}
	recipe.Installs = recipe.Installs && !j.has(usualInstall)
	j.provide(&recipe, all.String())
	return recipe
}

// provide adds what the script takes for granted on CI's machine.
func (j *job) provide(recipe *ecosystem.Recipe, script string) {
	for _, language := range languages.All {
		if language.CI.Provide != nil {
			setup, env := language.CI.Provide(j.tree, recipe.Dir, script)
			recipe.Env = append(recipe.Env, env...)
			if setup != "" {
				recipe.Tooling = append(recipe.Tooling, setup)
			}
		}
	}
	for _, pair := range machineVariables {
		if strings.Contains(script, variableName(pair)) {
			recipe.Env = append(recipe.Env, pair)
		}
	}
	j.needs.Toolchains = append(j.needs.Toolchains, j.wantedPrograms(script)...)
}

func isCompiled(file string) bool { return languages.Is(file, lang.CompiledUnit) }

func warming(s statement) string {
	if s.language == nil {
		return s.text
	}
	return s.language.CI.Warm.Apply(s.text)
}

// toolsOf returns none for a script or a Makefile, which may test any language.
func toolsOf(language *lang.Language) (names []string) {
	if language != languages.Common {
		for _, tool := range language.Tools {
			names = append(names, tool.Name)
		}
	}
	return names
}

// addTo adds a line to the script's last step, if that has the same context so far.
func (s statement) addTo(script *ecosystem.Script, line string) {
	if n := len(*script); n > 0 {
		if last := &(*script)[n-1]; last.Dir == s.stepDir && slices.Equal(last.Context, s.context) {
			last.Lines = append(last.Lines, line)
			return
		}
	}
	*script = append(*script, ecosystem.Step{Dir: s.stepDir, Context: s.context, Lines: []string{line}})
}
