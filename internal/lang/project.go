package lang

import (
	"regexp"
	"slices"
	"strings"
)

// Project is one directory that a single tool builds and tests.
// Its scripts start in that directory.
type Project struct {
	Dir string
	// Language is set by the caller of Language.Detect.
	Language int
	// Name is what other projects' manifests call it.
	Name      string
	Setup     string
	Warm      string
	Test      string
	Manifests []string
	Tools     []string
	Env       []string
	// MayBuild is set when setup may build or copy the repository's code, and the tests would not do so again.
	MayBuild bool
	// Guessed is set when no manifest stands behind the test command, so that
	// a command which the repository spells out is preferred.
	Guessed bool
	// NoTestsYet is set when the command would fail until a change brings the first test.
	NoTestsYet bool
	// Uses holds the directories of the projects that this one depends on.
	Uses []string
}

// Tool describes how one kind of installation is laid out.
type Tool struct {
	Name, Title string
	// Aliases lists other names that people give it.
	Aliases string
	// Programs come with it. The first is the one that is looked for.
	Programs []string
	// Marker is a glob that matches below the root of an installation, and of nothing else.
	Marker string
	// RootArgs are arguments that make the program print its root, after RootLabel.
	// They get past the shim of any version manager.
	RootArgs  []string
	RootLabel string
	// Parts are globs for what a sandbox sees of the root. The rest may hold credentials.
	Parts []string
	// RootVariable names the root in the environment.
	RootVariable string
	// Shim names a version manager's program that the system's own directories may hold in the tool's place.
	Shim string
	// HostEnv returns the variables for running the program on the host.
	HostEnv func(program string) []string

	// VersionArgs lists the arguments that make the program print its version, if not --version.
	VersionArgs string
	// OldPrefix is what early versions began with, and later ones dropped.
	OldPrefix string
	// Usual is the version to download when any will do. Empty means the newest.
	Usual string
	// Conda lists its packages on conda-forge, if they are not just Name. The first has its version.
	Conda string
	// CompilerEnv lets those packages use the system's C compiler.
	CompilerEnv []string
	// Image is its official container image, up to the version. That must have bash and git.
	Image string
	// ImageEnv moves what images keep in their read-only root to the home directory, which "~" stands for.
	ImageEnv []string
}

// Distinct returns the words in order, each once.
func Distinct(words []string) []string { return slices.Compact(slices.Sorted(slices.Values(words))) }

// ToolVersion names a toolchain, with the version that the pattern's group finds in text.
func ToolVersion(tool string, version *regexp.Regexp, text string) string {
	if match := version.FindStringSubmatch(text); match != nil {
		return tool + "@" + match[1]
	}
	return tool
}

var plainWord = regexp.MustCompile(`^[\w@%+:,./-]+$`)

// Quote makes a repository's text one word of a script.
func Quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
