package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/agentfix/agentfix/sandbox"
)

const (
	// maxBuildAge renews unpinned dependencies, and build caches that the base has left behind.
	maxBuildAge = 7 * 24 * time.Hour
	// maxDrift is the number of changed files beyond which a new checkout beats moving the old one in every sandbox.
	maxDrift = 5000

	// buildFormat keeps builds from being used that did not record what they were made of.
	buildFormat = "2"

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
	e.built, e.releaseBuild = newestBuild(keyDir, func(built build) bool { return e.fits(ctx, built) })
	if e.releaseBuild != nil {
		markUsed(e.built.Dir)
	}
	return e.releaseBuild != nil
}

// newestBuild holds the last build that will do. It returns no release if there is none.
func newestBuild(keyDir string, willDo func(build) bool) (found build, release func()) {
	for _, dir := range slices.Backward(subdirectories(keyDir)) {
		if release, _ = tryHold(dir, shared); release == nil {
			continue
		}
		if built, ok := loadState[build](dir); ok && willDo(built) {
			return built, release
		}
		release()
	}
	return build{}, nil
}

// fits reports whether changing files is all that it takes to bring a build to the base.
func (e *Env) fits(ctx context.Context, built build) bool {
	if time.Now().After(built.Expires) {
		return false
	}
	// This also fails when the mirror no longer has the build's commit.
	changes, err := e.Repo.Changes(ctx, built.SetUp.Commit, e.Base)
	return err == nil && len(changes) <= maxDrift && !built.SetUp.outdatedBy(changes, e.Plan)
}

// earlierBuild holds the newest build with the same manifests, whose downloads serve again. It returns no release if there is none.
func (e *Env) earlierBuild(keyDir string) (earlier build, release func()) {
	if e.onHost() {
		return build{}, nil
	}
	return newestBuild(keyDir, func(built build) bool { return time.Now().Before(built.Expires) })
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
	if earlier, release := e.earlierBuild(filepath.Dir(dir)); release != nil {
		defer release()
		checkout.Home, built.Expires = earlier.SetUp.Home, earlier.Expires
	}
	how := setupOptions{clean: true, watch: e.watches(e.Plan)}
	built.SetUp, err = e.addLayer(ctx, checkout, filepath.Join(dir, "setup"), copies{files: how.watch, home: true}, func(w *Workspace) error {
		return w.setUp(ctx, e.Base, e.Plan, how)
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
	warm, err := e.addLayer(ctx, e.built.SetUp, changes, copies{}, func(w *Workspace) error {
		// Whatever its exit status, it may have compiled most of the code.
		if _, err := w.Sandbox.Exec(ctx, sandbox.Command{Script: e.Plan.Warm, Timeout: e.Policy.TestTimeout}); err != nil {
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
