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
	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
	"github.com/agentfix/agentfix/sandbox"
)

// maxSetups is the number of separately installed projects beyond which the
// repository has to say what it needs.
const maxSetups = 100

// ReadTree lists a tree's files for detection.
func ReadTree(files fs.FS) (*lang.Tree, error) {
	paths, err := listPaths(files)
	if err != nil {
		return nil, fmt.Errorf("listing the repository's files: %w", err)
	}
	slices.Sort(paths)
	return &lang.Tree{Files: files, Paths: paths, Decode: config.Text, IsTest: conventionalTest, Dir: workspaceDir, Home: sandbox.Home}, nil
}

// Detect reads a tree and returns its plan. A tree in which nothing is
// recognised gives an empty plan, not an error.
func Detect(files fs.FS, policy config.Policy, recipes ...Recipe) (Plan, error) {
	t, err := ReadTree(files)
	if err != nil {
		return Plan{}, err
	}
	return PlanFor(t, policy, recipes)
}

// PlanFor is Detect for a tree that has been read. The policy's commands win over the recipes, and those over what is detected.
func PlanFor(t *lang.Tree, policy config.Policy, recipes []Recipe) (Plan, error) {
	plan := Plan{Recipes: recipes, command: strings.TrimSpace(policy.TestCommand), testPaths: policy.TestPaths, hasChecks: len(policy.CheckCommands) > 0}
	commands := []string{plan.command}
	for _, recipe := range recipes {
		commands = append(commands, recipe.Test.Render(".", "\n"))
	}
	own := strings.TrimSpace(strings.Join(commands, "\n"))
	projects := findProjects(t, own)
	if own == "" && !slices.ContainsFunc(projects, testsRoot) {
		if plan.command = cmp.Or(makeCommand(t), scriptCommand(t)); plan.command != "" {
			projects = findProjects(t, plan.command)
		}
	}
	for _, recipe := range recipes {
		var dir string
		projects, dir = recipe.applyTo(t, projects)
		plan.recipeDirs = append(plan.recipeDirs, dir)
	}
	if plan.command == "" {
		projects = dropIncidental(projects)
	}
	plan.addProjects(t, projects)
	plan.scripts = harnessScripts(t, append([]string{plan.command, own, policy.ServiceCommand}, policy.CheckCommands...), projects)

	if setup := strings.TrimSpace(policy.SetupCommand); setup != "" {
		plan.Setup = setup
		plan.inspectCustomSetup(t)
		plan.Manifests = lang.Distinct(slices.Concat(plan.Manifests, t.Find(".", isDependencyManifest), filesMentioned(t, ".", setup)))
		if policy.TestCommand != "" {
			// The repository may well install its own toolchain.
			plan.Tools, plan.WantedTools = nil, lang.Distinct(append(plan.Tools, toolsRunBy(setup+"\n"+plan.command)...))
		}
		return plan, nil
	}
	plan.Tools = lang.Distinct(append(plan.Tools, toolsRunBy(cmp.Or(plan.command, own))...))
	if setups := countSetups(projects); setups > maxSetups {
		return Plan{}, &task.Problem{
			Reason: fmt.Sprintf("The repository holds %d projects with dependencies of their own, and at most %d are set up without being told how.", setups, maxSetups),
			Remedy: "Set `setup_command` and `test_command` in `.ai/config.yaml`.",
		}
	}
	return plan, nil
}

func findProjects(t *lang.Tree, command string) []lang.Project {
	text := command + "\n" + t.Concat(harnessScripts(t, []string{command}, nil))
	var projects []lang.Project
	for i, language := range slices.SortedStableFunc(slices.Values(languages.All), func(a, b *lang.Language) int { return a.SetupOrder - b.SetupOrder }) {
		if language.Detect == nil {
			continue
		}
		for _, project := range language.Detect(t, text) {
			project.Language = i
			projects = append(projects, project)
		}
	}
	return projects
}

func testsRoot(p lang.Project) bool { return p.Dir == "." && p.Test != "" && !p.Guessed }

