package lang

import "regexp"

// CI says what a language's commands mean in a repository's CI, and how to run them in a sandbox.
// Each string is a regular expression for the start of a command, without the program's directory.
type CI struct {
	// Launchers run the command that follows their options.
	Launchers string
	// Tests run tests, unless they are NotTests.
	Tests, NotTests string
	// UsualInstall does what the detected setup does, which then takes its place. OwnInstall makes that setup needless.
	UsualInstall, OwnInstall string
	// Builds only redo what has changed, so they are run with the tests.
	Builds string
	// Needless are linters, reports, and the like.
	Needless string
	// NeedlessEnv matches the start of a NAME=value pair.
	NeedlessEnv string

	// Expand returns the script that a task runner's command stands for, or else the command.
	Expand func(t *Tree, dir, command string) string
	// Rewrites fit a command to a sandbox. Warm turns a test command into one that only compiles.
	Rewrites, Warm Rewrites
	// Provide returns the setup and variables with which a script finds the tools that CI's actions and machine give it.
	Provide func(t *Tree, dir, script string) (setup string, env []string)
}

// Rewrites are applied in order.
type Rewrites []Rewrite

// Rewrite replaces what a pattern matches, in a command that Only matches too.
type Rewrite struct {
	only, pattern *regexp.Regexp
	replacement   string
}

// Replace returns a Rewrite, with the arguments of regexp's ReplaceAllString.
func Replace(only, pattern, replacement string) Rewrite {
	return Rewrite{regexp.MustCompile(only), regexp.MustCompile(pattern), replacement}
}

// Apply returns the rewritten command.
func (all Rewrites) Apply(command string) string {
	for _, r := range all {
		if r.only.MatchString(command) {
			command = r.pattern.ReplaceAllString(command, r.replacement)
		}
	}
	return command
}
