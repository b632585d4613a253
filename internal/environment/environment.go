// Package environment works out how a repository is set up and tested, and sets it up.
//
// Each part comes from the first of these that has it: the repository's configuration, what
// its CI and development files say, detection, and the installer, which is a model. Only the
// configuration is taken on trust. The rest is tried on the base, and kept once the base's
// tests have been seen to run. The choice never depends on an issue or a change, and is
// remembered until the files behind it change.
package environment

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/ci"
	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/proof"
	"github.com/agentfix/agentfix/internal/workspace"
)

const (
	// choiceLifetime has a way that failed for a passing reason tried again.
	choiceLifetime = 7 * 24 * time.Hour
	// proposalLifetime starts anew each time that the installer's proposal is chosen.
	proposalLifetime = 365 * 24 * time.Hour
)

// Request asks for a repository's base to be set up.
type Request struct {
	Workspaces *workspace.Manager
	// Source has the repository's own policy, and no plan.
	Source workspace.Source
	// Installer, if set, is called on when nothing else works.
	Installer *Installer
	// NoTests is for a turn that proves nothing. The first setup that succeeds will do.
	NoTests bool
	// Abort is as in proof.Input.
	Abort func(error)
}

// Ready is a repository that is set up. Its Env has the policy and the plan that were chosen.
type Ready struct {
	Env *workspace.Env
	// Prover is nil with NoTests.
	Prover *proof.Prover
	// Notes say what was passed over, and why.
	Notes []string

	chosen candidate
}

// Close stops the test runs and releases the caches.
func (r *Ready) Close() {
	if r.Prover != nil {
		r.Prover.Close()
	}
	r.Env.Close()
}

// choice is what is remembered of a search.
type choice struct {
	Candidate candidate
	Notes     []string
}

// Prepare sets the base up in the best way that works. If none does, the error is a *task.Problem.
func Prepare(ctx context.Context, request Request) (*Ready, error) {
	files, err := request.Source.Repo.Files(ctx, request.Source.Base)
	if err != nil {
		return nil, fmt.Errorf("reading the base: %w", err)
	}
	defer files.Close()
	tree, err := ecosystem.ReadTree(files)
	if err != nil {
		return nil, err
	}
	declared := ci.Read(tree)
	s := &search{Request: request, tree: tree, declared: declared, candidates: candidates(request.Source.Policy, declared)}
	ready, err := s.rememberOrSearch(ctx)
	if err != nil {
		return nil, err
	}
	ready.Notes = lang.Distinct(slices.Concat(declared.Notes, ready.Notes))
	return ready, nil
}

func (s *search) rememberOrSearch(ctx context.Context) (*Ready, error) {
	if policy := s.Source.Policy; len(s.candidates) == 1 && policy.TestCommand != "" && policy.SetupCommand != "" {
		return s.setUp(ctx, s.candidates[0], s.Abort)
	}
	memo, err := s.choiceMemo(ctx)
	if err != nil {
		return nil, err
	}
	remembered := memo.Read()
	if ready, err := s.recall(ctx, remembered); ready != nil || err != nil {
		return ready, err
	}
	unlock, err := memo.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if latest := memo.Read(); !slices.Equal(latest, remembered) { // Another turn has searched meanwhile.
		if ready, err := s.recall(ctx, latest); ready != nil || err != nil {
			return ready, err
		}
	}
	best, err := s.find(ctx)
	if err != nil {
		return nil, err
	}
	if data, err := json.Marshal(choice{best.candidate, best.ready.Notes}); err == nil && !s.NoTests && best.worthRemembering() {
		_ = memo.Write(data, choiceLifetime) // Without it, the next turn searches again.
	}
	return best.ready, nil
}

// choiceMemo is named by all that the search depends on.
func (s *search) choiceMemo(ctx context.Context) (workspace.Memo, error) {
	source, err := s.sourceFor(s.candidates[0])
	if err != nil {
		return workspace.Memo{}, err
	}
	inputs, err := source.SetupInputs(ctx)
	if err != nil {
		return workspace.Memo{}, fmt.Errorf("reading the base: %w", err)
	}
	all, err := json.Marshal(s.candidates)
	policy := s.Source.Policy
	return s.Workspaces.Memo(source.Key, "choice", source.BaseBranch, source.Private.Key(), inputs, string(all), source.Plan.TestCommand(nil),
		fmt.Sprint(policy.Image, policy.AllowHosts, policy.TestPaths)), err
}

// recall sets up a remembered choice. It returns nothing if there is none, or it no longer works.
func (s *search) recall(ctx context.Context, data []byte) (*Ready, error) {
	var remembered choice
	if json.Unmarshal(data, &remembered) != nil {
		return nil, nil //nolint:nilerr // There is none.
	}
	ready, err := s.setUp(ctx, remembered.Candidate, s.Abort)
	if problem, ok := errors.AsType[*task.Problem](err); ok {
		s.tried = append(s.tried, &trial{candidate: remembered.Candidate, problem: problem, setupFailed: true})
		return nil, nil
	}
	if err == nil {
		ready.Notes = remembered.Notes
	}
	return ready, err
}

func (s *search) sourceFor(c candidate) (source workspace.Source, err error) {
	source = s.Source
	source.Policy = c.applyTo(source.Policy)
	source.Plan, err = ecosystem.PlanFor(s.tree, source.Policy, c.Recipes)
	return source, err
}

// setUp runs a candidate's setup, unless that is cached, and starts its tests on the base.
func (s *search) setUp(ctx context.Context, c candidate, abort func(error)) (*Ready, error) {
	source, err := s.sourceFor(c)
	if err != nil {
		return nil, err
	}
	env, err := s.Workspaces.Prepare(ctx, source)
	if err != nil {
		return nil, err
	}
	ready := &Ready{Env: env, chosen: c}
	if !s.NoTests {
		ready.Prover = proof.Start(ctx, proof.Input{
			Env: env, Repo: source.Repo, Base: source.Base, Plan: source.Plan, Policy: source.Policy, Emit: source.Emit, Abort: abort,
		})
	}
	return ready, nil
}
