package ecosystem

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
)

// maxSetups is the number of separately installed projects beyond which the
// repository has to say what it needs.
const maxSetups = 100

// A detector finds one ecosystem's projects. It is also given the text of the
// repository's own test command, if there is one, which may name a runner.
type detector func(t *tree, ownCommand string) []project

var detectors = []detector{goProjects, cargoProjects, mavenProjects, gradleProjects, pythonProjects, nodeProjects}

// Detect reads a tree and returns its plan. A tree in which nothing is
// recognised gives an empty plan, not an error.
func Detect(files fs.FS, policy config.Policy) (Plan, error) {
	t, err := newTree(files)
	if err != nil {
		return Plan{}, fmt.Errorf("listing the repository's files: %w", err)
	}
	plan := Plan{command: strings.TrimSpace(policy.TestCommand), testPaths: policy.TestPaths, hasChecks: len(policy.CheckCommands) > 0}
	projects := t.projects(plan.command)
	if plan.command == "" && !slices.ContainsFunc(projects, testsRoot) {
		if plan.command = cmp.Or(makeCommand(t), scriptCommand(t)); plan.command != "" {
			projects = t.projects(plan.command)
		}
	}
	if plan.command == "" {
		projects = withoutBystanders(projects)
	}
	plan.adopt(t, projects)
	plan.scripts = t.scriptsBehind(append([]string{plan.command, policy.ServiceCommand}, policy.CheckCommands...), projects)

	if setup := strings.TrimSpace(policy.SetupCommand); setup != "" {
		plan.Setup = setup
		plan.describeOwnSetup(t)
		plan.Manifests = sortedSet(slices.Concat(plan.Manifests, t.find(".", isDependencyManifest), t.namedBy(".", setup)))
		if policy.TestCommand != "" {
			// The repository may well install its own toolchain.
			plan.Tools = nil
		}
		return plan, nil
	}
	plan.Tools = sortedSet(append(plan.Tools, toolsRunBy(plan.command)...))
	if setups := countSetups(projects); setups > maxSetups {
		return Plan{}, &task.Problem{
			Reason: fmt.Sprintf("The repository holds %d projects with dependencies of their own, and at most %d are set up without being told how.", setups, maxSetups),
			Remedy: "Set `setup_command` and `test_command` in `.ai/config.yaml`.",
		}
	}
	return plan, nil
}

func (t *tree) projects(command string) []project {
	text := command + "\n" + t.joined(t.scriptsBehind([]string{command}, nil))
	var projects []project
	for i, detect := range detectors {
		for _, project := range detect(t, text) {
			project.ecosystem = i
			projects = append(projects, project)
		}
	}
	return projects
}

func testsRoot(p project) bool { return p.dir == "." && p.test != "" && !p.guessed }

// withoutBystanders drops what only sits beside the real projects: a stray test
// file in another language, or a package.json that brings a formatter.
func withoutBystanders(projects []project) []project {
	declared := func(p project) bool { return p.test != "" && !p.guessed }
	if !slices.ContainsFunc(projects, declared) {
		return projects
	}
	return slices.DeleteFunc(slices.Clone(projects), func(p project) bool {
		if p.guessed {
			return p.empty || len(p.manifests) == 0
		}
		// A workspace's root installs for its members, and a library serves its neighbours.
		serves := func(other project) bool { return declared(other) && other.ecosystem == p.ecosystem }
		return p.test == "" && !slices.ContainsFunc(projects, serves)
	})
}

// adopt gathers the projects' needs into the plan.
func (p *Plan) adopt(t *tree, projects []project) {
	var setup, warm, pythonPath []string
	for i, project := range projects {
		projects[i].uses = t.usedBy(project, projects)
		if project.setup != "" {
			setup = append(setup, subshell(project.dir, project.setup))
		}
		if project.warm != "" {
			warm = append(warm, subshell(project.dir, project.warm))
		}
		p.Manifests = append(p.Manifests, project.manifests...)
		p.Tools = append(p.Tools, project.tools...)
		for _, pair := range project.env {
			if dir, ok := strings.CutPrefix(pair, "PYTHONPATH="); ok {
				pythonPath = append(pythonPath, dir)
			} else {
				p.Env = append(p.Env, pair)
			}
		}
	}
	if len(setup) > 0 {
		p.Setup = "set -e\n" + strings.Join(setup, "\n")
	}
	if len(pythonPath) > 0 {
		p.Env = append(p.Env, "PYTHONPATH="+strings.Join(pythonPath, ":"))
	}
	p.Warm = strings.Join(warm, "\n")
	p.Manifests, p.Tools, p.Env = sortedSet(p.Manifests), sortedSet(p.Tools), sortedSet(p.Env)
	p.InstallsOnly = !slices.ContainsFunc(projects, func(p project) bool { return p.mayBuild })
	p.projects = projects
}

var manifestWord = regexp.MustCompile(`[\w@./-]+`)

// usedBy returns the directories of the projects that user's manifests mention,
// by name or by path. A chance mention only costs a few more tests.
func (t *tree) usedBy(user project, projects []project) []string {
	if len(projects) == 1 {
		return nil
	}
	words := map[string]bool{}
	declarations := slices.DeleteFunc(slices.Clone(user.manifests), IsLockfile)
	for _, word := range manifestWord.FindAllString(t.joined(declarations), -1) {
		words[word] = true
		words[path.Join(user.dir, word)] = true
	}
	var dirs []string
	for _, other := range projects {
		if other.dir != user.dir && (words[other.name] || words[other.dir]) {
			dirs = append(dirs, other.dir)
		}
	}
	return dirs
}

// atLeast names a toolchain, with the version that the pattern's group finds in text.
func atLeast(tool string, version *regexp.Regexp, text string) string {
	if match := version.FindStringSubmatch(text); match != nil {
		return tool + "@" + match[1]
	}
	return tool
}

func subshell(dir, script string) string {
	if dir == "." {
		return script
	}
	return "(\ncd " + quote("./"+dir) + "\n" + script + "\n)"
}

func countSetups(projects []project) int {
	count := 0
	for _, project := range projects {
		if project.setup != "" {
			count++
		}
	}
	return count
}

func sortedSet(items []string) []string {
	slices.Sort(items)
	return slices.Compact(items)
}
