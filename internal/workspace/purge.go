package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// Purge removes the mirrors, setup results and kept workspaces of the repositories
// with these keys. It leaves what is in use, and reports whether there was any.
func Purge(dir string, keys []string) (inUse bool, err error) {
	data := newDataDir(dir)
	mirrors, prefixes := map[string]bool{}, map[string]bool{}
	for _, key := range keys {
		mirrors[MirrorDir(dir, key)], prefixes[digest(key)] = true, true
	}
	evict := func(dir string) {
		removed, failure := ifIdle(dir, func() error { return data.remove(dir) })
		inUse, err = inUse || !removed, errors.Join(err, failure)
	}
	for _, dir := range subdirectories(data.path(keptDir)) {
		if saved, ok := loadState[kept](dir); ok && mirrors[saved.Mirror] {
			evict(dir)
		}
	}
	for _, keyDir := range subdirectories(data.path(environmentsDir)) {
		if prefix, _, _ := strings.Cut(filepath.Base(keyDir), "-"); prefixes[prefix] {
			for _, dir := range subdirectories(keyDir) {
				evict(dir)
			}
			_, _ = ifIdle(keyDir, func() error { return os.Remove(keyDir) }) // This fails unless it is empty.
		}
	}
	for _, dir := range subdirectories(data.path(mirrorsDir)) {
		if mirrors[dir] {
			evict(dir)
		}
	}
	return inUse, err
}
