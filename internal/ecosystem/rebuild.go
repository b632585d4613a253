package ecosystem

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// DownloadDirs are where package managers keep, below the home directory, what they fetch.
// What is there goes by version or by content, so it cannot stand in for changed sources.
var DownloadDirs = []string{
	".npm", ".cache/yarn", ".yarn/berry", ".cache/pnpm", ".local/share/pnpm/store", ".bun/install/cache",
	".cache/node", ".cache/node-gyp", ".cache/ms-playwright", ".cache/puppeteer", ".cache/Cypress",
	".cache/pip", ".cache/uv", ".cache/pypoetry/cache", ".cache/pypoetry/artifacts", ".cache/pipenv", ".cache/pdm",
	"go/pkg/mod", "go/pkg/sumdb", ".cache/go-build", ".cargo/registry", ".cargo/git",
	".m2/repository", ".m2/wrapper", ".gradle/caches", ".gradle/wrapper", ".ivy2/cache", ".cache/coursier",
	".bundle/cache", ".cache/composer", ".composer/cache", ".nuget/packages", ".hex/packages", ".pub-cache",
}

// VenvDir is the virtual environment, below the home directory.
const VenvDir = ".venv"

var (
	// installScripts are those of a package's own scripts that an install runs.
	installScripts = []string{"preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "postprepare", "pnpm:devPreinstall"}
	// localNodeFiles matches a manifest that has packages copied, or patched, from the repository.
	localNodeFiles = regexp.MustCompile(`(?i)file:|patch|inject|install-links|"\.{1,2}/[^"]*\.(tgz|tar\.gz)"`)
	// readsHistory matches a script that takes files from git's objects instead of from the checkout.
	readsHistory = regexp.MustCompile(`\bgit (-C \S+ )?(archive|show|cat-file|worktree|checkout-index|ls-files|ls-tree|clone( -\S+)* "?(\.|\$PWD|/workspace))|git\+file:`)
)

func (t *tree) hasInstallScript(dir string) bool {
	scripts := t.packageJSON(dir).Scripts
	return t.has(dir, "binding.gyp") || slices.ContainsFunc(installScripts, func(name string) bool { return scripts[name] != "" })
}

// nodeMayBuild reports whether installing the packages in dirs may run or copy the repository's own code.
func (t *tree) nodeMayBuild(dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		declarations := t.existing(dir, "package.json", ".npmrc", "pnpm-workspace.yaml", ".yarnrc.yml")
		return t.hasInstallScript(dir) || localNodeFiles.MatchString(t.joined(declarations))
	})
}

// mayBuild reports whether anything but packages from an index is installed.
func (m *pythonManifest) mayBuild() bool {
	isLocal := func(line string) bool {
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		return strings.Contains(line, "/") || strings.HasPrefix(line, ".") || strings.HasPrefix(line, "-") && !strings.HasPrefix(line, "--hash")
	}
	return m.needsInstall && (m.isPackage || m.installer != pip || slices.ContainsFunc(m.declared, isLocal))
}

// describeOwnSetup says what can be told of a repository's own setup command without running it.
func (p *Plan) describeOwnSetup(t *tree) {
	text := p.Setup + "\n" + t.joined(slices.DeleteFunc(t.namedBy(".", p.Setup), isDependencyManifestPath))
	p.InstallsOnly = false
	p.ReadsHistory = readsHistory.MatchString(text)
	p.InstallsByName = strings.Contains(text, "--find-links") || strings.Contains(text, "--no-index")
}

func isDependencyManifestPath(file string) bool { return isDependencyManifest(path.Base(file)) }
