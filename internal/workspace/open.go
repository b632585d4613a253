package workspace

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/agentfix/agentfix/agent/task"
)

// Open returns a throwaway sandbox that holds a tree or commit, set up and with
// its service running. Its tracked files are exactly the tree's, save those that
// setup generates, and what setup builds is built from that tree. If the tree breaks setup or the
// service, the error is a *SetupError. Open waits for the build caches to be warm.
func (e *Env) Open(ctx context.Context, tree string) (*Workspace, error) {
	select {
	case <-e.warmer.done:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	to, err := e.planner.targetFor(ctx, tree, e.warmer.best())
	if err == nil && to.rerunSetup && e.sandboxes.reusesSetup() {
		to, err = e.reruns.apply(ctx, to)
	}
	if err != nil {
		return nil, to.attributeFailure(err)
	}
	dir, remove, err := e.manager.data.scratch(ctx)
	if err != nil {
		return nil, err
	}
	w, err := e.launch(ctx, to, dir)
	if err != nil {
		return nil, errors.Join(err, remove())
	}
	w.release, w.testOutput = remove, &e.testOutput
	if w.SetupErr != nil {
		return nil, errors.Join(w.SetupErr, w.Close())
	}
	return w, nil
}

// savedWorkspace is what it takes to reattach a workspace.
type savedWorkspace struct {
	State layer
	// Build and Mirror are the caches that it cannot do without.
	Build  string
	Mirror string
	// Private stands for the private dependencies that the files may hold.
	Private string
}

// Resume returns the model's own sandbox. Unlike Open, it does not wait for warm
// caches, and a tree that breaks setup only sets Workspace.SetupErr.
//
// Its files outlive Close and a crash, until Manager.Discard. If there are any
// under this name they are reattached, and tree is not used. With an empty name
// nothing is kept.
func (e *Env) Resume(ctx context.Context, name, tree string) (*Workspace, error) {
	dir, release, err := e.manager.claim(ctx, name)
	if err != nil {
		return nil, err
	}
	w, err := e.reattach(ctx, dir)
	if w == nil && err == nil {
		w, err = e.startFresh(ctx, dir, tree)
	}
	if err != nil {
		return nil, errors.Join(err, release())
	}
	w.testOutput = &e.testOutput
	releaseBuild := w.release
	w.release = func() error { return errors.Join(releaseBuild(), release()) }
	return w, nil
}

// claim takes the directory of a named workspace for this process.
func (m *Manager) claim(ctx context.Context, name string) (dir string, release func() error, err error) {
	if name == "" {
		return m.data.scratch(ctx)
	}
	dir = m.data.kept(name)
	patience, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	unlock, err := hold(patience, dir, exclusive)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		// A process that lost the turn still has the files, and may write to them.
		if _, err = m.data.moveAside(dir); err == nil {
			unlock, err = hold(ctx, dir, exclusive)
		}
	}
	if err != nil {
		return "", nil, err
	}
	return dir, func() error { unlock(); return nil }, nil
}

// reattach returns no workspace if dir lacks one that can be carried on.
func (e *Env) reattach(ctx context.Context, dir string) (*Workspace, error) {
	saved, ok := loadState[savedWorkspace](dir)
	if !ok || saved.Private != e.Private.Key() || !e.Repo.Has(ctx, saved.State.Commit) {
		return nil, nil
	}
	release, err := tryHold(saved.Build, shared)
	if release == nil {
		return nil, err
	}
	w, err := e.sandboxes.start(ctx, saved.State, dir, copies{})
	if err != nil {
		release()
		return nil, err
	}
	w.Reattached = true
	w.release = func() error { release(); return nil }
	// The model has been at the files, so a service that fails is its to fix.
	if err := w.services.Start(ctx, w.Sandbox); err != nil {
		problem, ok := errors.AsType[*task.Problem](err)
		if !ok {
			return nil, errors.Join(err, w.Close())
		}
		w.SetupErr = &SetupError{*problem}
	}
	if err := w.startService(ctx); err != nil && !errors.As(target{changed: true}.attributeFailure(err), &w.SetupErr) {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func (e *Env) startFresh(ctx context.Context, dir, tree string) (*Workspace, error) {
	if err := clearDir(dir); err != nil {
		return nil, err
	}
	to, err := e.planner.targetFor(ctx, tree, e.warmer.best())
	if err != nil {
		return nil, err
	}
	w, err := e.launch(ctx, to, dir)
	if err != nil {
		return nil, err
	}
	if err := saveState(dir, savedWorkspace{State: w.state, Build: e.built.Dir, Mirror: e.Repo.Dir, Private: e.Private.Key()}); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// launch starts a sandbox that holds the target, with its service running.
func (e *Env) launch(ctx context.Context, to target, dir string) (*Workspace, error) {
	below, err := e.sandboxes.startingLayer(ctx, to, dir)
	if err != nil {
		return nil, err
	}
	w, err := e.sandboxes.start(ctx, below, dir, copies{})
	if err != nil {
		return nil, err
	}
	err = w.bringTo(ctx, to, setupOptions{})
	if err == nil || isCommandFailure(err) { // The model needs them to repair setup.
		err = cmp.Or(w.services.Start(ctx, w.Sandbox), err)
	}
	if err == nil && e.Policy.ServiceCommand != "" {
		err = errors.Join(w.startService(ctx), w.recordServiceFiles(ctx))
	}
	if to.rerunSetup || e.Policy.ServiceCommand != "" {
		if _, markErr := w.callScript(ctx, "hand_over", nil, io.Discard); markErr != nil {
			return nil, errors.Join(markErr, w.Close())
		}
	}
	if err = to.attributeFailure(err); err != nil && !errors.As(err, &w.SetupErr) {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}
