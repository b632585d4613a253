package checkout

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/workspace"
)

// checkoutCopy is the part of a checkout that a sandbox may see.
type checkoutCopy struct {
	commit string
	// shown are the untracked files in it, and hidden those that are left out though git does not ignore them.
	shown, hidden []string
}

// copier copies a checkout into a mirror that belongs to one run.
// A sandbox sees all of the mirror, so it must hold nothing of an earlier run.
type copier struct {
	checkout git.Checkout
	settings config.Settings
	// runKey names the mirror.
	runKey string
	// committedOnly leaves out uncommitted work, as it must for work that is pushed.
	committedOnly bool

	mirror  *git.Repo
	release func()
}

func (c *copier) open(ctx context.Context) (err error) {
	if c.mirror, c.release, err = workspace.HoldMirror(ctx, c.settings.DataDir, c.runKey); err != nil {
		return err
	}
	history, releaseHistory, err := workspace.HoldMirror(ctx, c.settings.DataDir, "history of "+c.checkout.Root)
	if err != nil {
		return err
	}
	defer releaseHistory()
	_ = c.mirror.Seed(ctx, c.checkout, history) // Without it, the copy is only slower.
	return nil
}

func (c *copier) close() {
	if c.release != nil {
		c.release()
		_, _ = workspace.Purge(c.settings.DataDir, []string{c.runKey}) // A later sweep removes what is left.
	}
}

// copy brings the last commit into the mirror and, unless committedOnly is set, the uncommitted work on top.
func (c *copier) copy(ctx context.Context) (checkoutCopy, error) {
	root := c.checkout.Root
	head, err := c.mirror.Import(ctx, root, false)
	if err != nil || c.committedOnly {
		return checkoutCopy{commit: head}, err
	}
	tracked, untracked, err := c.checkout.Files(ctx)
	if err != nil {
		return checkoutCopy{}, err
	}
	// These are agentfix's own keys and state, which may lie in the checkout.
	private := append([]string{c.settings.DataDir}, c.settings.SecretFiles...)
	for _, name := range private {
		untracked = without(untracked, root, name)
	}
	files := os.DirFS(root)
	shown, hidden := splitUntracked(files, tracked, untracked, c.settings.Secrets())
	hidden = collapse(hidden, slices.Concat(tracked, shown))
	for _, name := range hidden {
		// Import would follow a link, and leave out its target instead.
		if info, err := fs.Lstat(files, strings.TrimSuffix(name, "/")); err != nil || info.Mode()&fs.ModeSymlink == 0 {
			private = append(private, filepath.Join(root, name))
		}
	}
	commit, err := c.mirror.Import(ctx, root, true, private...)
	if err == nil && commit != head {
		// Without a date, the same files give the same commit, and so find their setup cached.
		commit, err = c.mirror.Commit(ctx, git.CommitSpec{Tree: commit, Parents: []string{head}, Message: "Uncommitted changes"})
	}
	return checkoutCopy{commit: commit, shown: shown, hidden: hidden}, err
}

// without drops the names under root that are the file, or lie in the directory, at private.
func without(names []string, root, private string) []string {
	absolute, _ := filepath.Abs(private)
	resolved, err := filepath.EvalSymlinks(absolute)
	if err != nil || resolved != root && !strings.HasPrefix(resolved, root+"/") {
		return names
	}
	return slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(root+"/"+name+"/", resolved+"/") })
}

// cacheKey names the checkout's setup caches. Setup may have copied anything into those, so
// they are removed first if they have seen an untracked file that is now kept from the sandbox.
func (c *copier) cacheKey(copied git.FS, shown []string) (string, error) {
	// Work that is pushed shares no cache with work that has seen uncommitted files.
	key := "files of " + c.checkout.Root
	if c.committedOnly {
		key = "commits of " + c.checkout.Root
	}
	list := filepath.Join(c.settings.DataDir, "checkouts", fmt.Sprintf("%x", sha256.Sum256([]byte(key))))
	data, _ := os.ReadFile(list) // There is none before the first run.
	seen := strings.FieldsFunc(string(data), func(r rune) bool { return r == 0 })
	if slices.ContainsFunc(seen, func(name string) bool {
		_, missing := os.Lstat(filepath.Join(c.checkout.Root, name))
		entry, _ := copied.Entry(name)
		return missing == nil && entry.Mode == git.ModeAbsent
	}) {
		if inUse, err := workspace.Purge(c.settings.DataDir, []string{key}); inUse || err != nil {
			return c.runKey, nil //nolint:nilerr // This run does without them, and the next tries again.
		}
		seen = nil
	}
	if seen = slices.Concat(seen, shown); len(seen) == 0 && len(data) == 0 {
		return key, nil
	}
	slices.Sort(seen)
	if err := os.MkdirAll(filepath.Dir(list), 0o700); err != nil {
		return "", err
	}
	return key, os.WriteFile(list, []byte(strings.Join(slices.Compact(seen), "\x00")), 0o600)
}
