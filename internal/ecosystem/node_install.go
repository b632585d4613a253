package ecosystem

import (
	"regexp"
	"strings"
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
func nodeManager(t *tree, dir string, pkg packageJSON) (manager, install string) {
	var version string
	if pin := pinnedManager.FindStringSubmatch(pkg.PackageManager); pin != nil {
		manager, version = pin[1], pin[2]
	} else if !strings.HasPrefix(pkg.PackageManager, "npm@") {
		manager, version = managerOfLockfile(t, dir)
	}
	switch {
	case manager == "pnpm":
		return manager, provide("pnpm", "pnpm", version) +
			orLoosely("pnpm install --frozen-lockfile", "pnpm install --no-frozen-lockfile", "pnpm rebuild || true")
	case manager == "yarn" && strings.Split(version, ".")[0] == "1":
		const yarn = "yarn install --pure-lockfile --ignore-engines --non-interactive"
		return manager, provide("yarn", "yarn", version) + orLoosely(yarn, yarn, rebuildEach)
	case manager == "yarn":
		return manager, provide("yarn", "@yarnpkg/cli-dist", version) + "yarn install --no-immutable"
	case t.has(dir, "package-lock.json") || t.has(dir, "npm-shrinkwrap.json"):
		return "npm", orLoosely("npm ci", "npm install --no-save --force", rebuildEach)
	default:
		return "npm", orLoosely("npm install --no-package-lock", "npm install --no-package-lock --force", rebuildEach)
	}
}

// orLoosely follows a strict install with one that gets past a lockfile which a
// change left behind, conflicting peers, and a dependency's failing script.
func orLoosely(strict, loose, rebuild string) string {
	return "if ! " + strict + "; then\n" + loose + " --ignore-scripts\n" + rebuild + "\n" + ownScripts + "\nfi"
}

func managerOfLockfile(t *tree, dir string) (manager, version string) {
	switch {
	case t.has(dir, "pnpm-lock.yaml") || t.has(dir, "pnpm-workspace.yaml"):
		switch format := pnpmLockFormat.FindStringSubmatch(t.text(dir, "pnpm-lock.yaml")); {
		case format != nil && format[1] == "5":
			return "pnpm", "7"
		case format != nil && format[1] == "6":
			return "pnpm", "8"
		}
		return "pnpm", "10"
	case t.has(dir, "package-lock.json") || !t.has(dir, "yarn.lock"):
		return "npm", ""
	case strings.Contains(t.text(dir, "yarn.lock"), "\n__metadata:"):
		return "yarn", "4"
	}
	return "yarn", "1"
}

// provide returns a line that installs a package manager unless that version is at hand.
func provide(program, npmPackage, version string) string {
	return `case "$(` + program + ` --version 2>/dev/null)." in ` + version + `.*) ;; *) ` +
		`npm install --global --force --prefix "$HOME/.local" ` + npmPackage + "@" + version + "; hash -r ;; esac\n"
}
