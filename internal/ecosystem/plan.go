// Package ecosystem works out how a repository is set up and tested, and finds
// the host's toolchains for it.
//
// Detection only reads files: it runs nothing, and one tree always gives the
// same plan. Configured commands win over detected ones. A repository without
// dependencies gets a setup that needs no network. Detected test commands keep
// going after a failure and are never answered from a cache.
//
// Toolchain discovery offers the programs and libraries of an installation,
// never the credentials and caches that lie beside them.
package ecosystem

import (
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/sandbox"
)

// Where a sandbox keeps the repository and what setup installs.
const (
	workspaceDir = "/workspace"
	venvDir      = sandbox.Home + "/" + VenvDir

	// HomePath lists the directories into which setup installs programs.
	// They must lead the sandbox's PATH.
	HomePath = venvDir + "/bin:" + sandbox.Home + "/.local/bin"
)

// Plan says how one tree is set up and tested. Its scripts are bash, and start
// in the repository's root.
type Plan struct {
	// Setup installs dependencies, and can run again on its own result. Empty means none.
	Setup string
	// InstallsOnly is set when Setup is known to leave nothing that the tests would take for the repository's code.
	InstallsOnly bool
	// ReadsHistory is set when Setup may get the repository's files from git instead of from the checkout.
	ReadsHistory bool
	// InstallsByName is set when Setup may install the repository's own Python package as if it were a download.
	InstallsByName bool
	// Warm fills build caches after Setup. Its failure means nothing.
	Warm string
	// Manifests are the files whose content decides what Setup installs, sorted.
	Manifests []string
	// Tools names the toolchains without which the plan cannot work, each with
	// the oldest version that will do where the repository says so: "python@3.12".
	Tools []string
	// Env holds NAME=value pairs for every command. PATH is never among them.
	Env []string

	// command tests the whole repository. When it is empty, projects do.
	command   string
	projects  []project
	testPaths []string
	// scripts are the files through which the test command reaches its runner.
	scripts []string
	// hasChecks is set when the repository has check commands, which a linter's settings steer.
	hasChecks bool
}

// project is one directory that a single tool builds and tests.
// Its scripts start in that directory.
type project struct {
	dir string
	// ecosystem is the position of the detector that found it.
	ecosystem int
	// name is what other projects' manifests call it.
	name      string
	setup     string
	warm      string
	test      string
	manifests []string
	tools     []string
	env       []string
	// mayBuild is set when setup may build or copy the repository's code, and the tests would not do so again.
	mayBuild bool
	// guessed is set when no manifest stands behind the test command, so that
	// a command which the repository spells out is preferred.
	guessed bool
	// empty is set when the command would fail until a change brings the first test.
	empty bool
	// uses holds the directories of the projects that this one depends on.
	uses []string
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
		return inDir(projects[0].dir, projects[0].test)
	}
	steps := []string{"status=0"}
	for _, project := range projects {
		steps = append(steps, "("+inDir(project.dir, project.test)+") || status=$?")
	}
	return strings.Join(append(steps, "exit $status"), "; ")
}

// HasOneTestCommand reports whether TestCommand gives the same answer for every change.
func (p Plan) HasOneTestCommand() bool { return p.command != "" || len(p.affected(nil)) <= 1 }

func (p Plan) affected(changed []string) []project {
	all := slices.DeleteFunc(slices.Clone(p.projects), func(project project) bool { return project.test == "" })
	hit := map[string]bool{}
	for _, file := range changed {
		owned := false
		for _, project := range p.projects {
			if within(project.dir, file) {
				hit[project.dir] = true
				owned = owned || project.test != "" || project.dir != "."
			}
		}
		// Any project might read a file that belongs to none.
		if !owned && !isProse(file) {
			return all
		}
	}
	for grew := true; grew; {
		grew = false
		for _, project := range p.projects {
			if !hit[project.dir] && slices.ContainsFunc(project.uses, func(dir string) bool { return hit[dir] }) {
				hit[project.dir], grew = true, true
			}
		}
	}
	some := slices.DeleteFunc(slices.Clone(all), func(project project) bool { return !hit[project.dir] })
	if len(some) == 0 {
		return all
	}
	return some
}

func isProse(file string) bool {
	return strings.HasSuffix(file, ".md") || strings.HasSuffix(file, ".rst")
}

func inDir(dir, command string) string {
	if dir == "." {
		return command
	}
	return "cd " + quote("./"+dir) + " && " + command
}

var plainWord = regexp.MustCompile(`^[\w@%+:,./-]+$`)

// quote makes a repository's text one word of a script.
func quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
