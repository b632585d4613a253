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
	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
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

var toolchains = languages.Collect(func(l *lang.Language) []lang.Tool { return l.Tools })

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
		group.Go(func() { roots[i], errs[i] = h.choose(tool, wantedVersions(tool, needed)) })
	}
	group.Wait()

	var result Toolchain
	dirs := []string{HomePath}
	digest := sha256.New()
	for i, tool := range toolchains {
		if errs[i] != nil {
			if len(wantedVersions(tool, needed)) > 0 {
				return Toolchain{}, missingToolProblem(tool, errs[i])
			}
			continue
		}
		root := roots[i]
		bin := filepath.Join(root, "bin")
		if info, err := os.Stat(filepath.Join(bin, tool.Programs[0])); err == nil {
			fmt.Fprintln(digest, root, info.Size(), info.ModTime().Unix())
		}
		// The system's directories stay last, or they would hide the other installations.
		if !slices.Contains(filepath.SplitList(sandbox.SystemPath), bin) && !slices.Contains(dirs, bin) {
			dirs = append(dirs, bin)
		}
		if tool.RootVariable != "" {
			result.Env = append(result.Env, tool.RootVariable+"="+root)
		}
		for _, source := range mountedPaths(tool, root) {
			if mount := (sandbox.Mount{Source: source, Target: source}); !slices.Contains(result.Mounts, mount) {
				result.Mounts = append(result.Mounts, mount)
			}
		}
	}
	result.Env = append(result.Env, "PATH="+strings.Join(append(dirs, sandbox.SystemPath), ":"))
	result.Fingerprint = hex.EncodeToString(digest.Sum(nil))
	return result, nil
}

// wantedVersions returns the versions that a plan's tools ask of this one, "" standing for any.
func wantedVersions(tool lang.Tool, tools []string) []string {
	var versions []string
	for _, entry := range tools {
		if name, version, _ := strings.Cut(entry, "@"); name == tool.Name {
			versions = append(versions, version)
		}
	}
	return versions
}

// mountedPaths returns the host paths that an installation needs beyond the system's own.
func mountedPaths(tool lang.Tool, root string) []string {
	if inSystem(root) {
		return nil
	}
	return glob(root, tool.Parts...)
}

func missingToolProblem(tool lang.Tool, cause error) *task.Problem {
	return &task.Problem{
		Reason: fmt.Sprintf("%s is needed to test this repository, but %v.", tool.Title, cause),
		Remedy: fmt.Sprintf("Install it on the machine that runs agentfix, under /usr or in a directory of its own, and put `%s` on the PATH that agentfix starts with. "+
			"Or use the Docker sandbox with an image that has it.", tool.Programs[0]),
	}
}

// inSystem reports whether every sandbox sees a path anyway.
func inSystem(path string) bool { return path == "/" || lang.Within("/usr", path) }

func glob(root string, patterns ...string) []string {
	var found []string
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(filepath.Join(root, pattern)) // fails only on a malformed pattern
		found = append(found, matches...)
	}
	return found
}
