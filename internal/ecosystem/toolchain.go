package ecosystem

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/sandbox"
)

// Toolchain is what a sandbox needs in order to use the host's compilers and interpreters.
type Toolchain struct {
	// Mounts keep the host's paths, which scripts and libraries have built in.
	Mounts []sandbox.Mount
	// Env holds PATH, led by HomePath, and what else the programs need.
	Env []string
	// Fingerprint changes when one of the installations does.
	Fingerprint string
}

// toolchain describes how one kind of installation is laid out.
type toolchain struct {
	name, title string
	// programs come with it. The first is the one that is looked for.
	programs []string
	// marker is a glob that matches below the root of an installation, and of nothing else.
	marker string
	// ask are arguments that make the program print its root, after label.
	// They get past the shim of any version manager.
	ask   []string
	label string
	// parts are globs for what a sandbox sees of the root. The rest may hold credentials.
	parts []string
	// rootVariable names the root in the environment.
	rootVariable string
}

var toolchains = []toolchain{
	{
		name: "go", title: "Go", programs: []string{"go"}, marker: "pkg/tool", ask: []string{"env", "GOROOT"},
		parts: []string{"VERSION", "go.env", "api", "bin", "lib", "misc", "pkg", "src"},
	},
	{
		name: "node", title: "Node.js", programs: []string{"node", "npm", "npx"}, marker: "include/node",
		ask:   []string{"-p", "path.resolve(process.execPath, '../..')"},
		parts: []string{"bin", "include", "lib"},
	},
	{
		name: "python", title: "Python", programs: []string{"python3", "python", "pytest"}, marker: "lib*/python3*/os.py",
		ask:   []string{"-c", "import sys; print(sys.base_prefix)"},
		parts: []string{"bin", "include", "lib", "lib64"},
	},
	{
		name: "rust", title: "Rust", programs: []string{"rustc", "cargo"}, marker: "lib/rustlib", ask: []string{"--print", "sysroot"},
		parts: []string{"bin", "lib", "libexec"},
	},
	{
		name: "java", title: "A Java development kit", programs: []string{"javac", "java"}, marker: "release",
		ask: []string{"-J-XshowSettings:properties", "-version"}, label: "java.home = ",
		parts:        []string{"release", "bin", "conf", "include", "jmods", "jre", "lib"},
		rootVariable: "JAVA_HOME",
	},
	{
		name: "maven", title: "Maven", programs: []string{"mvn"}, marker: "bin/m2.conf", ask: []string{"-B", "--version"}, label: "Maven home: ",
		parts: []string{"bin", "boot", "conf/logging", "lib"},
	},
	{name: "gradle", title: "Gradle", programs: []string{"gradle"}, marker: "lib/gradle-launcher-*.jar", parts: []string{"bin", "lib"}},
	{name: "make", title: "Make", programs: []string{"make"}},
}

// Toolchains returns every toolchain that the host has, since a Makefile or a
// script may call any of them. Those named in tools must be among them:
// otherwise the error is a *task.Problem that says what to install.
func Toolchains(tools []string) (Toolchain, error) {
	home, _ := os.UserHomeDir() // without one, only the system's places are searched
	return thisHost(home, os.Getenv("PATH")).toolchains(tools)
}

func (h host) toolchains(needed []string) (Toolchain, error) {
	roots, errs := make([]string, len(toolchains)), make([]error, len(toolchains))
	var group sync.WaitGroup
	for i, tool := range toolchains {
		group.Go(func() { roots[i], errs[i] = h.choose(tool, tool.wanted(needed)) })
	}
	group.Wait()

	var result Toolchain
	dirs := []string{HomePath}
	digest := sha256.New()
	for i, tool := range toolchains {
		if errs[i] != nil {
			if len(tool.wanted(needed)) > 0 {
				return Toolchain{}, tool.problem(errs[i])
			}
			continue
		}
		root := roots[i]
		bin := filepath.Join(root, "bin")
		if info, err := os.Stat(filepath.Join(bin, tool.programs[0])); err == nil {
			fmt.Fprintln(digest, root, info.Size(), info.ModTime().Unix())
		}
		// The system's directories stay last, or they would hide the other installations.
		if !slices.Contains(filepath.SplitList(sandbox.SystemPath), bin) && !slices.Contains(dirs, bin) {
			dirs = append(dirs, bin)
		}
		if tool.rootVariable != "" {
			result.Env = append(result.Env, tool.rootVariable+"="+root)
		}
		for _, source := range tool.shown(root) {
			if mount := (sandbox.Mount{Source: source, Target: source}); !slices.Contains(result.Mounts, mount) {
				result.Mounts = append(result.Mounts, mount)
			}
		}
	}
	result.Env = append(result.Env, "PATH="+strings.Join(append(dirs, sandbox.SystemPath), ":"))
	result.Fingerprint = hex.EncodeToString(digest.Sum(nil))
	return result, nil
}

// wanted returns the versions that a plan's tools ask of this one, "" standing for any.
func (tool toolchain) wanted(tools []string) []string {
	var versions []string
	for _, entry := range tools {
		if name, version, _ := strings.Cut(entry, "@"); name == tool.name {
			versions = append(versions, version)
		}
	}
	return versions
}

// shown returns the host paths that an installation needs beyond the system's own.
func (tool toolchain) shown(root string) []string {
	if inSystem(root) {
		return nil
	}
	return glob(root, tool.parts...)
}

func (tool toolchain) problem(cause error) *task.Problem {
	return &task.Problem{
		Reason: fmt.Sprintf("%s is needed to test this repository, but %v.", tool.title, cause),
		Remedy: fmt.Sprintf("Install it on the machine that runs agentfix, under /usr or in a directory of its own, and put `%s` on the PATH that agentfix starts with. "+
			"Or use the Docker sandbox with an image that has it.", tool.programs[0]),
	}
}

// inSystem reports whether every sandbox sees a path anyway.
func inSystem(path string) bool { return path == "/" || within("/usr", path) }

func glob(root string, patterns ...string) []string {
	var found []string
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(filepath.Join(root, pattern)) // fails only on a malformed pattern
		found = append(found, matches...)
	}
	return found
}
