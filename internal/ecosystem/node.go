package ecosystem

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"
)

var (
	nodeEnv = []string{
		// Task runners must not replay an old result.
		"TURBO_FORCE=true", "NX_SKIP_NX_CACHE=true",
		"npm_config_fund=false", "npm_config_update_notifier=false",
	}
	nodeFiles = []string{
		"package.json", "package-lock.json", "npm-shrinkwrap.json", ".npmrc",
		"pnpm-lock.yaml", "pnpm-workspace.yaml", "yarn.lock", ".yarnrc.yml",
	}

	// fansOut matches a root script that only runs each member's own.
	fansOut     = regexp.MustCompile(`^(npm|pnpm|yarn) [^&|;]*(--workspaces|-ws|-r|--recursive|workspaces)\b[^&|;]*$`)
	placeholder = regexp.MustCompile(`^(echo [^&|;]*)?(&&|;)?\s*(exit \d+|true)?$`)
	nodeRelease = regexp.MustCompile(`(?m)^[v>=^~ ]*(\d+)`)
)

type packageJSON struct {
	Name                 string
	PackageManager       string
	Engines              struct{ Node string }
	Scripts              map[string]string
	Workspaces           json.RawMessage
	Dependencies         map[string]string
	DevDependencies      map[string]string
	OptionalDependencies map[string]string
	PeerDependencies     map[string]string
	// broken is set when the file is there and is not JSON.
	broken bool
}

func (t *tree) packageJSON(dir string) packageJSON {
	var pkg packageJSON
	data := []byte(t.text(dir, "package.json"))
	// A field of an odd type is skipped, and the others are still filled.
	_ = json.Unmarshal(data, &pkg)
	pkg.broken = len(data) > 0 && !json.Valid(data)
	return pkg
}

func (p packageJSON) hasTestScript() bool {
	return !placeholder.MatchString(strings.TrimSpace(p.Scripts["test"]))
}

func (p packageJSON) hasDependencies() bool {
	return len(p.Dependencies)+len(p.DevDependencies)+len(p.OptionalDependencies)+len(p.PeerDependencies) > 0
}

func nodeProjects(t *tree, _ string) []project {
	dirs := t.projectDirs("package.json")
	if len(dirs) == 0 && usesNodeTest(t, ".") {
		return []project{{dir: ".", test: "node --test", tools: []string{"node"}, guessed: true}}
	}
	var projects []project
	var covered []string
	for _, dir := range dirs {
		if withinAny(covered, dir) {
			continue
		}
		pkg := t.packageJSON(dir)
		manager, install := nodeManager(t, dir, pkg)
		memberDirs := workspaceMembers(t, dir, pkg)
		if len(memberDirs) == 0 && !pkg.hasDependencies() && !pkg.broken && !t.hasInstallScript(dir) {
			manager, install = "npm", "" // with nothing to install, no other manager is worth a download
		}
		root := nodeProject(t, dir, pkg, manager)
		root.setup, root.mayBuild = install, t.nodeMayBuild(append([]string{dir}, memberDirs...))
		var members []project
		for _, member := range memberDirs {
			members = append(members, nodeProject(t, member, t.packageJSON(member), manager))
		}
		if slices.ContainsFunc(members, func(p project) bool { return p.test != "" }) &&
			(!pkg.hasTestScript() || fansOut.MatchString(pkg.Scripts["test"])) {
			root.test = ""
		} else {
			for _, member := range members {
				root.manifests = append(root.manifests, member.manifests...)
			}
			members = nil
		}
		if len(memberDirs) > 0 || pkg.hasTestScript() {
			covered = append(covered, dir)
		}
		projects = append(append(projects, root), members...)
	}
	return projects
}

// workspaceMembers returns the directories of the packages that dir installs along with its own.
func workspaceMembers(t *tree, dir string, pkg packageJSON) []string {
	// The globs are a list, or the "packages" of an object. Whichever is not there adds nothing.
	var globs struct{ Packages []string }
	_ = json.Unmarshal(pkg.Workspaces, &globs.Packages)
	_ = json.Unmarshal(pkg.Workspaces, &globs)
	_ = yaml.Unmarshal([]byte(t.text(dir, "pnpm-workspace.yaml")), &globs)

	var members []string
	for _, file := range t.find(dir, named("package.json")) {
		member, listed := path.Dir(file), false
		for _, pattern := range globs.Packages {
			pattern, excludes := strings.CutPrefix(pattern, "!")
			if doublestar.MatchUnvalidated(path.Clean(pattern), relative(dir, member)) {
				listed = !excludes
			}
		}
		if listed && member != dir {
			members = append(members, member)
		}
	}
	return members
}

func nodeProject(t *tree, dir string, pkg packageJSON, manager string) project {
	node := atLeast("node", nodeRelease, t.joined(t.existing(dir, ".nvmrc", ".node-version"))+pkg.Engines.Node)
	p := project{dir: dir, name: pkg.Name, manifests: t.existing(dir, nodeFiles...), tools: []string{node}, env: nodeEnv}
	switch {
	case pkg.hasTestScript():
		p.test = manager + " test"
	case len(t.find(dir, named("package.json"))) == 1 && usesNodeTest(t, dir):
		p.test, p.guessed = "node --test", true
	}
	return p
}

func usesNodeTest(t *tree, dir string) bool {
	files := slices.DeleteFunc(t.find(dir, isJavaScript), func(file string) bool { return !conventionalTest(file) })
	return strings.Contains(t.sample(files), "node:test")
}

func isJavaScript(name string) bool { return named(".js", ".cjs", ".mjs")(path.Ext(name)) }
