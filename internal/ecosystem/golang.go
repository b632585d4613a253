package ecosystem

import (
	"path"
	"slices"

	"golang.org/x/mod/modfile"
)

// goProjects finds every module, since "./..." stops at a nested one.
func goProjects(t *tree, _ string) []project {
	var projects []project
	for _, dir := range t.projectDirs("go.mod") {
		goMod := []byte(t.text(dir, "go.mod"))
		p := project{
			dir:       dir,
			name:      modfile.ModulePath(goMod),
			manifests: t.existing(dir, "go.mod", "go.sum", "vendor/modules.txt"),
			tools:     []string{"go"},
			// A go.mod that asks for a newer Go gets it from the module proxy.
			env: []string{"GOTOOLCHAIN=auto"},
		}
		goTool, vendored := "go", t.has(dir, "vendor/modules.txt")
		if root, members := goWorkspace(t, dir); slices.Contains(members, dir) {
			p.manifests = append(p.manifests, t.existing(root, "go.work", "go.work.sum")...)
			vendored = t.has(root, "vendor/modules.txt")
		} else if root != "" {
			goTool = "GOWORK=off go"
		}
		if parsed, err := modfile.ParseLax("go.mod", goMod, nil); !vendored && (err != nil || len(parsed.Require) > 0) {
			p.setup = goTool + " mod download"
		}
		// A module that only pins tools has no package, and "go test" fails on it.
		if dir == "." || hasGoPackage(t, dir) {
			p.warm = goTool + " test -count=1 -exec=true ./..."
			p.test = goTool + " test -count=1 ./..."
		}
		projects = append(projects, p)
	}
	return projects
}

func hasGoPackage(t *tree, dir string) bool {
	return len(t.find(dir, func(name string) bool { return path.Ext(name) == ".go" && name != "tools.go" })) > 0
}

// goWorkspace returns the directory of the go.work that governs dir, or "", and its modules.
func goWorkspace(t *tree, dir string) (root string, members []string) {
	for root = dir; !t.has(root, "go.work"); root = path.Dir(root) {
		if root == "." {
			return "", nil
		}
	}
	work, err := modfile.ParseWork("go.work", []byte(t.text(root, "go.work")), nil)
	if err != nil {
		return root, nil
	}
	for _, use := range work.Use {
		members = append(members, path.Join(root, use.Path))
	}
	return root, members
}
