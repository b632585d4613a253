package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/agentfix/agentfix/sandbox/internal/reexec"
)

// owner is the host's identity for a sandbox's processes and files.
type owner struct{ uid, gid int }

func sandboxOwner() owner {
	if os.Geteuid() == 0 {
		return owner{reexec.SpareID, reexec.SpareID}
	}
	return currentUser()
}

func currentUser() owner { return owner{os.Geteuid(), os.Getegid()} }

func (o owner) String() string { return fmt.Sprintf("%d:%d", o.uid, o.gid) }

func (o owner) isCurrentUser() bool { return o.uid == os.Geteuid() }

func (o owner) chown(path string) error {
	if o.isCurrentUser() {
		return nil
	}
	return os.Lchown(path, o.uid, o.gid)
}

// chownTree gives the owner a directory that the host filled. The top goes last, so
// that it marks the work as done.
func (o owner) chownTree(dir string) error {
	info, err := os.Stat(dir)
	if err != nil || o.isCurrentUser() || int(info.Sys().(*syscall.Stat_t).Uid) == o.uid {
		return err
	}
	err = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || path == dir {
			return err
		}
		return o.chown(path)
	})
	if err != nil {
		return err
	}
	return o.chown(dir)
}

// mkdir makes a directory for the sandbox to write in, unless it exists.
func (o owner) mkdir(path string) error {
	if err := os.MkdirAll(path, 0o755); err != nil {
		return err
	}
	return o.chown(path)
}
