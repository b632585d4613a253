package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

// supervisorProgram is the host's side of supervisorPath. All of an engine's sandboxes share the one file, and so its memory.
type supervisorProgram struct {
	root   scratchRoot
	path   string
	remove func() error
}

func newSupervisorProgram(beside scratchRoot) (p supervisorProgram, err error) {
	if p.root, err = newScratchRoot(filepath.Join(filepath.Dir(string(beside)), "programs")); err != nil {
		return p, err
	}
	dir, remove, err := p.root.create()
	if err != nil {
		return p, err
	}
	p.path, p.remove = filepath.Join(dir, "supervisor"), sync.OnceValue(remove)
	const unreadable = 0o111
	if err := errors.Join(copyFile("/bin/bash", p.path, unreadable), os.Chmod(p.path, unreadable)); err != nil {
		return p, errors.Join(err, remove())
	}
	return p, nil
}

// addTo gives a sandbox a copy of its own where the shared one cannot run, as on a noexec mount.
func (p supervisorProgram) addTo(line *commandLine) {
	if unix.Access(p.path, unix.X_OK) == nil {
		line.add("--ro-bind", line.source(p.path), supervisorPath)
	} else {
		line.add("--perms", "0111", "--file", line.passPath("/bin/bash"), supervisorPath)
	}
}
