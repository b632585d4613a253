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
	buildFormat = "3"

	resultsDir = "results"
)

// build is a checkout of some base, and what setup made of it.
type build struct {
	Dir      string
	Checkout layer
	SetUp    layer
	Expires  time.Time
	// Fetched is what setup downloaded from git hosts.
	Fetched []string
	// Tags digests those that setup saw.
	Tags string
}

// setupKey is the same for two turns that may share the result of setup.
func (l *launcher) setupKey(inputs string) string {
	return digest(l.Key) + "-" + digest( // Purge goes by the first part.
		buildFormat, string(l.data), l.BaseBranch, l.Private.Key(), inputs, l.Plan.Warm, digest(l.Plan.Env...), digest(l.Policy.AllowHosts...),
		l.engine.Name(), l.toolchain.Fingerprint, digest(l.Policy.Env...), fmt.Sprintf("%#v", l.services),
	)
}

// buildCache holds the builds of one setup key.
type buildCache struct {
	sandboxes *launcher
	dir       string
}

// hold finds a build that fits the base, or makes one while other turns with the same key wait for it.
func (c buildCache) hold(ctx context.Context) (built build, release func(), err error) {
	if built, release = c.find(ctx); release != nil {
		return built, release, nil
	}
	releaseKey, err := hold(ctx, c.dir, exclusive)
	if err != nil {
		return build{}, nil, err
	}
	defer releaseKey()
	if built, release = c.find(ctx); release != nil {
		return built, release, nil
	}

	dir := filepath.Join(c.dir, fmt.Sprint(time.Now().UnixNano()))
	if release, err = hold(ctx, dir, shared); err != nil {
		return build{}, nil, err
	}
	if built, err = c.build(ctx, dir); err != nil {
		defer release()
		_ = c.sandboxes.data.remove(dir) // It has no state file, so it is never used, and the janitor tries again.
		return build{}, nil, err
	}
	return built, release, nil
}

// find holds the newest build that can be brought to the base by changing files alone.
func (c buildCache) find(ctx context.Context) (found build, release func()) {
	source := c.sandboxes.Source
	found, release = c.newest(func(built build) bool {
		// This also fails when the mirror no longer has the build's commit.
		changes, err := source.Repo.Changes(ctx, built.SetUp.Commit, source.Base)
		return err == nil && len(changes) <= maxDrift && source.hasSameContent(built) && !built.SetUp.outdatedBy(changes, source.Plan)
	})
	if release != nil {
		markUsed(found.Dir)
	}
	return found, release
}

// newest holds the last suitable build that has not expired. It returns no release if there is none.
func (c buildCache) newest(suitable func(build) bool) (found build, release func()) {
	for _, dir := range slices.Backward(subdirectories(c.dir)) {
		if release, _ = tryHold(dir, shared); release == nil {
			continue
		}
		if built, ok := loadState[build](dir); ok && time.Now().Before(built.Expires) && suitable(built) {
			return built, release
		}
		release()
	}
	return build{}, nil
}

func (c buildCache) build(ctx context.Context, dir string) (build, error) {
	l := c.sandboxes
	checkout, err := l.checkOut(ctx, l.Base, dir)
	if err != nil {
		return build{}, err
	}
	built := build{Dir: dir, Checkout: checkout, Tags: l.tagsDigest(), Expires: time.Now().Add(maxBuildAge)}
	if l.Plan.Setup != "" {
		l.note("Running setup. Later turns reuse its result.")
	}
	// An earlier build had the same manifests, so its downloads serve again.
	if earlier, release := c.newest(func(build) bool { return l.reusesSetup() }); release != nil {
		defer release()
		checkout.Home, built.Expires = earlier.SetUp.Home, earlier.Expires
		l.fetched = earlier.Fetched // Setup may not ask again for what it finds there.
	}
	how := setupOptions{clean: true, watch: l.shouldWatch(l.Plan)}
	built.SetUp, err = l.addLayer(ctx, checkout, filepath.Join(dir, "setup"), copies{files: how.watch, home: true}, func(w *Workspace) error {
		w.grant = l.newGrant(true)
		defer func() { built.Fetched = w.grant.Fetched() }()
		return w.setUp(ctx, l.Base, l.Plan, how)
	})
	if err != nil {
		return build{}, err
	}
	if slices.ContainsFunc(built.SetUp.Missing, func(module submodule) bool { return module.MayWorkLater }) {
		built.Expires = time.Now()
	}
	return built, errors.Join(os.Mkdir(filepath.Join(dir, resultsDir), 0o700), saveState(dir, built))
}

// warmer fills a build's compiler caches in the background, so that the model need not wait for it.
type warmer struct {
	// setUp is the layer without them. warm is the best that could be made, and is final once done is closed.
	setUp, warm layer
	done        chan struct{}
	cancel      func()
}

func startWarming(ctx context.Context, l *launcher, built build) *warmer {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	w := &warmer{setUp: built.SetUp, warm: built.SetUp, done: make(chan struct{}), cancel: cancel}
	dir := filepath.Join(built.Dir, "warm")
	warm, ok := loadState[layer](dir)
	if ok {
		w.warm = warm
	}
	if ok || l.Plan.Warm == "" || !l.reusesSetup() {
		close(w.done)
		return w
	}
	go func() {
		defer close(w.done)
		if warm, err := warmUp(ctx, l, built.SetUp, dir); err == nil { // Without it, sandboxes are only slower.
			w.warm = warm
		}
	}()
	return w
}

// best returns the best layer that is ready now.
func (w *warmer) best() layer {
	select {
	case <-w.done:
		return w.warm
	default:
		return w.setUp
	}
}

func warmUp(ctx context.Context, l *launcher, below layer, dir string) (layer, error) {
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
	warm, err := l.addLayer(ctx, below, changes, copies{}, func(w *Workspace) error { return w.warmCaches(ctx, l.Plan) })
	if err != nil {
		return layer{}, err
	}
	return warm, saveState(dir, warm)
}
