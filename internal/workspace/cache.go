package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/sandbox"
)

const (
	// maxBuildAge renews unpinned dependencies, and build caches that the base has left behind.
	maxBuildAge = 7 * 24 * time.Hour
	// maxDrift is the number of changed files beyond which a new checkout beats moving the old one in every sandbox.
	maxDrift = 5000

	resultsDir = "results"
)

// build is a checkout of some base, and what setup made of it.
type build struct {
	Dir      string
	Checkout layer
	SetUp    layer
	Expires  time.Time
}

// holdBuild finds a build that fits the base, or makes one while other turns with the same key wait for it.
func (e *Env) holdBuild(ctx context.Context) error {
	keyDir := e.manager.data.path(environmentsDir, e.setupKey())
	if e.findBuild(ctx, keyDir) {
		return nil
	}
	releaseKey, err := hold(ctx, keyDir, exclusive)
	if err != nil {
		return err
	}
	defer releaseKey()
	if e.findBuild(ctx, keyDir) {
		return nil
	}

	dir := filepath.Join(keyDir, fmt.Sprint(time.Now().UnixNano()))
	if e.releaseBuild, err = hold(ctx, dir, shared); err != nil {
		return err
	}
	if e.built, err = e.build(ctx, dir); err != nil {
		defer e.releaseBuild()
		_ = e.manager.data.remove(dir) // It has no state file, so it is never used, and the janitor tries again.
		return err
	}
	return nil
}

func (e *Env) findBuild(ctx context.Context, keyDir string) bool {
	for _, dir := range slices.Backward(subdirectories(keyDir)) {
		release, _ := tryHold(dir, shared)
		if release == nil {
			continue
		}
		if built, ok := loadState[build](dir); ok && e.fits(ctx, built) {
			markUsed(dir)
			e.built, e.releaseBuild = built, release
			return true
		}
		release()
	}
	return false
}

// fits reports whether changing files is all that it takes to bring a build to the base.
func (e *Env) fits(ctx context.Context, built build) bool {
	if time.Now().After(built.Expires) {
		return false
	}
	// This also fails when the mirror no longer has the build's commit.
	changes, err := e.Repo.Changes(ctx, built.SetUp.Commit, e.Base)
	return err == nil && len(changes) <= maxDrift && !slices.ContainsFunc(changes, built.outdatedBy)
}

// outdatedBy reports a change, other than to a manifest, that calls for setup to run again.
func (b build) outdatedBy(change git.Change) bool {
	return isSubmodule(change) || b.SetUp.Residue.rewrote(change.Path)
}

func (e *Env) build(ctx context.Context, dir string) (build, error) {
	checkout, err := e.checkOut(ctx, e.Base, dir)
	if err != nil {
		return build{}, err
	}
	built := build{Dir: dir, Checkout: checkout, Expires: time.Now().Add(maxBuildAge)}
	if e.Plan.Setup != "" {
		e.note("Running setup. Later turns reuse its result.")
	}
	built.SetUp, err = e.addLayer(ctx, checkout, filepath.Join(dir, "setup"), func(w *Workspace) error {
		if err := w.moveTo(ctx, e.Base); err != nil {
			return err
		}
		w.fetchSubmodules(ctx)
		if err := w.runSetup(ctx, e.Plan.Setup); err != nil {
			return err
		}
		return w.recordResidue(ctx)
	})
	if err != nil {
		return build{}, err
	}
	if slices.ContainsFunc(built.SetUp.Missing, func(module submodule) bool { return module.MayWorkLater }) {
		built.Expires = time.Now()
	}
	return built, errors.Join(os.Mkdir(filepath.Join(dir, resultsDir), 0o700), saveState(dir, built))
}

// startWarming fills the build caches in the background, so that the model need not wait for it.
func (e *Env) startWarming(ctx context.Context) {
	ctx, e.stopWarming = context.WithCancel(context.WithoutCancel(ctx))
	e.warm, e.warmed = e.built.SetUp, make(chan struct{})
	dir := filepath.Join(e.built.Dir, "warm")
	warm, ok := loadState[layer](dir)
	if ok {
		e.warm = warm
	}
	if ok || e.Plan.Warm == "" || e.onHost() {
		close(e.warmed)
		return
	}
	go func() {
		defer close(e.warmed)
		if warm, err := e.warmUp(ctx, dir); err == nil { // Without it, sandboxes are only slower.
			e.warm = warm
		}
	}()
}

func (e *Env) warmUp(ctx context.Context, dir string) (layer, error) {
	release, err := hold(ctx, dir, exclusive)
	if err != nil {
		return layer{}, err
	}
	defer release()
	if warm, ok := loadState[layer](dir); ok {
		return warm, nil
	}
	changes := filepath.Join(dir, "changes")
	if err := sandbox.RemoveAll(changes); err != nil { // An interrupted turn may have begun it.
		return layer{}, err
	}
	warm, err := e.addLayer(ctx, e.built.SetUp, changes, func(w *Workspace) error {
		// Whatever its exit status, it may have compiled most of the code.
		if _, err := w.Exec(ctx, sandbox.Command{Script: e.Plan.Warm, Timeout: e.Policy.TestTimeout}); err != nil {
			return err
		}
		return w.recordResidue(ctx)
	})
	if err != nil {
		return layer{}, err
	}
	return warm, saveState(dir, warm)
}

// onHost reports an engine whose sandboxes each have paths of their own. What
// setup installs often holds those paths, so there each sandbox runs it anew.
func (e *Env) onHost() bool { return e.manager.engine.Name() == "host" }
