package ci

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/config"
)

var (
	// setupAction matches the usual names of actions that install a program.
	setupAction = regexp.MustCompile(`^(?:actions?-)?(?:(?:setup|install|get)-([a-z]+)|([a-z]+)-toolchain)(?:-action|-toolchain)?$`)
	// languageNames have a version that matters. Any other program is wanted only if a command calls it.
	languageNames = []string{"python", "node", "go", "java", "rust", "ruby", "php"}
	// selfInstalled come with the setup of their languages.
	selfInstalled = []string{"uv", "poetry", "pdm", "hatch", "pnpm", "yarn", "gradle", "action"}
	serviceName   = regexp.MustCompile(`postgres|redis|valkey|mysql|mariadb`)
)

// addAction takes from an action what its name and inputs say. Only the repository's own are read.
func (j *job) addAction(uses string, inputs []string, s scope, in stepContext, depth int) {
	input := func(names ...string) string {
		for _, name := range names {
			if content := lookUp(inputs, name); content != "" {
				return content
			}
		}
		return ""
	}
	if strings.HasPrefix(uses, "./") {
		j.addLocalAction(path.Clean(uses), inputs, s, in, depth)
		return
	}
	action, ref, _ := strings.Cut(strings.ToLower(uses), "@")
	name := path.Base(strings.Replace(action, "actions-rs/toolchain", "rust-toolchain", 1))
	for _, language := range languageNames {
		if file := input(language + "-version-file"); file != "" || input(language+"-version") != "" {
			j.addLanguage(language, cmp.Or(input(language+"-version"), j.versionIn(file, language)), s.matrix)
		}
	}
	program := ""
	if match := setupAction.FindStringSubmatch(name); match != nil {
		program = match[1] + match[2]
	}
	switch {
	case name == "checkout":
		if input("repository") == "" && inWorkspace(input("path")) != "." {
			j.checkedOutAt = inWorkspace(input("path"))
		}
	case serviceName.MatchString(action):
		service := serviceName.FindString(action)
		j.addContainer("", service+":"+input(service+"-version", service+"ql version", service+" version", "version"), inputs, "")
	case program == "rust":
		j.addLanguage(program, cmp.Or(input("toolchain"), strings.TrimPrefix(ref, "v1")), s.matrix)
	case slices.Contains(languageNames, program):
		j.addLanguage(program, "", s.matrix)
	case program != "" && !slices.Contains(selfInstalled, program):
		j.offered = append(j.offered, program)
	case strings.Contains(name, "apt"):
		j.addPackages(strings.Fields(input("packages")))
	case name == "cargo":
		j.addScript(in, "cargo "+input("command")+" "+input("args"))
	case strings.Contains(name, "gradle") && input("arguments") != "":
		j.addScript(in, "./gradlew "+input("arguments"))
	case strings.Contains(name, "retry") || strings.Contains(name, "xvfb"):
		j.addScript(in, input("run", "command"))
	}
}

func (j *job) addLocalAction(dir string, inputs []string, s scope, in stepContext, depth int) {
	files := j.tree.Existing(dir, "action.yml", "action.yaml")
	if len(files) == 0 || depth == maxNesting {
		return
	}
	action := j.parse(files[0])
	s.inputs, s.actionDir = withDefaults(object(inputs...), get(action, "inputs")), dir
	j.addSteps(get(action, "runs", "steps"), s, stepContext{env: in.env}, depth+1)
}

var (
	plainVersion = regexp.MustCompile(`^v?(\d+(\.\d+){0,2})(\.x|\.\*|-dev|\.0-\w+(\.\d+)?)*$`)
	// versionLine finds the version in a file that holds nothing else, or in a version manager's list.
	versionLine = regexp.MustCompile(`(?m)^(?:([a-z]+)[ -]+)?(v?\d[\w.-]*)\s*$`)
)

// parseVersion returns "", which takes any version, for a range, a channel, or another implementation of the language.
func parseVersion(language, version string) string {
	lines := strings.Fields(version) // Of several, the last is the default.
	if len(lines) == 0 {
		return ""
	}
	version = lines[len(lines)-1]
	if language == "java" {
		version = digits.FindString(strings.TrimPrefix(strings.TrimLeft(version, "abcdefghijklmnopqrstuvwxyz-"), "1.")) // A vendor may come first.
	}
	match := plainVersion.FindStringSubmatch(version)
	if match == nil {
		return ""
	}
	// A patch release would seldom be on the host, and changes nothing that tests depend on.
	parts := strings.Split(match[1], ".")
	if language == "node" || language == "java" {
		return parts[0]
	}
	if len(parts) == 1 {
		return ""
	}
	return parts[0] + "." + parts[1]
}

func (r *reader) versionIn(file, language string) string {
	for _, match := range versionLine.FindAllStringSubmatch(r.tree.Text(".", file), -1) {
		// The version in go.mod is only the oldest that will do.
		if strings.HasPrefix(match[1], language) && path.Ext(file) != ".mod" || match[1] == "" {
			return match[2]
		}
	}
	return ""
}

// addLanguage asks for a version. The others on its axis of the matrix will do as well.
func (j *job) addLanguage(language, version string, entry value) {
	toolchain := config.Toolchain{Name: language, Version: parseVersion(language, version), Optional: true}
	at := slices.IndexFunc(j.needs.Toolchains, func(old config.Toolchain) bool { return old.Name == language })
	if at >= 0 && toolchain.Version == "" {
		return
	}
	for _, axis := range fields(entry) {
		if toolchain.Version == "" || words(axis.value) != version {
			continue
		}
		for _, other := range j.entries {
			if fallback := parseVersion(language, words(get(other, axis.name))); fallback != "" && fallback != toolchain.Version && !slices.Contains(toolchain.Fallbacks, fallback) {
				toolchain.Fallbacks = append(toolchain.Fallbacks, fallback)
			}
		}
	}
	if at >= 0 {
		j.needs.Toolchains[at] = toolchain
	} else {
		j.needs.Toolchains = append(j.needs.Toolchains, toolchain)
	}
}

// needlessPackage matches what a sandbox has anyway, and what serves other platforms or a linter.
var needlessPackage = regexp.MustCompile(`^(sudo|git|curl|ca-certificates|gnupg|locales|tzdata|apt-.*|software-properties-common|valgrind|lcov|gcovr|ccache|doxygen|` +
	`(clang|llvm|lld|gcc|g\+\+|libc6|binutils|qemu|(lib)?python3?|locales|docker|texlive|musl)([\d.-].*)?)$`)

func (j *job) addPackages(names []string) {
	for _, name := range names {
		name, _, _ = strings.Cut(name, "=")
		if toolchain, err := config.ParseToolchain(name, ""); err == nil && !needlessPackage.MatchString(name) && !anyMark.MatchString(name) {
			toolchain.Optional = true
			j.needs.Toolchains = append(j.needs.Toolchains, toolchain)
		}
	}
}
