package workspace

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
	"github.com/agentfix/agentfix/sandbox"
)

// setupOptions says where setup starts from, and what goes with it.
type setupOptions struct {
	// clean means that the files are a plain checkout. The home directory may be that of an earlier setup.
	clean bool
	// newInputs means that the earlier setup had other manifests.
	newInputs bool
	// watch records what setup uses, and warm fills the build caches after it.
	watch, warm bool
}

// setUp moves to a commit, runs setup there and records its residue, even after a *commandFailure.
func (w *Workspace) setUp(ctx context.Context, commit string, plan ecosystem.Plan, how setupOptions) error {
	reusesHome := how.clean && len(w.state.Home) > 0
	if reusesHome {
		if _, err := w.callScript(ctx, homeCleaning(plan, how, w.source.Policy.SetupCommand != ""), nil, io.Discard); err != nil {
			return err
		}
	}
	from := w.state.Commit
	if err := w.moveTo(ctx, commit); err != nil {
		return err
	}
	if how.clean {
		if err := w.backdateSince(ctx, from); err != nil {
			return err
		}
	}
	w.fetchSubmodules(ctx)

	var env []string
	if len(w.state.Home) > 0 && !how.newInputs {
		env = languages.Words(func(l *lang.Language) string { return l.Home.ReuseEnv })
	}
	err := w.install(ctx, plan, how, env)
	// Unlike a detected one, a repository's own command may not work on top of what it installed.
	if failed, ok := errors.AsType[*commandFailure](err); ok && !failed.timedOut && reusesHome && w.source.Policy.SetupCommand != "" {
		if _, err := w.callScript(ctx, "start_afresh", nil, io.Discard); err != nil {
			return err
		}
		err = w.install(ctx, plan, how, nil)
	}
	if isCommandFailure(err) {
		if err := w.recordResidue(ctx); err != nil {
			return err
		}
	}
	return err
}

func (w *Workspace) install(ctx context.Context, plan ecosystem.Plan, how setupOptions, env []string) (err error) {
	run := func() error {
		return w.withServices(ctx, how.clean, func() error { return w.runSetup(ctx, plan.Setup, env) })
	}
	if how.watch {
		w.state.Usage, err = w.watch(ctx, plan, run)
	} else {
		err = run()
	}
	switch {
	case err == nil && how.warm && plan.Warm != "":
		return w.warmCaches(ctx, plan)
	case err != nil || how.watch:
		return err
	}
	return w.recordResidue(ctx)
}

func (w *Workspace) warmCaches(ctx context.Context, plan ecosystem.Plan) error {
	// Whatever its exit status, it may have compiled most of the code.
	if _, err := w.Sandbox.Exec(ctx, sandbox.Command{Script: plan.Warm, Timeout: w.source.Policy.TestTimeout}); err != nil {
		return err
	}
	return w.recordResidue(ctx)
}

// homeCleaning returns the script that rids the home directory of all that may have been built from other sources.
func homeCleaning(plan ecosystem.Plan, how setupOptions, customSetup bool) string {
	uninstall := languages.Collect(func(l *lang.Language) []string { return []string{l.Home.Uninstall} })
	forget := "forget_index\n" + strings.Join(uninstall, "")
	switch {
	case !customSetup: // Detected commands put nothing else there.
		return forget
	case how.newInputs || plan.InstallsByName:
		return "keep_in_home " + strings.Join(languages.Words(func(l *lang.Language) string { return l.Home.Downloads }), " ")
	default:
		return forget + "\nkeep_in_home " + installDirs()
	}
}

// backdateSince ages the files that differ from a commit, since Python takes a
// compiled file for current if its source has the same size and second.
func (w *Workspace) backdateSince(ctx context.Context, commit string) error {
	changes, err := w.source.Repo.Changes(ctx, commit, w.state.Commit)
	if err != nil {
		return err
	}
	var paths []string
	for _, change := range changes {
		if change.Mode.Regular() {
			paths = append(paths, change.Path)
		}
	}
	if len(paths) == 0 {
		return nil
	}
	_, err = w.callScript(ctx, "backdate "+time.Now().Add(-2*time.Second).UTC().Format("200601021504.05"), pathList("./", paths), io.Discard)
	return err
}

// bringTo brings a sandbox that has just started on the target's foundation to the target.
func (w *Workspace) bringTo(ctx context.Context, to target, how setupOptions) error {
	if !to.rerunSetup {
		return w.moveTo(ctx, to.commit)
	}
	how.clean, how.newInputs = to.clean, to.inputs != ""
	setupErr := w.setUp(ctx, to.commit, to.plan, how)
	if setupErr != nil && !isCommandFailure(setupErr) {
		return setupErr
	}
	var altered []string
	for path := range w.state.Residue.Rewritten {
		if !to.mayRegenerate(path) {
			altered = append(altered, path)
		}
	}
	if err := w.restore(ctx, altered); err != nil {
		return err
	}
	return setupErr
}
