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

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
)

var dottedNumber = regexp.MustCompile(`\d+(\.\d+)*`)

// host is the machine whose toolchains are looked for.
type host struct {
	home string
	// bins are the directories to search, best first.
	bins []string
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
func (h host) choose(tool lang.Tool, versions []string) (string, error) {
	usual, err := h.locate(tool, len(versions) > 0)
	if err != nil || satisfies(tool, usual, versions) {
		return usual, err
	}
	best := usual
	// Version managers keep their installations side by side.
	for _, bin := range slices.Concat(glob(filepath.Dir(usual), "*/bin"), h.bins) {
		root, err := host{home: h.home, bins: []string{bin}}.locate(tool, false)
		if err == nil && satisfies(tool, root, versions) &&
			(best == usual || slices.Compare(numbers(installedVersion(tool, root)), numbers(installedVersion(tool, best))) < 0) {
			best = root
		}
	}
	return best, nil
}

func satisfies(tool lang.Tool, root string, versions []string) bool {
	return !slices.ContainsFunc(versions, func(want string) bool {
		switch least := numbers(want); {
		case want == "":
			return false
		case len(least) == 0: // a channel, such as nightly
			return !strings.Contains(installedVersion(tool, root), want)
		default:
			return slices.Compare(numbers(installedVersion(tool, root)), least) < 0
		}
	})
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
