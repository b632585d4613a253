package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/git"
)

// target says how a sandbox comes to hold a commit.
type target struct {
	commit string
	// changed is false when the commit has the base's files.
	changed bool
	// below is where to start. A clean setup starts from checkout instead, or from a new one.
	below, checkout layer
	newCheckout     bool

	// rerunSetup is set when the setup in below does not serve, and the plan's has to run.
	rerunSetup bool
	plan       ecosystem.Plan
	// clean is set when that setup must not find its earlier output, since some of it might survive.
	clean         bool
	mayRegenerate func(path string) bool
	// inputs digests the manifests and submodules. It is empty when they are the base's.
	inputs string
}

// planner works out how a sandbox gets from the base's build to another tree.
type planner struct {
	*Source
	baseTree string
	// inputs is the digest of all in the base that decides what setup does.
	inputs string
	built  build
	// reusesSetup is false when every sandbox has to run setup for itself.
	reusesSetup bool
}

// targetFor works out what it takes to get from the base, as it is in best, to a tree.
func (p *planner) targetFor(ctx context.Context, tree string, best layer) (target, error) {
	to := target{below: best, checkout: p.built.Checkout, plan: p.Plan}
	var err error
	if to.commit, to.changed, err = p.commitFor(ctx, tree); err != nil {
		return to, err
	}
	if to.changed {
		if err := p.compare(ctx, &to); err != nil {
			return to, err
		}
	}
	to.rerunSetup = to.rerunSetup || !p.reusesSetup && to.plan.Setup != ""
	to.clean = to.rerunSetup && (to.newCheckout || !to.plan.InstallsOnly || !p.Plan.InstallsOnly || !p.reusesSetup)
	to.mayRegenerate = func(path string) bool { return p.mayRegenerate(path, to.inputs == "") }
	return to, nil
}

// compare sets to.rerunSetup if the target differs from the base in a submodule, or in a file that setup depends on.
func (p *planner) compare(ctx context.Context, to *target) error {
	changes, err := p.Repo.Changes(ctx, p.Base, to.commit)
	if err != nil {
		return err
	}
	to.newCheckout = slices.ContainsFunc(changes, isSubmodule)
	if to.newCheckout || slices.ContainsFunc(changes, p.mayChangePlan) {
		if err := p.redetect(ctx, to, changes); err != nil {
			return err
		}
	}
	// A change that takes setup away has to lose what it built, too.
	hasSetup := to.plan.Setup != "" || !p.Plan.InstallsOnly
	to.rerunSetup = to.newCheckout || hasSetup && (to.inputs != "" || p.built.SetUp.outdatedBy(changes, p.Plan))
	return nil
}

func (p *planner) mayChangePlan(change git.Change) bool {
	_, isManifest := slices.BinarySearch(p.Plan.Manifests, change.Path)
	return isManifest || ecosystem.IsBuildFile(change.Path)
}

// redetect gives the target the plan of its own files.
func (p *planner) redetect(ctx context.Context, to *target, changes []git.Change) error {
	files, err := p.Repo.Files(ctx, to.commit)
	if err != nil {
		return err
	}
	defer files.Close()
	to.plan, err = ecosystem.Detect(files, p.Policy, p.Plan.Recipes...)
	if _, undetectable := errors.AsType[*task.Problem](err); undetectable {
		to.plan = p.Plan
	} else if err != nil {
		return err
	}
	inputs, err := setupInputs(files, to.plan)
	for _, change := range changes {
		if isSubmodule(change) {
			inputs = digest(inputs, change.Path, change.ID)
		}
	}
	if inputs != p.inputs {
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

// commitFor returns a commit that has the tree, for the sandbox's HEAD, and whether that tree is not the base's.
func (p *planner) commitFor(ctx context.Context, rev string) (commit string, changed bool, err error) {
	if rev == p.Base || rev == p.baseTree {
		return p.Base, false, nil
	}
	tree, err := p.Repo.Tree(ctx, rev)
	if err != nil || tree != rev {
		return rev, tree != p.baseTree, err
	}
	if p.Head != "" {
		if headTree, err := p.Repo.Tree(ctx, p.Head); err != nil || headTree == tree {
			return p.Head, true, err
		}
	}
	commit, err = p.Repo.Commit(ctx, git.CommitSpec{Tree: tree, Parents: []string{cmp.Or(p.Head, p.Base)}, Message: "The change so far", When: time.Now()})
	if err != nil {
		return "", false, fmt.Errorf("committing the tree: %w", err)
	}
	return commit, true, nil
}

// mayRegenerate reports a tracked file that the tests should see as setup wrote it.
// Any other is put back, since setup ran the change's own code, which must not get to alter what is tested.
func (p *planner) mayRegenerate(path string, sameInputs bool) bool {
	onBase := p.built.SetUp
	return onBase.Residue.rewrote(path) || onBase.Usage.Written[path] ||
		sameInputs && !p.Plan.InstallsOnly && !p.Plan.IsTest(path) && !p.Plan.IsHarness(path)
}

// attributeFailure turns a problem into a *SetupError if the base does not have it.
func (t target) attributeFailure(err error) error {
	if failed, ok := errors.AsType[*commandFailure](err); ok && t.changed {
		return &SetupError{task.Problem{
			Reason: failed.Reason,
			Remedy: "It works on the base, so look at what the change does to dependencies and scripts." + failed.hostsRemedy(),
			Log:    failed.Log,
		}}
	}
	return err
}
