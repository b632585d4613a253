package toolchain

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
	"github.com/agentfix/agentfix/sandbox"
)

// host is the machine whose toolchains are looked for.
type host struct {
	home string
	// bins are the directories to search, best first.
	bins   []string
	survey func() inventory
}

func thisHost(home, pathList string) host {
	bins := filepath.SplitList(pathList)
	// A service starts without a login shell's PATH. The home directory comes before the
	// system, and in each, the version that is in use before the others that are installed.
	patterns := languages.Words(func(l *lang.Language) string { return l.Bins })
	for i, root := range []string{home, "/"} {
		for _, versioned := range []bool{false, true} {
			for _, pattern := range patterns {
				if filepath.IsAbs(pattern) == (i > 0) && strings.Contains(pattern, "*") == versioned {
					bins = append(bins, newestFirst(glob(root, pattern))...)
				}
			}
		}
	}
	// A relative directory could lie in a repository, whose programs must not run on the host.
	return host{home: home, bins: slices.DeleteFunc(bins, func(dir string) bool { return !filepath.IsAbs(dir) })}
}

func newestFirst(bins []string) []string {
	version := func(bin string) []int { return numbers(filepath.Base(filepath.Dir(bin))) }
	slices.SortStableFunc(bins, func(a, b string) int { return slices.Compare(version(b), version(a)) })
	return bins
}

func (host) origin() Origin { return Host }

func (h host) inventory() inventory { return h.survey() }

func (h host) extra(tool lang.Tool) installation {
	root, err := h.locate(tool, false)
	if err != nil {
		return installation{}
	}
	return hostInstallation(tool, root)
}

// find prefers the usual installation. Of the others it takes the newest
// release of a version, or the oldest that is no older than a minimum.
func (h host) find(tool lang.Tool, w wish) (installation, error) {
	best, err := h.locate(tool, true)
	if err != nil {
		return installation{}, err
	}
	if usual := installedVersion(tool, best); !w.accepts(usual) {
		roots := slices.DeleteFunc(h.roots(tool, best), func(root string) bool { return !w.accepts(installedVersion(tool, root)) })
		if len(roots) == 0 {
			return installation{}, otherVersion{theHost, usual}
		}
		byVersion := func(a, b string) int { return compareVersions(installedVersion(tool, a), installedVersion(tool, b)) }
		if best = slices.MaxFunc(roots, byVersion); w.orLater {
			best = slices.MinFunc(roots, byVersion)
		}
	}
	found := hostInstallation(tool, best)
	found.Supplied = Supplied{Name: tool.Name, Version: installedVersion(tool, best), Origin: Host}
	return found, nil
}

// roots returns every installation that a sandbox can be given.
func (h host) roots(tool lang.Tool, usual string) (roots []string) {
	// Version managers keep their installations side by side.
	for _, bin := range slices.Concat(glob(filepath.Dir(usual), "*/bin"), h.bins) {
		root, err := host{home: h.home, bins: []string{bin}}.locate(tool, false)
		if hidden := root == "/usr" && len(glob("/usr/local/bin", tool.Programs[0])) > 0; err == nil && !hidden {
			roots = appendNew(roots, root)
		}
	}
	return roots
}

func hostInstallation(tool lang.Tool, root string) installation {
	found := installation{bin: filepath.Join(root, "bin")}
	found.stamp = fileStamp(filepath.Join(found.bin, tool.Programs[0]))
	if tool.RootVariable != "" {
		found.env = []string{tool.RootVariable + "=" + root}
	}
	if !inSystem(root) {
		for _, source := range glob(root, tool.Parts...) {
			found.mounts = append(found.mounts, sandbox.Mount{Source: source, Target: source})
		}
	}
	return found
}

// fileStamp changes when a program is upgraded in place.
func fileStamp(program string) string {
	info, err := os.Stat(program)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().Unix())
}

// locate returns the root of the first usable installation. The error is about
// the first one that was found, and completes the sentence "..., but".
func (h host) locate(tool lang.Tool, needed bool) (string, error) {
	var firstErr error
	for _, bin := range h.bins {
		program, err := exec.LookPath(filepath.Join(bin, tool.Programs[0]))
		if err != nil {
			continue
		}
		root, err := rootOf(tool, program, needed)
		if err == nil {
			err = h.usable(root)
		}
		if err == nil {
			return root, nil
		}
		if firstErr == nil {
			firstErr = fmt.Errorf("the `%s` on the machine that runs agentfix %w", tool.Programs[0], err)
		}
	}
	if firstErr == nil {
		firstErr = fmt.Errorf("`%s` was not found on the machine that runs agentfix", tool.Programs[0])
	}
	return "", firstErr
}

func (h host) usable(root string) error {
	if inSystem(root) {
		return nil
	}
	if lang.Within(root, h.home) || root == filepath.Join(h.home, ".local") {
		return errInHome
	}
	// Root's sandboxes run as another user.
	if info, err := os.Stat(filepath.Join(root, "bin")); err != nil || os.Geteuid() == 0 && info.Mode()&0o005 != 0o005 {
		return errPrivate
	}
	return nil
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
