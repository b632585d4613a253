package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// RemoveAll removes a directory that a closed sandbox wrote in, whatever modes it left.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	// WalkDir visits a directory before reading it, and follows no link.
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the removal below reports what matters
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// lockDir takes a lock that the kernel frees if this process dies.
func lockDir(dir string, how int) (unlock func(), err error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Flock(int(file.Fd()), how)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() {
		// Closing alone would leave the lock with a child that is between fork and exec.
		_ = unix.Flock(int(file.Fd()), unix.LOCK_UN)
		_ = file.Close()
	}, nil
}

// isHeld reports whether a directory exists and a living process may have its lock.
func isHeld(dir string) bool {
	unlock, err := lockDir(dir, unix.LOCK_SH|unix.LOCK_NB)
	if err == nil {
		unlock()
	}
	return err != nil && !errors.Is(err, fs.ErrNotExist)
}

// scratchRoot holds one directory for each sandbox or engine, locked while that lives.
// Several processes may share it.
type scratchRoot string

func newScratchRoot(dir string) (scratchRoot, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return scratchRoot(dir), os.MkdirAll(dir, 0o700)
}

func (r scratchRoot) create() (dir string, remove func() error, err error) {
	unlockRoot, err := lockDir(string(r), unix.LOCK_SH)
	if err != nil {
		return "", nil, err
	}
	defer unlockRoot()
	dir = filepath.Join(string(r), strings.ToLower(rand.Text()))
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", nil, err
	}
	unlock, err := lockDir(dir, unix.LOCK_EX)
	if err != nil {
		return "", nil, err
	}
	return dir, func() error {
		defer unlock()
		return RemoveAll(dir)
	}, nil
}

// abandoned lists the directories that no living process holds.
func (r scratchRoot) abandoned() ([]string, error) {
	unlockRoot, err := lockDir(string(r), unix.LOCK_EX)
	if err != nil {
		return nil, err
	}
	defer unlockRoot()
	entries, err := os.ReadDir(string(r))
	var dirs []string
	for _, entry := range entries {
		if dir := filepath.Join(string(r), entry.Name()); !isHeld(dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs, err
}

func (r scratchRoot) sweep() error {
	dirs, err := r.abandoned()
	for _, dir := range dirs {
		err = errors.Join(err, RemoveAll(dir))
	}
	if err != nil {
		return fmt.Errorf("removing leftover sandboxes: %w", err)
	}
	return nil
}
