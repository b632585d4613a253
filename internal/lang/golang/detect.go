package golang

import (
	"path"
	"slices"

	"golang.org/x/mod/modfile"

	"github.com/agentfix/agentfix/internal/lang"
)

// goProjects finds every module, since "./..." stops at a nested one.
func goProjects(t *lang.Tree, _ string) []lang.Project {
	var projects []lang.Project
	for _, dir := range t.ProjectDirs("go.mod") {
		goMod := []byte(t.Text(dir, "go.mod"))
		p := lang.Project{
			Dir:       dir,
			Name:      modfile.ModulePath(goMod),
			Manifests: t.Existing(dir, "go.mod", "go.sum", "vendor/modules.txt"),
			Tools:     []string{"go"},
			// A go.mod that asks for a newer Go gets it from the module proxy.
			Env: []string{"GOTOOLCHAIN=auto"},
		}
		goTool, vendored := "go", t.Has(dir, "vendor/modules.txt")
		if root, members := goWorkspace(t, dir); slices.Contains(members, dir) {
			p.Manifests = append(p.Manifests, t.Existing(root, "go.work", "go.work.sum")...)
			vendored = t.Has(root, "vendor/modules.txt")
		} else if root != "" {
			goTool = "GOWORK=off go"
		}
		if parsed, err := modfile.ParseLax("go.mod", goMod, nil); !vendored && (err != nil || len(parsed.Require) > 0) {
			p.Setup = goTool + " mod download"
		}
		// A module that only pins tools has no package, and "go test" fails on it.
		if dir == "." || hasGoPackage(t, dir) {
			p.Warm = goTool + " test -count=1 -exec=true ./..."
			p.Test = goTool + " test -count=1 ./..."
		}
		projects = append(projects, p)
	}
	return projects
}

func hasGoPackage(t *lang.Tree, dir string) bool {
	return len(t.Find(dir, func(name string) bool { return path.Ext(name) == ".go" && name != "tools.go" })) > 0
}

// goWorkspace returns the directory of the go.work that governs dir, or "", and its modules.
func goWorkspace(t *lang.Tree, dir string) (root string, members []string) {
	for root = dir; !t.Has(root, "go.work"); root = path.Dir(root) {
		if root == "." {
			return "", nil
		}
	}
	work, err := modfile.ParseWork("go.work", []byte(t.Text(root, "go.work")), nil)
	if err != nil {
		return root, nil
	}
	for _, use := range work.Use {
		members = append(members, path.Join(root, use.Path))
	}
	return root, members
}
