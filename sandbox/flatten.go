package sandbox

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// flatten copies trees, lowest first, into a new directory that shows what an
// overlay of them would. The directory appears complete or not at all.
func flatten(trees []string, dir string, o owner) error {
	partial := dir + ".partial"
	if err := errors.Join(RemoveAll(partial), o.mkdir(partial)); err != nil {
		return err
	}
	for _, tree := range trees {
		if err := copyOver(tree, partial, o); err != nil {
			return err
		}
	}
	return os.Rename(partial, dir)
}

// copyOver follows no link on either side, since sandboxes wrote both.
func copyOver(from, to string, o owner) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if err := copyEntry(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name()), info, o); err != nil {
			return err
		}
	}
	return nil
}

func copyEntry(from, to string, info fs.FileInfo, o owner) error {
	if merges := info.IsDir() && isDir(to) && !isOpaque(from); !merges {
		if err := RemoveAll(to); err != nil {
			return err
		}
	}
	var err error
	switch info.Mode().Type() {
	case fs.ModeDir:
		if err = errors.Join(os.MkdirAll(to, 0o700), os.Chmod(to, 0o700)); err == nil {
			err = copyOver(from, to, o)
		}
	case fs.ModeSymlink:
		target, err := os.Readlink(from)
		return errors.Join(err, os.Symlink(target, to), o.chown(to))
	case 0:
		err = copyFile(from, to, info.Mode())
	default:
		return nil // an overlay's mark for a deleted file, or a dead socket or pipe
	}
	if err != nil {
		return err
	}
	// Build tools judge their caches by modification times.
	return errors.Join(os.Chmod(to, info.Mode().Perm()), os.Chtimes(to, info.ModTime(), info.ModTime()), o.chown(to))
}

// isOpaque reports whether an overlay marked the directory as replacing those below.
func isOpaque(dir string) bool {
	value := make([]byte, 1)
	_, err := unix.Lgetxattr(dir, "user.overlay.opaque", value)
	return err == nil && value[0] == 'y'
}

// copyFile leaves it to the caller to give the copy that mode.
func copyFile(from, to string, mode fs.FileMode) error {
	if mode&0o111 != 0 {
		// A child forked meanwhile would hold the file open for writing, and keep it from being run.
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
