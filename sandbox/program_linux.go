package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"syscall"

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
	bash, err := os.ReadFile("/bin/bash")
	if err != nil {
		return p, err
	}
	dir, remove, err := p.root.create()
	if err != nil {
		return p, err
	}
	p.path, p.remove = filepath.Join(dir, "supervisor"), sync.OnceValue(remove)
	// A child forked meanwhile would hold the file open for writing, and keep it from being run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := errors.Join(os.WriteFile(p.path, bash, 0o600), os.Chmod(p.path, 0o111)); err != nil {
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
