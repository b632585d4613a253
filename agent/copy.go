package agent

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/workspace"
)

// checkoutCopy is the part of a checkout that a sandbox may see.
type checkoutCopy struct {
	commit string
	// shown are the untracked files in it, and hidden those that are left out though git does not ignore them.
	shown, hidden []string
}

// holdMirror makes the run's own mirror. A sandbox sees all of it, so it must hold nothing of an earlier run.
func (l *local) holdMirror(ctx context.Context) error {
	key := "run " + l.id
	mirror, release, err := workspace.HoldMirror(ctx, l.settings.DataDir, key)
	if err != nil {
		return err
	}
	l.mirror, l.releaseMirror = mirror, func() {
		release()
		_, _ = workspace.Purge(l.settings.DataDir, []string{key}) // The janitor's cap removes what is left.
	}
	history, releaseHistory, err := workspace.HoldMirror(ctx, l.settings.DataDir, "history of "+l.checkout.Root)
	if err != nil {
		return err
	}
	defer releaseHistory()
	_ = mirror.Seed(ctx, l.checkout, history) // Without it, the copy is only slower.
	return nil
}

// copyCheckout brings the last commit into the mirror and, unless the work is pushed, the uncommitted work on top.
func (l *local) copyCheckout(ctx context.Context) (checkoutCopy, error) {
	root := l.checkout.Root
	head, err := l.mirror.Import(ctx, root, false)
	if err != nil || l.wantsPull() {
		return checkoutCopy{commit: head}, err
	}
	tracked, untracked, err := l.checkout.Files(ctx)
	if err != nil {
		return checkoutCopy{}, err
	}
	// These are agentfix's own keys and state, which may lie in the checkout.
	private := append([]string{l.settings.DataDir}, l.settings.SecretFiles...)
	for _, name := range private {
		untracked = without(untracked, root, name)
	}
	files := os.DirFS(root)
	shown, hidden := sortUntracked(files, tracked, untracked, l.settings.Secrets())
	hidden = collapse(hidden, slices.Concat(tracked, shown))
	for _, name := range hidden {
		// Import would follow a link, and leave out its target instead.
		if info, err := fs.Lstat(files, strings.TrimSuffix(name, "/")); err != nil || info.Mode()&fs.ModeSymlink == 0 {
			private = append(private, filepath.Join(root, name))
		}
	}
	commit, err := l.mirror.Import(ctx, root, true, private...)
	if err == nil && commit != head {
		// Without a date, the same files give the same commit, and so find their setup cached.
		commit, err = l.mirror.Commit(ctx, git.CommitSpec{Tree: commit, Parents: []string{head}, Message: "Uncommitted changes"})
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

// forgetHiddenFiles removes the checkout's setup caches, into which setup may have copied
// anything, if they have seen an untracked file that is now kept from the sandbox.
func (l *local) forgetHiddenFiles(copied git.FS, shown []string) error {
	list := filepath.Join(l.settings.DataDir, "checkouts", fmt.Sprintf("%x", sha256.Sum256([]byte(l.job.Key))))
	data, _ := os.ReadFile(list) // There is none before the first run.
	seen := strings.FieldsFunc(string(data), func(r rune) bool { return r == 0 })
	if slices.ContainsFunc(seen, func(name string) bool {
		_, missing := os.Lstat(filepath.Join(l.checkout.Root, name))
		entry, _ := copied.Entry(name)
		return missing == nil && entry.Mode == git.ModeAbsent
	}) {
		if inUse, err := workspace.Purge(l.settings.DataDir, []string{l.job.Key}); inUse || err != nil {
			l.job.Key = "run " + l.id // This run does without them, and the next tries again.
			return nil                //nolint:nilerr // As above.
		}
		seen = nil
	}
	if seen = slices.Concat(seen, shown); len(seen) == 0 && len(data) == 0 {
		return nil
	}
	slices.Sort(seen)
	if err := os.MkdirAll(filepath.Dir(list), 0o700); err != nil {
		return err
	}
	return os.WriteFile(list, []byte(strings.Join(slices.Compact(seen), "\x00")), 0o600)
}
