package workspace

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/sandbox"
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
	// Remote, if set, says where submodules on the same server are. Its token is never used.
	Remote git.Remote
	// Emit is called only from Prepare.
	Emit task.Observer
}

// Env is a repository that is set up for one turn. It is safe for concurrent use.
type Env struct {
	Source
	manager   *Manager
	toolchain ecosystem.Toolchain
	baseTree  string
	// inputs is the digest of all in the base that decides what setup does.
	inputs string

	built        build
	releaseBuild func()
	// warm is the best layer to start from. It is final once warmed is closed.
	warm        layer
	warmed      chan struct{}
	stopWarming func()

	redone     redoneLayers
	testOutput testOutput

	mu    sync.Mutex
	boxes []sandbox.Sandbox
}

// Prepare runs setup on the base, unless its result is cached. A failed setup
// or a missing toolchain is a *task.Problem.
func (m *Manager) Prepare(ctx context.Context, source Source) (*Env, error) {
	e := &Env{Source: source, manager: m}
	var err error
	if m.engine.Name() == "docker" {
		e.toolchain.Env = []string{"PATH=" + ecosystem.HomePath + ":$PATH"}
	} else if e.toolchain, err = ecosystem.Toolchains(e.Plan.Tools); err != nil {
		return nil, err
	}
	files, err := e.Repo.Files(ctx, e.Base)
	if err != nil {
		return nil, fmt.Errorf("reading the base: %w", err)
	}
	defer files.Close()
	e.baseTree = files.Tree()
	if e.inputs, err = setupInputs(files, e.Plan); err != nil {
		return nil, fmt.Errorf("reading the base: %w", err)
	}
	if err := e.holdBuild(ctx); err != nil {
		return nil, err
	}
	for _, note := range e.Notes() {
		e.note(note)
	}
	e.startWarming(ctx)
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

// setupKey is the same for two turns that may share the result of setup.
func (e *Env) setupKey() string {
	return digest(e.Key) + "-" + digest( // Purge goes by the first part.
		buildFormat, string(e.manager.data), e.BaseBranch, e.inputs, e.Plan.Warm, digest(e.Plan.Env...), digest(e.Policy.AllowHosts...),
		e.manager.engine.Name(), e.Policy.Image, e.toolchain.Fingerprint,
	)
}

// Fingerprint changes whenever the same tree might behave differently in this Env's sandboxes.
func (e *Env) Fingerprint() string {
	return digest(e.built.Dir, e.Policy.ServiceCommand)
}

// CacheFile returns a host path for a small result, which no sandbox sees. It
// is shared by the turns that have this Fingerprint, and goes when their setup does.
func (e *Env) CacheFile(name string) string {
	return filepath.Join(e.built.Dir, resultsDir, digest(e.Policy.ServiceCommand, name))
}

// Notes says what the checkout lacks, such as a submodule that could not be had.
func (e *Env) Notes() []string { return missingNotes(e.built.SetUp.Missing) }

// MissingSubmodules lists the paths of the submodules that are not checked out.
func (e *Env) MissingSubmodules() []string {
	var paths []string
	for _, module := range e.built.SetUp.Missing {
		paths = append(paths, module.Path)
	}
	return paths
}

// BlockedHosts lists the hosts that were refused to any of this Env's sandboxes.
func (e *Env) BlockedHosts() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	var hosts []string
	for _, box := range e.boxes {
		hosts = append(hosts, box.BlockedHosts()...)
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// Close lets go of the caches. Close the Env's workspaces first. It can be called twice.
func (e *Env) Close() {
	e.stopWarming()
	<-e.warmed
	e.redone.remove()
	e.releaseBuild()
}

func (e *Env) note(text string) {
	e.Emit.Emit(task.Event{Kind: task.EventNote, Text: text})
}
