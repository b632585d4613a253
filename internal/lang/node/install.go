package node

import (
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
)

var (
	pnpmLockFormat = regexp.MustCompile(`lockfileVersion: '?(\d)`)
	pinnedManager  = regexp.MustCompile(`^(pnpm|yarn)@(\d[\w.-]*)`)
)

// rebuildEach runs the dependencies' install scripts one at a time. Many fetch
// a browser or data from hosts that a sandbox cannot reach, and few tests need that.
const rebuildEach = `for dir in node_modules/* node_modules/@*/*; do
if [ -e "$dir/binding.gyp" ] || grep -qsE '"(pre|post)?install":' "$dir/package.json"; then
npm rebuild "${dir#node_modules/}" || echo "Going on without the install script of $dir."
fi
done`

// ownScripts are the project's own install scripts, which must succeed.
const ownScripts = `for script in preinstall install postinstall prepare; do npm run --if-present --ignore-scripts "$script"; done`

// nodeManager returns the package manager of a directory, and the script that installs with it.
func nodeManager(t *lang.Tree, dir string, pkg packageJSON) (manager, install string) {
	var version string
	if pin := pinnedManager.FindStringSubmatch(pkg.PackageManager); pin != nil {
		manager, version = pin[1], pin[2]
	} else if !strings.HasPrefix(pkg.PackageManager, "npm@") {
		manager, version = managerOfLockfile(t, dir)
	}
	switch {
	case manager == "pnpm":
		return manager, installManager("pnpm", "pnpm", version) +
			installWithFallback("pnpm install --frozen-lockfile", "pnpm install --no-frozen-lockfile", "pnpm rebuild || true")
	case manager == "yarn" && strings.Split(version, ".")[0] == "1":
		const yarn = "yarn install --pure-lockfile --ignore-engines --non-interactive"
		return manager, installManager("yarn", "yarn", version) + installWithFallback(yarn, yarn, rebuildEach)
	case manager == "yarn":
		return manager, installManager("yarn", "@yarnpkg/cli-dist", version) + "yarn install --no-immutable"
	case t.Has(dir, "package-lock.json") || t.Has(dir, "npm-shrinkwrap.json"):
		return "npm", installWithFallback("npm ci", "npm install --no-save --force", rebuildEach)
	default:
		return "npm", installWithFallback("npm install --no-package-lock", "npm install --no-package-lock --force", rebuildEach)
	}
}

// installWithFallback follows a strict install with one that gets past a lockfile which a
// change left behind, conflicting peers, and a dependency's failing script.
func installWithFallback(strict, loose, rebuild string) string {
	return "if ! " + strict + "; then\n" + loose + " --ignore-scripts\n" + rebuild + "\n" + ownScripts + "\nfi"
}

func managerOfLockfile(t *lang.Tree, dir string) (manager, version string) {
	switch {
	case t.Has(dir, "pnpm-lock.yaml") || t.Has(dir, "pnpm-workspace.yaml"):
		switch format := pnpmLockFormat.FindStringSubmatch(t.Text(dir, "pnpm-lock.yaml")); {
		case format != nil && format[1] == "5":
			return "pnpm", "7"
		case format != nil && format[1] == "6":
			return "pnpm", "8"
		}
		return "pnpm", "10"
	case t.Has(dir, "package-lock.json") || !t.Has(dir, "yarn.lock"):
		return "npm", ""
	case strings.Contains(t.Text(dir, "yarn.lock"), "\n__metadata:"):
		return "yarn", "4"
	}
	return "yarn", "1"
}

// installManager returns a line that installs a package manager unless that version is at hand.
func installManager(program, npmPackage, version string) string {
	return `case "$(` + program + ` --version 2>/dev/null)." in ` + version + `.*) ;; *) ` +
		`npm install --global --force --prefix "$HOME/.local" ` + npmPackage + "@" + version + "; hash -r ;; esac\n"
}

var (
	// installScripts are those of a package's own scripts that an install runs.
	installScripts = []string{"preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "postprepare", "pnpm:devPreinstall"}
	// localNodeFiles matches a manifest that has packages copied, or patched, from the repository.
	localNodeFiles = regexp.MustCompile(`(?i)file:|patch|inject|install-links|"\.{1,2}/[^"]*\.(tgz|tar\.gz)"`)
)

func hasInstallScript(t *lang.Tree, dir string) bool {
	scripts := readPackageJSON(t, dir).Scripts
	return t.Has(dir, "binding.gyp") || slices.ContainsFunc(installScripts, func(name string) bool { return scripts[name] != "" })
}

// nodeMayBuild reports whether installing the packages in dirs may run or copy the repository's own code.
func nodeMayBuild(t *lang.Tree, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		declarations := t.Existing(dir, "package.json", ".npmrc", "pnpm-workspace.yaml", ".yarnrc.yml")
		return hasInstallScript(t, dir) || localNodeFiles.MatchString(t.Concat(declarations))
	})
}
