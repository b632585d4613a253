package workspace

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/ecosystem"
)

// target says how a sandbox comes to hold a commit.
type target struct {
	commit string
	// changed is false when the commit has the base's files.
	changed bool
	// below is where to start, unless it takes a new checkout.
	below       layer
	newCheckout bool

	// redo is set when the base's setup does not serve, and script has to run.
	redo   bool
	script string
	// inputs is the same for two targets that can share the result.
	inputs string
}

// aim works out what it takes to get from the base, as it is in best, to a tree.
func (e *Env) aim(ctx context.Context, tree string, best layer) (target, error) {
	to := target{below: best, script: e.Plan.Setup}
	var err error
	if to.commit, to.changed, err = e.commitFor(ctx, tree); err != nil {
		return to, err
	}
	if to.changed {
		if err := e.compareInputs(ctx, &to); err != nil {
			return to, err
		}
	}
	to.redo = to.redo || e.onHost() && to.script != ""
	// Unlike a detected one, a repository's own command may not work on top of its earlier result.
	if to.redo && (e.Policy.SetupCommand != "" || e.onHost()) {
		to.below = e.built.Checkout
	}
	return to, nil
}

// compareInputs sets to.redo if the target differs from the base in a manifest,
// a submodule, or a file that setup rewrites.
func (e *Env) compareInputs(ctx context.Context, to *target) error {
	changes, err := e.Repo.Changes(ctx, e.Base, to.commit)
	if err != nil {
		return err
	}
	var others []string
	mayMatter := e.setupBuildsSources()
	for _, change := range changes {
		if e.built.outdatedBy(change) {
			others = append(others, change.Path, change.ID)
		}
		_, isManifest := slices.BinarySearch(e.Plan.Manifests, change.Path)
		mayMatter = mayMatter || isManifest || ecosystem.IsBuildFile(change.Path)
	}
	if !mayMatter && len(others) == 0 {
		return nil
	}

	files, err := e.Repo.Files(ctx, to.commit)
	if err != nil {
		return err
	}
	defer files.Close()
	plan, err := ecosystem.Detect(files, e.Policy)
	if _, undetectable := errors.AsType[*task.Problem](err); undetectable {
		plan = e.Plan
	} else if err != nil {
		return err
	}
	inputs, err := e.setupInputs(files, plan)
	to.script, to.inputs, to.newCheckout = plan.Setup, digest(append(others, inputs)...), slices.ContainsFunc(changes, isSubmodule)
	to.redo = to.newCheckout || plan.Setup != "" && (inputs != e.inputs || len(others) > 0)
	return err
}

// foundation returns the layer to start from.
func (e *Env) foundation(ctx context.Context, to target, dir string) (layer, error) {
	if to.newCheckout {
		return e.checkOut(ctx, to.commit, dir)
	}
	return to.below, nil
}

// reach brings a sandbox that has just started to the target.
func (w *Workspace) reach(ctx context.Context, to target) error {
	if err := w.moveTo(ctx, to.commit); err != nil || !to.redo {
		return err
	}
	moved := time.Now()
	w.fetchSubmodules(ctx)
	setupErr := w.runSetup(ctx, to.script)
	if err := w.recordResidue(ctx); err != nil {
		return err
	}
	// Setup ran the change's own code, which must not get to alter the files under test.
	var altered []string
	for path := range w.state.Residue.Rewritten {
		if !w.env.built.SetUp.Residue.rewrote(path) {
			altered = append(altered, path)
		}
	}
	if err := w.restore(ctx, altered); err != nil {
		return err
	}
	// Python takes a compiled file for current if its source has the same size and second.
	time.Sleep(time.Until(moved.Truncate(time.Second).Add(time.Second + 20*time.Millisecond)))
	return setupErr
}

// redoneLayers holds the results of running setup again, for one turn's sandboxes alone.
type redoneLayers struct {
	mu      sync.Mutex
	layers  map[string]layer
	removes []func() error
}

// share returns a target that starts from setup's result, which it makes if it is the first to ask.
func (r *redoneLayers) share(ctx context.Context, e *Env, to target) (target, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	done, ok := r.layers[to.inputs]
	if !ok {
		dir, remove, err := e.manager.data.scratch(ctx)
		if err != nil {
			return to, err
		}
		below, err := e.foundation(ctx, to, dir)
		if err == nil {
			done, err = e.addLayer(ctx, below, dir, func(w *Workspace) error { return w.reach(ctx, to) })
		}
		if err != nil {
			return to, errors.Join(err, remove())
		}
		if r.layers == nil {
			r.layers = map[string]layer{}
		}
		r.layers[to.inputs], r.removes = done, append(r.removes, remove)
	}
	return target{commit: to.commit, changed: true, below: done}, nil
}

func (r *redoneLayers) remove() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, remove := range r.removes {
		_ = remove() // The janitor tries again.
	}
	r.layers, r.removes = nil, nil
}
