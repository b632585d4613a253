package node

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"

	"github.com/agentfix/agentfix/internal/lang"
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

	// runsMembersOnly matches a root script that only runs each member's own.
	runsMembersOnly = regexp.MustCompile(`^(npm|pnpm|yarn|bun) [^&|;]*(--workspaces?|-ws|-r|--recursive|--filter|workspaces?)\b[^&|;]*$`)
	placeholder     = regexp.MustCompile(`^(echo [^&|;]*)?(&&|;)?\s*(exit \d+|true)?$`)
	nodeRelease     = regexp.MustCompile(`(?m)^[v>=^~ ]*(\d+)`)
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

func readPackageJSON(t *lang.Tree, dir string) packageJSON {
	var pkg packageJSON
	data := []byte(t.Text(dir, "package.json"))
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

func nodeProjects(t *lang.Tree, _ string) []lang.Project {
	dirs := t.ProjectDirs("package.json")
	if len(dirs) == 0 && usesNodeTest(t, ".") {
		return []lang.Project{{Dir: ".", Test: "node --test", Tools: []string{"node"}, Guessed: true}}
	}
	var projects []lang.Project
	var covered []string
	for _, dir := range dirs {
		if lang.WithinAny(covered, dir) {
			continue
		}
		pkg := readPackageJSON(t, dir)
		manager, install := nodeManager(t, dir, pkg)
		memberDirs := workspaceMembers(t, dir, pkg)
		if len(memberDirs) == 0 && !pkg.hasDependencies() && !pkg.broken && !hasInstallScript(t, dir) {
			manager, install = "npm", "" // with nothing to install, no other manager is worth a download
		}
		root := nodeProject(t, dir, pkg, manager)
		root.Setup, root.MayBuild = install, nodeMayBuild(t, append([]string{dir}, memberDirs...))
		var members []lang.Project
		for _, member := range memberDirs {
			members = append(members, nodeProject(t, member, readPackageJSON(t, member), manager))
		}
		if slices.ContainsFunc(members, func(p lang.Project) bool { return p.Test != "" }) &&
			(!pkg.hasTestScript() || runsMembersOnly.MatchString(pkg.Scripts["test"])) {
			root.Test = ""
		} else {
			for _, member := range members {
				root.Manifests = append(root.Manifests, member.Manifests...)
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
func workspaceMembers(t *lang.Tree, dir string, pkg packageJSON) []string {
	// The globs are a list, or the "packages" of an object. Whichever is not there adds nothing.
	var globs struct{ Packages []string }
	_ = json.Unmarshal(pkg.Workspaces, &globs.Packages)
	_ = json.Unmarshal(pkg.Workspaces, &globs)
	_ = yaml.Unmarshal([]byte(t.Text(dir, "pnpm-workspace.yaml")), &globs)

	var members []string
	for _, file := range t.Find(dir, lang.Named("package.json")) {
		member, listed := path.Dir(file), false
		for _, pattern := range globs.Packages {
			pattern, excludes := strings.CutPrefix(pattern, "!")
			if doublestar.MatchUnvalidated(path.Clean(pattern), lang.Relative(dir, member)) {
				listed = !excludes
			}
		}
		if listed && member != dir {
			members = append(members, member)
		}
	}
	return members
}

func nodeProject(t *lang.Tree, dir string, pkg packageJSON, manager string) lang.Project {
	node := lang.ToolVersion("node", nodeRelease, pkg.Engines.Node)
	if pin := nodeRelease.FindStringSubmatch(t.Concat(t.Existing(dir, ".nvmrc", ".node-version"))); pin != nil {
		node = "node=" + pin[1]
	}
	p := lang.Project{Dir: dir, Name: pkg.Name, Manifests: t.Existing(dir, nodeFiles...), Tools: []string{node}, Env: nodeEnv}
	switch {
	case pkg.hasTestScript():
		p.Test = manager + " test"
	case len(t.Find(dir, lang.Named("package.json"))) == 1 && usesNodeTest(t, dir):
		p.Test, p.Guessed = "node --test", true
	}
	return p
}

func usesNodeTest(t *lang.Tree, dir string) bool {
	files := slices.DeleteFunc(t.Find(dir, isJavaScript), func(file string) bool { return !t.IsTest(file) })
	return strings.Contains(t.Sample(files), "node:test")
}

func isJavaScript(name string) bool { return lang.Named(".js", ".cjs", ".mjs")(path.Ext(name)) }

func testScripts(t *lang.Tree, dir string) (scripts []string) {
	byName := readPackageJSON(t, dir).Scripts
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if strings.Contains(name, "test") {
			scripts = append(scripts, byName[name])
		}
	}
	return scripts
}
