package workspace

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/gob"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/samber/lo"

	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/sandbox"
)

// The parts of a data directory. Whoever uses a directory in one of them holds
// a lock on it, which the kernel frees if the process dies.
const (
	mirrorsDir = "mirrors"
	// environmentsDir has a directory for each setup key, and in that, one for each time it was built.
	environmentsDir = "environments"
	keptDir         = "workspaces"
	scratchDir      = "scratch"
)

type dataDir string

func newDataDir(dir string) dataDir {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	return dataDir(dir)
}

func (d dataDir) path(parts ...string) string {
	return filepath.Join(string(d), filepath.Join(parts...))
}

func (d dataDir) kept(name string) string { return d.path(keptDir, digest(name)) }

// MirrorDir is where the mirror of the repository with that key lives.
func MirrorDir(dir, key string) string {
	return newDataDir(dir).path(mirrorsDir, digest(key)+".git")
}

// HoldMirror returns the repository's mirror, which may be new and empty. The
// janitor leaves it alone until release is called. Many can hold it at once.
func HoldMirror(ctx context.Context, dir, key string) (repo *git.Repo, release func(), err error) {
	mirror := MirrorDir(dir, key)
	if release, err = hold(ctx, mirror, shared); err != nil {
		return nil, nil, err
	}
	if repo, err = git.Init(ctx, mirror); err != nil {
		release()
		return nil, nil, err
	}
	return repo, release, nil
}

// scratch returns a new directory, and the function that removes it.
func (d dataDir) scratch(ctx context.Context) (dir string, remove func() error, err error) {
	dir = d.path(scratchDir, rand.Text())
	release, err := hold(ctx, dir, exclusive)
	if err != nil {
		return "", nil, err
	}
	return dir, func() error {
		defer release()
		return sandbox.RemoveAll(dir)
	}, nil
}

// remove takes dir out of sight in one step, so that a crash cannot leave half of it in use.
func (d dataDir) remove(dir string) error {
	trash, err := d.moveAside(dir)
	if err != nil {
		return err
	}
	return sandbox.RemoveAll(trash)
}

// moveAside leaves dir for the janitor to remove, once nobody holds it.
func (d dataDir) moveAside(dir string) (trash string, err error) {
	trash = d.path(scratchDir, rand.Text())
	if err := os.MkdirAll(filepath.Dir(trash), 0o700); err != nil {
		return "", err
	}
	if err := os.Rename(dir, trash); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	return trash, nil
}

// subdirectories returns paths in order of name, and none if dir cannot be read.
func subdirectories(dir string) []string {
	entries, _ := os.ReadDir(dir)
	return lo.FilterMap(entries, func(entry fs.DirEntry, _ int) (string, bool) { return filepath.Join(dir, entry.Name()), entry.IsDir() })
}

// clearDir clears a workspace's directory, and keeps the lock on it.
func clearDir(dir string) error {
	err := os.RemoveAll(filepath.Join(dir, stateFile))
	for _, path := range subdirectories(dir) {
		err = errors.Join(err, sandbox.RemoveAll(path))
	}
	return err
}

type lockMode func(*flock.Flock) (bool, error)

var (
	shared    lockMode = (*flock.Flock).TryRLock
	exclusive lockMode = (*flock.Flock).TryLock
)

// hold creates dir if need be, waits for its lock, and marks it as just used.
func hold(ctx context.Context, dir string, mode lockMode) (release func(), err error) {
	for {
		if err := os.MkdirAll(dir, 0o700); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if release, err = tryHold(dir, mode); err != nil {
			return nil, err
		}
		if release != nil {
			markUsed(dir)
			return release, nil
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func markUsed(dir string) {
	_ = os.Chtimes(dir, time.Time{}, time.Now()) // It only orders evictions.
}

// tryHold returns no release if dir is held by another, or is gone.
func tryHold(dir string, mode lockMode) (release func(), err error) {
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	locked, err := mode(lock)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("locking %s: %w", dir, err)
	}
	if !locked {
		return nil, nil
	}
	release = func() { _ = lock.Close() }
	// The janitor may have moved it away between the opening and the locking.
	held, heldErr := lock.Stat()
	named, namedErr := os.Stat(dir)
	if heldErr == nil && namedErr == nil && os.SameFile(held, named) {
		return release, nil
	}
	release()
	return nil, nil
}

// stateFile appears in a directory once the rest of it is complete. It is gob, since paths need not be UTF-8.
const stateFile = "state"

func saveState[T any](dir string, state T) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(state); err != nil {
		return err
	}
	partial := filepath.Join(dir, stateFile+"."+rand.Text())
	if err := os.WriteFile(partial, data.Bytes(), 0o600); err != nil {
		return err
	}
	return os.Rename(partial, filepath.Join(dir, stateFile))
}

func loadState[T any](dir string) (state T, ok bool) {
	data, err := os.ReadFile(filepath.Join(dir, stateFile))
	ok = err == nil && gob.NewDecoder(bytes.NewReader(data)).Decode(&state) == nil
	return state, ok
}

// digest makes a file name of any words.
func digest(words ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", words))
	return hex.EncodeToString(sum[:12])
}
