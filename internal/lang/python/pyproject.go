package python

import (
	"maps"
	"slices"

	"github.com/agentfix/agentfix/internal/lang"
)

// pyproject is the part of pyproject.toml that names dependencies.
type pyproject struct {
	Project struct {
		Name         string
		Dependencies []string
		Extras       map[string][]string `toml:"optional-dependencies"`
	}
	// Groups hold requirements, and tables that include another group.
	Groups map[string][]any `toml:"dependency-groups"`
	Tool   struct {
		Poetry struct {
			Name string
			// A dependency's value is a version, a table or a list of tables.
			Dependencies map[string]any
			Dev          map[string]any `toml:"dev-dependencies"`
			Group        map[string]struct{ Dependencies map[string]any }
		}
		UV struct {
			Dev       []string `toml:"dev-dependencies"`
			Workspace uvWorkspace
		}
		Hatch struct {
			Envs map[string]struct{ Dependencies []string }
		}
		PDM struct {
			Dev map[string][]string `toml:"dev-dependencies"`
		}
	}
}

// requirements returns what installing the project with these extras brings in.
func (p pyproject) requirements(extras []string) []string {
	all := slices.Concat(p.Project.Dependencies, p.Tool.UV.Dev)
	for _, extra := range extras {
		all = append(all, p.Project.Extras[extra]...)
	}
	all = slices.AppendSeq(all, maps.Keys(p.Tool.Poetry.Dependencies))
	all = slices.AppendSeq(all, maps.Keys(p.Tool.Poetry.Dev))
	for _, group := range p.Tool.Poetry.Group {
		all = slices.AppendSeq(all, maps.Keys(group.Dependencies))
	}
	return slices.DeleteFunc(all, lang.Named("python"))
}

// groupRequirements flattens dependency groups, which older versions of pip cannot read.
func (p pyproject) groupRequirements(groups []string) []string {
	var requirements []string
	queue := slices.Clone(groups)
	for i := 0; i < len(queue); i++ {
		for _, entry := range p.Groups[queue[i]] {
			switch entry := entry.(type) {
			case string:
				requirements = append(requirements, entry)
			case map[string]any:
				if included, ok := entry["include-group"].(string); ok && !slices.Contains(queue, included) {
					queue = append(queue, included)
				}
			}
		}
	}
	return requirements
}

// toolRequirements returns the test dependencies kept in Hatch's and PDM's own tables.
func (p pyproject) toolRequirements() []string {
	var requirements []string
	for _, name := range []string{"default", "test", "hatch-test"} {
		requirements = append(requirements, p.Tool.Hatch.Envs[name].Dependencies...)
	}
	for _, name := range testRelated(slices.Sorted(maps.Keys(p.Tool.PDM.Dev))) {
		requirements = append(requirements, p.Tool.PDM.Dev[name]...)
	}
	return slices.DeleteFunc(requirements, func(line string) bool { return !plainDependency.MatchString(line) })
}
