package workspace

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/service"
	"github.com/agentfix/agentfix/internal/toolchain"
)

// Source is a repository as one turn sees it.
type Source struct {
	// Key names the repository. Nothing is shared between two keys.
	Key  string
	Repo *git.Repo
	// Base is a commit of BaseBranch. Only it decides what is cached.
	Base       string
	BaseBranch string
	// Head, if set, is the commit that the turn builds on. It only shapes the history that a sandbox shows.
	Head string
	// Plan is what ecosystem.Detect makes of Base and Policy.
	Plan   ecosystem.Plan
	Policy config.Policy
	// Remote, if set, says where Git LFS files and the repositories beside this one are. Its token is sent to no other repository.
	Remote  git.Remote
	Private PrivateDependencies
	// Checkout, if set, is a person's working copy, which is asked for Git LFS files before Remote is.
	Checkout string
	// Emit is called only from Prepare.
	Emit task.Observer

	gitContent
}

// Env is a repository that is set up for one turn. It is safe for concurrent use.
type Env struct {
	Source
	manager   *Manager
	sandboxes *launcher
	planner   planner

	built           build
	releaseBuild    func()
	releasePackages func()
	warmer          *warmer
	reruns          setupReruns
	testOutput      testOutput
}

// Prepare runs setup on the base, unless its result is cached. A failed setup
// or a missing toolchain is a *task.Problem.
func (m *Manager) Prepare(ctx context.Context, source Source) (_ *Env, err error) {
	e := &Env{Source: source, manager: m}
	l := &launcher{Source: &e.Source, engine: m.engine, data: m.data}
	e.sandboxes, e.reruns.sandboxes = l, l
	if e.releasePackages, err = m.supply(ctx, l); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			e.releasePackages()
		}
	}()
	files, err := e.Repo.Files(ctx, e.Base)
	if err != nil {
		return nil, fmt.Errorf("reading the base: %w", err)
	}
	defer files.Close()
	inputs, err := setupInputs(files, e.Plan)
	if err != nil {
		return nil, fmt.Errorf("reading the base: %w", err)
	}
	if err := e.loadGitContent(ctx); err != nil {
		return nil, err
	}
	cache := buildCache{sandboxes: l, dir: m.data.path(environmentsDir, l.setupKey(inputs))}
	if e.built, e.releaseBuild, err = cache.hold(ctx); err != nil {
		return nil, err
	}
	e.fetched = e.built.Fetched
	for _, note := range e.Notes() {
		e.note(note)
	}
	e.planner = planner{Source: &e.Source, baseTree: files.Tree(), inputs: inputs, built: e.built, reusesSetup: l.reusesSetup()}
	e.testOutput.dir = e.CacheFile("test output of " + files.Tree())
	e.warmer = startWarming(ctx, l, e.built)
	return e, nil
}

// setupInputs digests a setup script and the files that it depends on.
func setupInputs(files git.FS, plan ecosystem.Plan) (string, error) {
	words := []string{plan.Setup}
	for _, path := range plan.Manifests {
		entry, err := files.Entry(path)
		if err != nil {
			return "", err
		}
		if entry.Mode == git.ModeSymlink {
			target, _ := files.ReadFile(path) // A link that leads nowhere has no content.
			entry.ID = git.BlobID(target)
		}
		words = append(words, path, string(entry.Mode), entry.ID)
	}
	return digest(words...), nil
}

// Fingerprint changes whenever the same tree might behave differently in this Env's sandboxes.
func (e *Env) Fingerprint() string {
	return digest(e.built.Dir, e.Policy.ServiceCommand, e.contentDigest())
}

// CacheFile returns a host path for a small result, which no sandbox sees. It
// is shared by the turns that have this Fingerprint, and goes when their setup does.
func (e *Env) CacheFile(name string) string {
	return filepath.Join(e.built.Dir, resultsDir, digest(e.Policy.ServiceCommand, e.contentDigest(), name))
}

// Notes says what the sandboxes lack, such as a version or a submodule that could not be had.
func (e *Env) Notes() []string {
	return slices.Concat(e.sandboxes.toolchain.Notes, e.lfsNotes, missingNotes(e.built.SetUp.Missing))
}

// Supplied describes each toolchain, package and service that the policy or the plan asked for and the sandboxes have.
func (e *Env) Supplied() []toolchain.Supplied { return e.sandboxes.toolchain.Supplied }

// Services lists those that run in every sandbox.
func (e *Env) Services() service.Group { return e.sandboxes.services }

// Image names the sandboxes' container image, if they have one.
func (e *Env) Image() string { return e.sandboxes.toolchain.Image }

// MissingSubmodules lists the paths of the submodules that are not checked out.
func (e *Env) MissingSubmodules() []string {
	var paths []string
	for _, module := range e.built.SetUp.Missing {
		paths = append(paths, module.Path)
	}
	return paths
}

// BlockedHosts lists the hosts that were refused to any of this Env's sandboxes.
func (e *Env) BlockedHosts() []string { return e.sandboxes.blockedHosts() }

// Close releases the caches. Close the Env's workspaces first. It can be called twice.
func (e *Env) Close() {
	e.warmer.cancel()
	<-e.warmer.done
	e.reruns.remove()
	e.releaseBuild()
	e.releasePackages()
}

func (s *Source) note(text string) {
	s.Emit.Emit(task.Event{Kind: task.EventNote, Text: text})
}
