package workspace

import (
	"context"
	"errors"
	"slices"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/git"
)

// target says how a sandbox comes to hold a commit.
type target struct {
	commit string
	// changed is false when the commit has the base's files.
	changed bool
	// below is where to start, unless it takes a new checkout.
	below       layer
	newCheckout bool

	// redo is set when the setup in below does not serve, and the plan's has to run.
	redo bool
	plan ecosystem.Plan
	// inputs digests the manifests and submodules. It is empty when they are the base's.
	inputs string
}

// aim works out what it takes to get from the base, as it is in best, to a tree.
func (e *Env) aim(ctx context.Context, tree string, best layer) (target, error) {
	to := target{below: best, plan: e.Plan}
	var err error
	if to.commit, to.changed, err = e.commitFor(ctx, tree); err != nil {
		return to, err
	}
	if to.changed {
		if err := e.compare(ctx, &to); err != nil {
			return to, err
		}
	}
	to.redo = to.redo || e.onHost() && to.plan.Setup != ""
	return to, nil
}

// compare sets to.redo if the target differs from the base in a submodule, or in a file that setup depends on.
func (e *Env) compare(ctx context.Context, to *target) error {
	changes, err := e.Repo.Changes(ctx, e.Base, to.commit)
	if err != nil {
		return err
	}
	to.newCheckout = slices.ContainsFunc(changes, isSubmodule)
	if to.newCheckout || slices.ContainsFunc(changes, e.mayChangePlan) {
		if err := e.planAnew(ctx, to, changes); err != nil {
			return err
		}
	}
	// A change that takes setup away has to lose what it built, too.
	hasSetup := to.plan.Setup != "" || !e.Plan.InstallsOnly
	to.redo = to.newCheckout || hasSetup && (to.inputs != "" || e.built.SetUp.outdatedBy(changes, e.Plan))
	return nil
}

func (e *Env) mayChangePlan(change git.Change) bool {
	_, isManifest := slices.BinarySearch(e.Plan.Manifests, change.Path)
	return isManifest || ecosystem.IsBuildFile(change.Path)
}

// planAnew gives the target the plan of its own files.
func (e *Env) planAnew(ctx context.Context, to *target, changes []git.Change) error {
	files, err := e.Repo.Files(ctx, to.commit)
	if err != nil {
		return err
	}
	defer files.Close()
	to.plan, err = ecosystem.Detect(files, e.Policy)
	if _, undetectable := errors.AsType[*task.Problem](err); undetectable {
		to.plan = e.Plan
	} else if err != nil {
		return err
	}
	inputs, err := setupInputs(files, to.plan)
	for _, change := range changes {
		if isSubmodule(change) {
			inputs = digest(inputs, change.Path, change.ID)
		}
	}
	if inputs != e.inputs {
		to.inputs = inputs
	}
	return err
}

// outdatedBy reports whether changes, other than to manifests, call for setup to run again.
func (l layer) outdatedBy(changes []git.Change, plan ecosystem.Plan) bool {
	mayBuild := plan.Setup != "" && !plan.InstallsOnly
	return slices.ContainsFunc(changes, func(change git.Change) bool {
		return isSubmodule(change) || l.Residue.rewrote(change.Path) || mayBuild && l.Usage.dependsOn(change, plan.IsTest(change.Path))
	})
}

// startsClean reports a setup that must not find its earlier output, lest some of it survive.
func (e *Env) startsClean(to target) bool {
	return to.redo && (to.newCheckout || !to.plan.InstallsOnly || !e.Plan.InstallsOnly || e.onHost())
}

// foundation returns the layer to start from.
func (e *Env) foundation(ctx context.Context, to target, dir string) (below layer, err error) {
	if !e.startsClean(to) {
		return to.below, nil
	}
	below = e.built.Checkout
	if to.newCheckout {
		below, err = e.checkOut(ctx, to.commit, dir)
	}
	if !e.onHost() {
		below.Home = to.below.Home
	}
	return below, err
}

// reach brings a sandbox that has just started on the target's foundation to the target.
func (w *Workspace) reach(ctx context.Context, to target, how setupOptions) error {
	if !to.redo {
		return w.moveTo(ctx, to.commit)
	}
	how.clean, how.newInputs = w.env.startsClean(to), to.inputs != ""
	setupErr := w.setUp(ctx, to.commit, to.plan, how)
	if _, failed := errors.AsType[*commandFailure](setupErr); setupErr != nil && !failed {
		return setupErr
	}
	var altered []string
	for path := range w.state.Residue.Rewritten {
		if !w.env.mayRegenerate(path, to) {
			altered = append(altered, path)
		}
	}
	if err := w.restore(ctx, altered); err != nil {
		return err
	}
	return setupErr
}

// mayRegenerate reports a tracked file that the tests should see as setup wrote it.
// Any other is put back, since setup ran the change's own code, which must not get to alter what is tested.
func (e *Env) mayRegenerate(path string, to target) bool {
	onBase := e.built.SetUp
	return onBase.Residue.rewrote(path) || onBase.Usage.Written[path] ||
		to.inputs == "" && !e.Plan.InstallsOnly && !e.Plan.IsTest(path) && !e.Plan.IsHarness(path)
}