// dropIncidental drops what only sits beside the real projects: a stray test
// file in another language, or a package.json that brings a formatter.
func dropIncidental(projects []lang.Project) []lang.Project {
	declared := func(p lang.Project) bool { return p.Test != "" && !p.Guessed }
	if !slices.ContainsFunc(projects, declared) {
		return projects
	}
	return slices.DeleteFunc(slices.Clone(projects), func(p lang.Project) bool {
		if p.Guessed {
			return p.NoTestsYet || len(p.Manifests) == 0
		}
		// A workspace's root installs for its members, and a library serves its neighbours.
		serves := func(other lang.Project) bool {
			return declared(other) && (other.Language == p.Language || other.Language < 0)
		}
		return p.Test == "" && !slices.ContainsFunc(projects, serves)
	})
}

// addProjects gathers the projects' needs into the plan.
func (p *Plan) addProjects(t *lang.Tree, projects []lang.Project) {
	var setup, warm []string
	// searchPaths holds the directories that the projects add to each variable such as PYTHONPATH.
	searchPaths := map[string][]string{}
	for i, project := range projects {
		projects[i].Uses = dependenciesOf(t, project, projects)
		if project.Setup != "" {
			setup = append(setup, subshell(project.Dir, project.Setup))
		}
		if project.Warm != "" {
			warm = append(warm, subshell(project.Dir, project.Warm))
		}
		p.Manifests = append(p.Manifests, project.Manifests...)
		p.Tools = append(p.Tools, project.Tools...)
		for _, pair := range project.Env {
			if name, dir, _ := strings.Cut(pair, "="); strings.HasSuffix(name, "PATH") {
				searchPaths[name] = append(searchPaths[name], dir)
			} else {
				p.Env = append(p.Env, pair)
			}
		}
	}
	if len(setup) > 0 {
		p.Setup = "set -e\n" + strings.Join(setup, "\n")
	}
	for name, dirs := range searchPaths {
		p.Env = append(p.Env, name+"="+strings.Join(dirs, ":"))
	}
	p.Warm = strings.Join(warm, "\n")
	p.Manifests, p.Tools, p.Env = lang.Distinct(p.Manifests), lang.Distinct(p.Tools), lang.Distinct(p.Env)
	p.InstallsOnly = !slices.ContainsFunc(projects, func(p lang.Project) bool { return p.MayBuild })
	p.projects = projects
}

var manifestWord = regexp.MustCompile(`[\w@./-]+`)

// dependenciesOf returns the directories of the projects that user's manifests mention,
// by name or by path. A chance mention only costs a few more tests.
func dependenciesOf(t *lang.Tree, user lang.Project, projects []lang.Project) []string {
	if len(projects) == 1 {
		return nil
	}
	words := map[string]bool{}
	declarations := slices.DeleteFunc(slices.Clone(user.Manifests), IsLockfile)
	for _, word := range manifestWord.FindAllString(t.Concat(declarations), -1) {
		words[word] = true
		words[path.Join(user.Dir, word)] = true
	}
	var dirs []string
	for _, other := range projects {
		if other.Dir != user.Dir && (words[other.Name] || words[other.Dir]) {
			dirs = append(dirs, other.Dir)
		}
	}
	return dirs
}

func subshell(dir, script string) string {
	if dir == "." {
		return script
	}
	return "(\ncd " + lang.Quote("./"+dir) + "\n" + script + "\n)"
}

func countSetups(projects []lang.Project) int {
	count := 0
	for _, project := range projects {
		if project.Setup != "" {
			count++
		}
	}
	return count
}

func listPaths(files fs.FS) ([]string, error) {
	// Git lists a large tree far faster than it can be walked.
	if lister, ok := files.(interface{ Paths() ([]string, error) }); ok {
		return lister.Paths()
	}
	var paths []string
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, name)
		}
		return err
	})
	return paths, err
}

// readsHistory matches a script that takes files from git's objects instead of from the checkout.
var readsHistory = regexp.MustCompile(`\bgit (-C \S+ )?(archive|show|cat-file|worktree|checkout-index|ls-files|ls-tree|clone( -\S+)* "?(\.|\$PWD|/workspace))|git\+file:`)

// inspectCustomSetup says what can be told of a repository's own setup command without running it.
func (p *Plan) inspectCustomSetup(t *lang.Tree) {
	text := p.Setup + "\n" + t.Concat(slices.DeleteFunc(filesMentioned(t, ".", p.Setup), isDependencyManifest))
	p.InstallsOnly = false
	p.ReadsHistory = readsHistory.MatchString(text)
	p.InstallsByName = languages.Regexp(lang.InstallsByName).MatchString(text)
}
