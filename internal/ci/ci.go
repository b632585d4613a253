// Package ci reads what a repository already says of its environment: GitHub workflows,
// tox and nox, dev containers, compose files and version managers' files.
//
// It only reads, and one tree always gives the same answer. That answer is a guess until it
// has been tried. No command is kept that deploys, publishes or needs a secret, and none
// that follows a job's tests. A file that cannot be read is passed over with a note.
package ci

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/markup"
)

// Declared is what a repository says.
type Declared struct {
	Needs
	// Recipes has at most one entry for each directory and language.
	Recipes []ecosystem.Recipe
	// The files that named the toolchains, the services and the variables.
	ToolchainsFrom, ServicesFrom, EnvFrom []string
	Notes                                 []string
}

// Needs are what commands expect to find.
type Needs struct {
	Toolchains []config.Toolchain
	Services   []config.Service
	// Env holds NAME=value pairs.
	Env []string
}

// Read returns what the tree declares. Of two files that name the same thing, a workflow wins.
func Read(t *lang.Tree) Declared {
	r := &reader{tree: t}
	jobs, preparation := r.workflowJobs()
	for _, command := range []string{"tox", "nox"} {
		if j := r.scriptJob(command); j != nil {
			jobs = append(jobs, j)
		}
	}
	var d Declared
	for _, j := range jobs {
		recipe := j.recipe()
		if !slices.ContainsFunc(d.Recipes, recipe.Overlaps) {
			d.Recipes = append(d.Recipes, recipe)
			d.add(j.source, j.needs)
			r.notes = append(r.notes, j.notes...)
		}
	}
	if preparation != nil {
		d.add(preparation.source, preparation.needs)
		if len(jobs) == 0 || !jobs[0].installs() && preparation.installs() {
			d.Recipes = withSetupOf(preparation.recipe(), d.Recipes)
		}
	}
	for _, read := range []func() (string, Needs){r.versionFiles, r.devContainer} {
		source, needs := read()
		if len(jobs) > 0 { // The tests pass in CI without the rest.
			needs = Needs{Toolchains: needs.Toolchains}
		}
		d.add(source, needs)
	}
	if len(d.Services) == 0 && len(jobs) == 0 {
		d.add(r.composeServices(".", nil, nil))
	}
	d.Notes = lang.Distinct(r.notes)
	return d
}

// withSetupOf gives the setup of a job that runs no tests to the recipe for its project, or else makes it a recipe.
func withSetupOf(setup ecosystem.Recipe, recipes []ecosystem.Recipe) []ecosystem.Recipe {
	if len(recipes) == 0 {
		return []ecosystem.Recipe{setup}
	}
	first := &recipes[0]
	first.SetupFrom, first.Installs, first.Before, first.After = setup.SetupFrom, setup.Installs, setup.Before, append(setup.After, first.After...)
	return recipes
}

func (d *Declared) add(source string, more Needs) {
	merge(&d.Toolchains, more.Toolchains, func(t config.Toolchain) string { return t.Name }, &d.ToolchainsFrom, source)
	merge(&d.Services, more.Services, func(s config.Service) string { return s.Name }, &d.ServicesFrom, source)
	merge(&d.Env, more.Env, variableName, &d.EnvFrom, source)
}

// merge adds the items whose names are new, and their source.
func merge[T any](all *[]T, more []T, name func(T) string, sources *[]string, source string) {
	for _, item := range more {
		if !slices.ContainsFunc(*all, func(old T) bool { return name(old) == name(item) }) {
			*all = append(*all, item)
			if !slices.Contains(*sources, source) {
				*sources = append(*sources, source)
			}
		}
	}
}

func variableName(pair string) string {
	name, _, _ := strings.Cut(pair, "=")
	return name
}

// lookUp returns the last value of a variable.
func lookUp(env []string, name string) string {
	for _, pair := range slices.Backward(env) {
		if value, found := strings.CutPrefix(pair, name+"="); found {
			return value
		}
	}
	return ""
}

type reader struct {
	tree  *lang.Tree
	notes []string
}

func (r *reader) passOver(file string, cause error) {
	reason, _, _ := strings.Cut(strings.TrimPrefix(cause.Error(), "yaml: unmarshal errors:\n"), "\n")
	r.notes = append(r.notes, fmt.Sprintf("%s could not be read, and is passed over: %s.", markup.Code(file), markup.Code(markup.Head(strings.TrimSpace(reason), 200))))
}

// scriptJob returns the job that one task runner's command stands for, if the root configures tests for it.
func (r *reader) scriptJob(command string) *job {
	files := r.tree.Existing(".", command+".ini", command+".toml", command+"file.py", "pyproject.toml", "setup.cfg")
	j := &job{reader: r, source: cmp.Or(files...)}
	if j.addScript(stepContext{dir: "."}, command); !j.runsTests() {
		return nil
	}
	return j
}
