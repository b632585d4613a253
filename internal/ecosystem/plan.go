// Package ecosystem works out how a repository is set up and tested.
//
// Detection only reads files: it runs nothing, and one tree always gives the
// same plan. Configured commands win over detected ones. A repository without
// dependencies gets a setup that needs no network. Detected test commands keep
// going after a failure and are never answered from a cache.
package ecosystem

import (
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
)

// workspaceDir is where a sandbox keeps the repository.
const workspaceDir = "/workspace"

// Plan says how one tree is set up and tested. Its scripts are bash, and start
// in the repository's root.
type Plan struct {
	// Setup installs dependencies, and can run again on its own result. Empty means none.
	Setup string
	// InstallsOnly is set when Setup is known to leave nothing that the tests would take for the repository's code.
	InstallsOnly bool
	// ReadsHistory is set when Setup may get the repository's files from git instead of from the checkout.
	ReadsHistory bool
	// InstallsByName is set when Setup may install the repository's own package as if it were a download.
	InstallsByName bool
	// Warm fills build caches after Setup. Its failure means nothing.
	Warm string
	// Manifests are the files whose content decides what Setup installs, sorted.
	Manifests []string
	// Tools names the toolchains without which the plan cannot work, each with
	// the oldest version that will do where the repository says so: "python@3.12".
	// "node=22" asks for just that version. A name that is no language's is a system package.
	Tools []string
	// WantedTools are like Tools, but the plan may work without them.
	WantedTools []string
	// Env holds NAME=value pairs for every command. PATH is never among them.
	Env []string
	// Recipes are those that the plan was made with. They come from the base, whatever the tree.
	Recipes []Recipe

	// command tests the whole repository. When it is empty, projects do.
	command    string
	projects   []lang.Project
	testPaths  []string
	recipeDirs []string
	// scripts are the files through which the test command reaches its runner.
	scripts []string
	// hasChecks is set when the repository has check commands, which a linter's settings steer.
	hasChecks bool
}

// TestCommand returns the command that tests a change to the given paths, or ""
// when the repository has none. In a monorepo it covers the projects that hold
// those paths and the projects that depend on them. No paths means everything.
func (p Plan) TestCommand(changed []string) string {
	if p.command != "" {
		return p.command
	}
	projects := p.affected(changed)
	switch len(projects) {
	case 0:
		return ""
	case 1:
		return inDir(projects[0].Dir, projects[0].Test)
	}
	steps := []string{"status=0"}
	for _, project := range projects {
		steps = append(steps, "("+inDir(project.Dir, project.Test)+") || status=$?")
	}
	return strings.Join(append(steps, "exit $status"), "; ")
}

// TrialCommand is the test command by which to judge the plan. In a monorepo it covers
// only the projects that have recipes, since another's suite may be slow and is seldom needed.
func (p Plan) TrialCommand() string {
	if len(p.recipeDirs) == 0 && !p.HasOneTestCommand() {
		return ""
	}
	return p.TestCommand(p.recipeDirs)
}

// TrialDirs are the projects that TrialCommand tests. None means all.
func (p Plan) TrialDirs() []string {
	if p.HasOneTestCommand() {
		return nil
	}
	return p.recipeDirs
}

// TestsWith reports whether a file lies in a project that a command of this plan tests.
func (p Plan) TestsWith(command, file string) bool {
	return command == p.TestCommand(nil) || lang.WithinAny(p.recipeDirs, file)
}

// HasOneTestCommand reports whether TestCommand gives the same answer for every change.
func (p Plan) HasOneTestCommand() bool { return p.command != "" || len(p.affected(nil)) <= 1 }

func (p Plan) affected(changed []string) []lang.Project {
	all := slices.DeleteFunc(slices.Clone(p.projects), func(project lang.Project) bool { return project.Test == "" })
	hit := map[string]bool{}
	for _, file := range changed {
		owned := false
		for _, project := range p.projects {
			if lang.Within(project.Dir, file) {
				hit[project.Dir] = true
				owned = owned || project.Test != "" || project.Dir != "."
			}
		}
		// Any project might read a file that belongs to none.
		if !owned && !isMarkup(file) {
			return all
		}
	}
	for grew := true; grew; {
		grew = false
		for _, project := range p.projects {
			if !hit[project.Dir] && slices.ContainsFunc(project.Uses, func(dir string) bool { return hit[dir] }) {
				hit[project.Dir], grew = true, true
			}
		}
	}
	touched := slices.DeleteFunc(slices.Clone(all), func(project lang.Project) bool { return !hit[project.Dir] })
	if len(touched) == 0 {
		return all
	}
	return touched
}

func inDir(dir, command string) string {
	if dir == "." {
		return command
	}
	return "cd " + lang.Quote("./"+dir) + " && " + command
}
