// Package git works on bare repositories that the host owns, through the git
// program (2.38 or later).
//
// It ignores the machine's and the user's git configuration and runs no hook or
// filter, so the same input gives the same tree everywhere. Paths are taken
// literally. A token is only ever in the environment of the git process that
// needs it. There is no way to force a push. Several goroutines and processes
// can use one repository at once.
package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// EmptyTree is the tree with no files. Every repository knows it.
const EmptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

// Repo is a bare repository.
type Repo struct {
	Dir string

	git     runner
	objects *objectCache
}

// Open returns the repository in dir, without checking that there is one.
func Open(dir string) *Repo {
	return &Repo{Dir: dir, git: runner{dir: dir}, objects: &objectCache{git: runner{dir: dir}}}
}

// Init returns the repository in dir, creating it if there is none.
func Init(ctx context.Context, dir string) (*Repo, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	r := Open(dir)
	// This is the last directory that git init makes.
	if _, err := os.Stat(filepath.Join(r.ObjectsDir(), "info")); err == nil {
		return r, nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	unlock, err := r.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	// Sandboxes read the objects as another user, whatever our umask is.
	if _, err := r.git.text(ctx, "init", "--quiet", "--bare", "--template=", "--initial-branch=main", "--shared=0644"); err != nil {
		return nil, err
	}
	return r, nil
}

// ObjectsDir is the directory that holds the objects, and nothing else.
func (r *Repo) ObjectsDir() string {
	return filepath.Join(r.Dir, "objects")
}

// lock excludes the other goroutines and processes that create or fetch into r.
func (r *Repo) lock(ctx context.Context) (unlock func(), err error) {
	file := flock.New(filepath.Join(r.Dir, "agentfix.flock"))
	if _, err := file.TryLockContext(ctx, 3*time.Millisecond); err != nil {
		return nil, fmt.Errorf("locking the repository: %w", err)
	}
	return func() { _ = file.Close() }, nil
}

func (r *Repo) staleFile() string { return filepath.Join(r.Dir, "agentfix-stale") }

// MarkStale records that the repository holds history which its remote has dropped.
func (r *Repo) MarkStale() error { return os.WriteFile(r.staleFile(), nil, 0o600) }

// IsStale reports whether MarkStale has been called.
func (r *Repo) IsStale() bool {
	_, err := os.Stat(r.staleFile())
	return err == nil
}
