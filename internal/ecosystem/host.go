package ecosystem

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Where version managers and vendors install, for a service that starts without a login shell's PATH.
var (
	homeBins = []string{
		".pyenv/shims", ".cargo/bin", ".asdf/shims", ".local/share/mise/shims", ".volta/bin", ".sdkman/candidates/*/current/bin",
		".pyenv/versions/*/bin", ".nvm/versions/node/*/bin", ".local/share/uv/python/*/bin", "sdk/go*/bin",
	}
	systemBins = []string{"/usr/local/go/bin", "/usr/local/cargo/bin", "/usr/local/bin", "/usr/bin", "/usr/lib/jvm/*/bin", "/opt/*/bin"}

	dottedNumber = regexp.MustCompile(`\d+(\.\d+)*`)
)

// host is the machine whose toolchains are looked for.
type host struct {
	home string
	// bins are the directories to search, best first.
	bins []string
}

func thisHost(home, pathList string) host {
	bins := filepath.SplitList(pathList)
	for _, pattern := range homeBins {
		bins = append(bins, newestFirst(glob(home, pattern))...)
	}
	for _, pattern := range systemBins {
		bins = append(bins, newestFirst(glob("/", pattern))...)
	}
	// A relative directory could lie in a repository, whose programs must not run on the host.
	return host{home: home, bins: slices.DeleteFunc(bins, func(dir string) bool { return !filepath.IsAbs(dir) })}
}

func newestFirst(bins []string) []string {
	version := func(bin string) []int { return numbers(filepath.Base(filepath.Dir(bin))) }
	slices.SortStableFunc(bins, func(a, b string) int { return slices.Compare(version(b), version(a)) })
	return bins
}

// numbers returns the parts of the first version number in text.
func numbers(text string) []int {
	var parts []int
	for part := range strings.SplitSeq(dottedNumber.FindString(text), ".") {
		if number, err := strconv.Atoi(part); err == nil {
			parts = append(parts, number)
		}
	}
	return parts
}

// choose returns the root of the host's usual installation, or if that is too
// old, of the oldest one that will do. With none, the usual one gets its chance,
// since projects often ask for more than they use.
func (h host) choose(tool toolchain, versions []string) (string, error) {
	usual, err := h.locate(tool, len(versions) > 0)
	if err != nil || tool.satisfies(usual, versions) {
		return usual, err
	}
	best := usual
	// Version managers keep their installations side by side.
	for _, bin := range slices.Concat(glob(filepath.Dir(usual), "*/bin"), h.bins) {
		root, err := host{home: h.home, bins: []string{bin}}.locate(tool, false)
		if err == nil && tool.satisfies(root, versions) &&
			(best == usual || slices.Compare(numbers(tool.version(root)), numbers(tool.version(best))) < 0) {
			best = root
		}
	}
	return best, nil
}

func (tool toolchain) satisfies(root string, versions []string) bool {
	return !slices.ContainsFunc(versions, func(want string) bool {
		switch least := numbers(want); {
		case want == "":
			return false
		case len(least) == 0: // a channel, such as nightly
			return !strings.Contains(tool.version(root), want)
		default:
			return slices.Compare(numbers(tool.version(root)), least) < 0
		}
	})
}

// locate returns the root of the first usable installation. The error is about
// the first one that was found, and completes the sentence "..., but".
func (h host) locate(tool toolchain, needed bool) (string, error) {
	var firstErr error
	for _, bin := range h.bins {
		program, err := exec.LookPath(filepath.Join(bin, tool.programs[0]))
		if err != nil {
			continue
		}
		root, err := tool.rootOf(program, needed)
		if err == nil {
			err = h.usable(root)
		}
		if err == nil {
			return root, nil
		}
		if firstErr == nil {
			firstErr = fmt.Errorf("the `%s` on the machine that runs agentfix %w", tool.programs[0], err)
		}
	}
	if firstErr == nil {
		firstErr = fmt.Errorf("`%s` was not found on the machine that runs agentfix", tool.programs[0])
	}
	return "", firstErr
}

func (h host) usable(root string) error {
	if inSystem(root) {
		return nil
	}
	if within(root, h.home) || root == filepath.Join(h.home, ".local") {
		return errInHome
	}
	// Root's sandboxes run as another user.
	if info, err := os.Stat(filepath.Join(root, "bin")); err != nil || os.Geteuid() == 0 && info.Mode()&0o005 != 0o005 {
		return errPrivate
	}
	return nil
}
