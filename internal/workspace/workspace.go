// Package workspace puts a repository into sandboxes and takes the change back out.
//
// The host never runs anything on files that a sandbox could write: a change
// leaves the sandbox as data, is checked, and becomes a tree in the host's own
// repository. What is shared between turns is built from the base alone and is
// handed out copy-on-write. A sandbox sees one repository's objects and no
// credential. Only line endings and Git LFS pointers are converted on the way in and out, as by git.
//
// Several processes may share one data directory.
package workspace

import (
	"errors"
	"sync"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/service"
	"github.com/agentfix/agentfix/internal/toolchain"
	"github.com/agentfix/agentfix/sandbox"
	"github.com/agentfix/agentfix/sandbox/egress"
)

// Dir is where a sandbox has the repository.
const Dir = "/workspace"

// Manager keeps the caches and workspaces of one data directory.
type Manager struct {
	data     dataDir
	engine   sandbox.Engine
	supplier *toolchain.Supplier
}

// New returns a Manager. It touches nothing until it is used.
func New(dir string, engine sandbox.Engine) *Manager {
	return &Manager{data: newDataDir(dir), engine: engine, supplier: &toolchain.Supplier{Engine: engine}}
}

// Discard frees the files that Env.Resume kept under name. An unknown name is no error.
func (m *Manager) Discard(name string) error {
	return m.data.remove(m.data.kept(name))
}

// Workspace is a running sandbox with a git checkout at Dir.
type Workspace struct {
	sandbox.Sandbox
	// Reattached says that Resume found the files of an earlier sandbox.
	Reattached bool
	// SetupErr is set when Resume's tree broke setup or the service. The
	// workspace is usable all the same, so that the model can fix it.
	SetupErr *SetupError

	source *Source
	// grant is in force only while setup runs, or submodules are fetched for it.
	grant *egress.Grant
	// supplyNotes may explain why setup fails.
	supplyNotes []string
	services    service.Group
	data        dataDir
	testOutput  *testOutput
	// state describes the files as they were handed to the workspace's user.
	state layer
	// index lets one script at a time use the private index.
	index  sync.Mutex
	writes namedWrites

	beforeClose func()
	release     func() error
	closeOnce   sync.Once
	closeErr    error
}

// Close stops the sandbox and frees its files, unless they are kept under a name. It can be called twice.
func (w *Workspace) Close() error {
	w.closeOnce.Do(func() {
		if w.beforeClose != nil {
			w.beforeClose()
		}
		w.closeErr = errors.Join(w.Sandbox.Close(), w.release())
	})
	return w.closeErr
}

// SetupError means that setup or the service fails on a tree other than the base: the change is at fault.
type SetupError struct {
	task.Problem
}

func (e *SetupError) Unwrap() error { return &e.Problem }
