package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/service"
	"github.com/agentfix/agentfix/internal/toolchain"
	"github.com/agentfix/agentfix/sandbox"
)

// objectsDir is where a sandbox has the repository's objects, read-only.
const objectsDir = "/agentfix/objects"

// layer is a state of the checkout and of the home directory that sandboxes can start from.
type layer struct {
	// Files and Home are host directories, lowest first.
	Files []string
	Home  []string
	// The files are Commit's, but for the Residue.
	Commit  string
	Residue residue
	// Usage is what setup was seen to do.
	Usage setupUsage
	// Pointers are the Git LFS objects whose content the checkout lacked.
	Pointers []git.LFSObject
	// Missing are the submodules that are not checked out.
	Missing []submodule
}

// launcher starts the sandboxes of one turn, and makes layers with them.
type launcher struct {
	*Source
	engine    sandbox.Engine
	data      dataDir
	toolchain toolchain.Set
	services  service.Group

	mu    sync.Mutex
	boxes []sandbox.Sandbox
}

// reusesSetup reports whether one sandbox can use what setup installed in another.
// That often holds absolute paths, so where those differ each sandbox runs setup anew.
func (l *launcher) reusesSetup() bool { return l.engine.Abilities().StablePaths }

// shouldWatch reports a setup that may or may not build the sources, and whose reads can tell.
func (l *launcher) shouldWatch(plan ecosystem.Plan) bool {
	return plan.Setup != "" && !plan.InstallsOnly && !plan.ReadsHistory && l.reusesSetup()
}

// checkOut writes a commit into dir, with the submodules that the host can get.
func (l *launcher) checkOut(ctx context.Context, commit, dir string) (layer, error) {
	files := filepath.Join(dir, "checkout")
	entries, err := l.Repo.Export(ctx, commit, files)
	if err != nil {
		return layer{}, fmt.Errorf("checking out the repository: %w", err)
	}
	pointers, err := l.exportLFS(ctx, commit, files)
	if err != nil {
		return layer{}, err
	}
	missing := cloneSubmodules(ctx, l.Private, superproject{repo: l.Repo, url: l.Remote.URL, commit: commit, entries: entries, dir: files})
	return layer{Files: []string{files}, Commit: commit, Pointers: pointers, Missing: missing}, errors.Join(ctx.Err(), backdate(files))
}

// backdate makes any later edit look newer, even to tools that go by whole seconds, as Python and git do.
func backdate(dir string) error {
	past := unix.NsecToTimeval(time.Now().Add(-time.Minute).UnixNano())
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return unix.Lutimes(path, []unix.Timeval{past, past})
	})
}

// copies says which of a layer's parts a sandbox gets a copy of, instead of a view.
type copies struct{ files, home bool }

// start runs a sandbox on top of below. What it writes goes to dir.
func (l *launcher) start(ctx context.Context, below layer, dir string, copied copies) (*Workspace, error) {
	objects, err := filepath.Abs(l.Repo.ObjectsDir())
	if err != nil {
		return nil, err
	}
	box, err := l.engine.Start(ctx, sandbox.Spec{
		Dir: Dir,
		Volumes: []sandbox.Volume{
			{Target: Dir, Layers: below.Files, Changes: filepath.Join(dir, "files"), Copy: copied.files},
			{Target: sandbox.Home, Layers: below.Home, Changes: filepath.Join(dir, "home"), Copy: copied.home},
		},
		TempDirs:   l.services.SocketDirs(),
		Hostnames:  l.services.Hostnames(),
		Mounts:     slices.Concat(l.toolchain.Mounts, l.lfsMounts(), []sandbox.Mount{{Source: objects, Target: objectsDir}}),
		Env:        slices.Concat(l.toolchain.Env, l.Plan.Env, expandEnv(l.Policy.Env)),
		AllowHosts: l.Policy.AllowHosts,
		Remote:     l.Remote.URL,
		Image:      l.toolchain.Image,
	})
	if err != nil {
		return nil, fmt.Errorf("starting a sandbox: %w", err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.boxes = append(l.boxes, box)
	return &Workspace{Sandbox: box, source: l.Source, grant: l.newGrant(false), supplyNotes: l.toolchain.Notes, services: l.services, data: l.data, state: below, release: func() error { return nil }}, nil
}

// addLayer returns below with what fill does in a sandbox on top. The difference lives in dir.
func (l *launcher) addLayer(ctx context.Context, below layer, dir string, copied copies, fill func(*Workspace) error) (layer, error) {
	w, err := l.start(ctx, below, dir, copied)
	if err != nil {
		return layer{}, err
	}
	if err := errors.Join(fill(w), w.Close()); err != nil {
		return layer{}, err
	}
	if copied.home {
		below.Home = nil
	}
	top := w.state
	top.Files = append(slices.Clip(below.Files), filepath.Join(dir, "files"))
	top.Home = append(slices.Clip(below.Home), filepath.Join(dir, "home"))
	return top, nil
}

// startingLayer returns the layer to start from.
func (l *launcher) startingLayer(ctx context.Context, to target, dir string) (below layer, err error) {
	if !to.clean {
		return to.below, nil
	}
	below = to.checkout
	if to.newCheckout {
		below, err = l.checkOut(ctx, to.commit, dir)
	}
	if l.reusesSetup() {
		below.Home = to.below.Home
	}
	return below, err
}

func (l *launcher) blockedHosts() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	var hosts []string
	for _, box := range l.boxes {
		hosts = append(hosts, box.BlockedHosts()...)
	}
	return lang.Distinct(hosts)
}
