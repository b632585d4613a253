package ecosystem

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
)

// Recipe is how a repository itself sets up and tests one project. What it lacks is detected.
type Recipe struct {
	// SetupFrom and TestFrom name the files that it was read from.
	SetupFrom, TestFrom string
	// Dir is where the tests run, with one of Tools. With no Tools, they may be in any language.
	Dir   string
	Tools []string
	Env   []string

	// Setup is Tooling, then Before, then the detected setup unless Installs is set, and then After.
	Tooling       []string
	Before, After Script
	Installs      bool

	Service, Warm, Test Script
}

// Overlaps reports whether two recipes may be for the same project.
func (r Recipe) Overlaps(other Recipe) bool {
	related := lang.Within(r.Dir, other.Dir) || lang.Within(other.Dir, r.Dir)
	return related && (len(r.Tools) == 0 || other.uses(r.Tools))
}

func (r Recipe) uses(tools []string) bool {
	return len(r.Tools) == 0 || slices.ContainsFunc(tools, func(tool string) bool {
		name, _, _ := strings.Cut(tool, "@")
		return slices.Contains(r.Tools, name)
	})
}

// HasSetup reports whether the recipe changes the detected setup.
func (r Recipe) HasSetup() bool { return len(r.Before)+len(r.After) > 0 }

// Script is a list of steps, each of which has a shell of its own.
type Script []Step

// Step runs its Context, which sets variables, and then its Lines, in Dir.
type Step struct {
	Dir            string
	Context, Lines []string
}

// Render returns bash that starts in dir. With a separator of " && " it is one line.
func (s Script) Render(dir, separator string) string {
	var steps []string
	for _, step := range s {
		lines := slices.Concat(step.Context, step.Lines)
		if way, _ := filepath.Rel(dir, step.Dir); way != "." { // Both are inside the repository.
			lines = slices.Insert(lines, 0, "cd "+lang.Quote("./"+way))
		}
		for i, line := range lines {
			if strings.Contains(line, " || ") && separator != "\n" && len(s)+len(lines) > 2 {
				lines[i] = "{ " + line + "; }"
			}
		}
		text := strings.Join(lines, separator)
		switch {
		case len(lines) == len(step.Lines) || len(s) == 1 && separator != "\n":
		case separator == "\n":
			text = "(\n" + text + "\n)"
		default:
			text = "(" + text + ")"
		}
		steps = append(steps, text)
	}
	return strings.Join(steps, separator)
}

// applyTo returns the projects with the recipe's in its place. It also returns that project's directory.
func (r Recipe) applyTo(t *lang.Tree, projects []lang.Project) ([]lang.Project, string) {
	at := -1
	for i, p := range projects {
		if lang.Within(p.Dir, r.Dir) && r.uses(p.Tools) && (at < 0 || len(p.Dir) > len(projects[at].Dir) || p.Dir == projects[at].Dir && projects[at].Test == "") {
			at = i
		}
	}
	if at < 0 {
		at, projects = len(projects), append(projects, lang.Project{Dir: ".", Language: -1})
	}
	p := &projects[at]
	if len(r.Test) > 0 {
		// A command at the top of a workspace, or above every project, tests those below it.
		for i, other := range projects {
			if (p.Test == "" || p.Guessed || len(r.Tools) == 0 && other.Dir == p.Dir) && i != at && lang.Within(r.Dir, other.Dir) && r.uses(other.Tools) {
				projects[i].Test = ""
			}
		}
		p.Test, p.Guessed, p.NoTestsYet = r.Test.Render(p.Dir, " && "), false, false
		if len(r.Warm) > 0 {
			p.Warm = r.Warm.Render(p.Dir, "\n")
		}
	}
	if r.Installs {
		p.Setup = ""
	}
	own := []string{r.Before.Render(p.Dir, "\n"), r.After.Render(p.Dir, "\n")}
	p.Setup = strings.Join(slices.DeleteFunc(slices.Concat(r.Tooling, []string{own[0], p.Setup, own[1]}), lang.Named("")), "\n")
	p.MayBuild = p.MayBuild || r.HasSetup()
	p.Manifests = slices.Concat(p.Manifests, slices.DeleteFunc(filesMentioned(t, p.Dir, own[0]+"\n"+own[1]), func(file string) bool { return !IsBuildFile(file) }))
	p.Env = slices.Concat(p.Env, r.Env)
	return projects, p.Dir
}
