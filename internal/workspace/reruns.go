package workspace

import (
	"context"
	"errors"
	"sync"
	"time"
)

// setupReruns holds the results of running setup again, for one turn's sandboxes alone.
type setupReruns struct {
	sandboxes *launcher

	mu      sync.Mutex
	slots   map[string]*slot
	removes []func() error
}

// slot holds one result, which the first to ask makes while the others wait.
type slot struct {
	mu    sync.Mutex
	layer *layer
	// A failure is passed on only to those who waited for it, since a download may work later.
	failure  error
	failedAt time.Time
}

// apply returns a target that starts from setup's result for its tree.
func (r *setupReruns) apply(ctx context.Context, to target) (target, error) {
	tree, err := r.sandboxes.Repo.Tree(ctx, to.commit)
	if err != nil {
		return to, err
	}
	asked, s := time.Now(), r.slot("tree "+tree)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.layer == nil {
		if s.failedAt.After(asked) {
			return to, s.failure
		}
		done, err := r.layerFor(ctx, to)
		if isCommandFailure(err) {
			s.failure, s.failedAt = err, time.Now()
		}
		if err != nil {
			return to, err
		}
		s.layer = &done
	}
	return target{commit: to.commit, changed: true, below: *s.layer}, nil
}

// layerFor returns a layer that fits the target. Dependencies are installed for the first
// tree with its manifests, and the others use that result as they would the base's.
func (r *setupReruns) layerFor(ctx context.Context, to target) (layer, error) {
	if to.inputs == "" {
		return r.build(ctx, to, false)
	}
	first, err := r.firstWithInputs(ctx, to)
	if err != nil {
		return layer{}, err
	}
	changes, err := r.sandboxes.Repo.Changes(ctx, first.Commit, to.commit)
	if err != nil || !first.outdatedBy(changes, to.plan) {
		return first, err
	}
	to.below = first
	return r.build(ctx, to, false)
}

func (r *setupReruns) firstWithInputs(ctx context.Context, to target) (layer, error) {
	s := r.slot("inputs " + to.inputs)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.layer == nil {
		done, err := r.build(ctx, to, r.sandboxes.shouldWatch(to.plan))
		if err != nil {
			return layer{}, err
		}
		s.layer = &done
	}
	return *s.layer, nil
}

func (r *setupReruns) build(ctx context.Context, to target, watch bool) (layer, error) {
	dir, remove, err := r.sandboxes.data.scratch(ctx)
	if err != nil {
		return layer{}, err
	}
	below, err := r.sandboxes.startingLayer(ctx, to, dir)
	if err != nil {
		return layer{}, errors.Join(err, remove())
	}
	done, err := r.sandboxes.addLayer(ctx, below, dir, copies{files: watch}, func(w *Workspace) error {
		return w.bringTo(ctx, to, setupOptions{watch: watch, warm: to.clean})
	})
	if err != nil {
		return layer{}, errors.Join(err, remove())
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.removes = append(r.removes, remove)
	return done, nil
}

func (r *setupReruns) slot(key string) *slot {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.slots == nil {
		r.slots = map[string]*slot{}
	}
	if r.slots[key] == nil {
		r.slots[key] = &slot{}
	}
	return r.slots[key]
}

func (r *setupReruns) remove() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, remove := range r.removes {
		_ = remove() // The janitor tries again.
	}
	r.slots, r.removes = nil, nil
}
