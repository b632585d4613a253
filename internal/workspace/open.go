package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/git"
)

// Open returns a throwaway sandbox that holds a tree or commit, set up and with
// its service running. Its tracked files are exactly the tree's, save those that
// setup generates, and what setup builds is built from that tree. If the tree breaks setup or the
// service, the error is a *SetupError. Open waits for the build caches to be warm.
func (e *Env) Open(ctx context.Context, tree string) (*Workspace, error) {
	select {
	case <-e.warmed:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	to, err := e.aim(ctx, tree, e.warm)
	if err == nil && to.redo && !e.onHost() {
		to, err = e.redone.share(ctx, e, to)
	}
	if err != nil {
		return nil, to.blame(err)
	}
	dir, remove, err := e.manager.data.scratch(ctx)
	if err != nil {
		return nil, err
	}
	w, err := e.launch(ctx, to, dir)
	if err != nil {
		return nil, errors.Join(err, remove())
	}
	w.release = remove
	if w.SetupErr != nil {
		return nil, errors.Join(w.SetupErr, w.Close())
	}
	return w, nil
}

// kept is what it takes to reattach a workspace.
type kept struct {
	State layer
	// Build and Mirror are the caches that it cannot do without.
	Build  string
	Mirror string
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
		w, err = e.begin(ctx, dir, tree)
	}
	if err != nil {
		return nil, errors.Join(err, release())
	}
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
	saved, ok := loadState[kept](dir)
	if !ok || !e.Repo.Has(ctx, saved.State.Commit) {
		return nil, nil
	}
	release, err := tryHold(saved.Build, shared)
	if release == nil {
		return nil, err
	}
	w, err := e.start(ctx, saved.State, dir, copies{})
	if err != nil {
		release()
		return nil, err
	}
	w.Reattached = true
	w.release = func() error { release(); return nil }
	// The model has been at the files, so a service that fails is its to mend.
	if err := w.startService(ctx); err != nil && !errors.As(target{changed: true}.blame(err), &w.SetupErr) {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func (e *Env) begin(ctx context.Context, dir, tree string) (*Workspace, error) {
	if err := empty(dir); err != nil {
		return nil, err
	}
	best := e.built.SetUp
	select {
	case <-e.warmed:
		best = e.warm
	default:
	}
	to, err := e.aim(ctx, tree, best)
	if err != nil {
		return nil, err
	}
	w, err := e.launch(ctx, to, dir)
	if err != nil {
		return nil, err
	}
	if err := saveState(dir, kept{State: w.state, Build: e.built.Dir, Mirror: e.Repo.Dir}); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// launch starts a sandbox that holds the target, with its service running.
func (e *Env) launch(ctx context.Context, to target, dir string) (*Workspace, error) {
	below, err := e.foundation(ctx, to, dir)
	if err != nil {
		return nil, err
	}
	w, err := e.start(ctx, below, dir, copies{})
	if err != nil {
		return nil, err
	}
	err = w.reach(ctx, to, setupOptions{})
	if err == nil && e.Policy.ServiceCommand != "" {
		err = errors.Join(w.startService(ctx), w.recordServiceFiles(ctx))
	}
	if to.redo || e.Policy.ServiceCommand != "" {
		if _, markErr := w.call(ctx, "hand_over", nil, io.Discard); markErr != nil {
			return nil, errors.Join(markErr, w.Close())
		}
	}
	if err = to.blame(err); err != nil && !errors.As(err, &w.SetupErr) {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// commitFor returns a commit that has the tree, for the sandbox's HEAD, and whether that tree is not the base's.
func (e *Env) commitFor(ctx context.Context, rev string) (commit string, changed bool, err error) {
	if rev == e.Base || rev == e.baseTree {
		return e.Base, false, nil
	}
	tree, err := e.Repo.Tree(ctx, rev)
	if err != nil || tree != rev {
		return rev, tree != e.baseTree, err
	}
	if e.Head != "" {
		if headTree, err := e.Repo.Tree(ctx, e.Head); err != nil || headTree == tree {
			return e.Head, true, err
		}
	}
	commit, err = e.Repo.Commit(ctx, git.CommitSpec{Tree: tree, Parents: []string{cmp.Or(e.Head, e.Base)}, Message: "The change so far", When: time.Now()})
	if err != nil {
		return "", false, fmt.Errorf("committing the tree: %w", err)
	}
	return commit, true, nil
}

// blame turns a problem into a *SetupError if the base does not have it.
func (t target) blame(err error) error {
	if failed, ok := errors.AsType[*commandFailure](err); ok && t.changed {
		return &SetupError{task.Problem{
			Reason: failed.Reason,
			Remedy: "It works on the base, so look at what the change does to dependencies and scripts." + failed.hostsRemedy(),
			Log:    failed.Log,
		}}
	}
	return err
}
