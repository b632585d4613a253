package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/agentfix/agentfix/internal/git"
)

// maxKeptAge is how long a named workspace waits for its turn to resume.
const maxKeptAge = 24 * time.Hour

// Sweep removes the workspaces that nobody will come back to. Then it removes
// mirrors, packages and setup results, least recently used first, until together they take
// no more than maxBytes; zero means no cap. It never removes what is in use.
func (m *Manager) Sweep(ctx context.Context, maxBytes int64) error {
	var errs []error
	evict := func(dir string) bool {
		removed, err := ifUnlocked(dir, func() error { return m.data.remove(dir) })
		errs = append(errs, err)
		return removed
	}
	for _, dir := range subdirectories(m.data.path(scratchDir)) {
		evict(dir)
	}
	needed := map[string]bool{}
	for _, dir := range subdirectories(m.data.path(keptDir)) {
		if time.Since(lastUsed(dir)) > maxKeptAge && evict(dir) {
			continue
		}
		if saved, ok := loadState[savedWorkspace](dir); ok {
			needed[saved.Build], needed[saved.Mirror] = true, true
		}
	}

	caches := subdirectories(m.data.path(mirrorsDir))
	for _, dir := range caches {
		used := lastUsed(dir)
		// Git leaves others free to read and write meanwhile, so turns need not wait.
		if release, _ := tryHold(dir, shared); release != nil {
			_ = git.Open(dir).Compact(ctx) // A mirror that is being created has nothing to pack.
			_ = os.Chtimes(dir, time.Time{}, used)
			release()
		}
	}
	for _, keyDir := range subdirectories(m.data.path(environmentsDir)) {
		for _, dir := range subdirectories(keyDir) {
			built, ok := loadState[build](dir)
			if useless := !ok || time.Now().After(built.Expires); !useless || needed[dir] || !evict(dir) {
				caches = append(caches, dir)
			}
		}
	}
	for _, dir := range subdirectories(m.data.path(packagesDir)) {
		if _, useful := loadPackages(dir); useful || !evict(dir) {
			caches = append(caches, dir)
		}
	}
	if maxBytes > 0 {
		shrink(ctx, caches, maxBytes, func(dir string) bool { return !needed[dir] && evict(dir) })
	}
	for _, keyDir := range subdirectories(m.data.path(environmentsDir)) {
		_, _ = ifUnlocked(keyDir, func() error { return os.Remove(keyDir) }) // This fails unless it is empty.
	}
	return errors.Join(append(errs, ctx.Err())...)
}

// shrink evicts the least recently used directories until the rest fit.
func shrink(ctx context.Context, dirs []string, maxBytes int64, evict func(dir string) bool) {
	type cache struct {
		dir  string
		size int64
		used time.Time
	}
	var caches []cache
	var total int64
	for _, dir := range dirs {
		size := diskUsage(ctx, dir)
		caches, total = append(caches, cache{dir, size, lastUsed(dir)}), total+size
	}
	slices.SortFunc(caches, func(a, b cache) int { return a.used.Compare(b.used) })
	for _, c := range caches {
		if total > maxBytes && ctx.Err() == nil && evict(c.dir) {
			total -= c.size
		}
	}
}

// ifUnlocked does something to a directory unless it is held.
func ifUnlocked(dir string, do func() error) (done bool, err error) {
	release, err := tryHold(dir, exclusive)
	if release == nil {
		return false, err
	}
	defer release()
	err = do()
	return err == nil, err
}

func lastUsed(dir string) time.Time {
	info, err := os.Stat(dir)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// diskUsage follows no symlink, and passes over what it cannot read.
func diskUsage(ctx context.Context, dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				size += info.Sys().(*syscall.Stat_t).Blocks * 512
			}
		}
		return ctx.Err()
	})
	return size
}

// Purge removes the mirrors, setup results and kept workspaces of the repositories
// with these keys. It leaves what is in use, and reports whether there was any.
func Purge(dir string, keys []string) (inUse bool, err error) {
	data := newDataDir(dir)
	mirrors, prefixes := map[string]bool{}, map[string]bool{}
	for _, key := range keys {
		mirrors[MirrorDir(dir, key)], prefixes[digest(key)] = true, true
	}
	evict := func(dir string) {
		removed, failure := ifUnlocked(dir, func() error { return data.remove(dir) })
		inUse, err = inUse || !removed, errors.Join(err, failure)
	}
	for _, dir := range subdirectories(data.path(keptDir)) {
		if saved, ok := loadState[savedWorkspace](dir); ok && mirrors[saved.Mirror] {
			evict(dir)
		}
	}
	for _, keyDir := range subdirectories(data.path(environmentsDir)) {
		if prefix, _, _ := strings.Cut(filepath.Base(keyDir), "-"); prefixes[prefix] {
			for _, dir := range subdirectories(keyDir) {
				evict(dir)
			}
			_, _ = ifUnlocked(keyDir, func() error { return os.Remove(keyDir) }) // This fails unless it is empty.
		}
	}
	for _, dir := range subdirectories(data.path(mirrorsDir)) {
		if mirrors[dir] {
			evict(dir)
		}
	}
	return inUse, err
}
