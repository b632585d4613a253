// Package proof decides whether a change is shown to work, by running the
// repository's tests. Nothing that the model says counts as evidence.
//
// Every test run has a fresh sandbox and the command that the base chose. A proof
// passes only when a test fails every time without the change and passes every
// time with it, no test that passed on the base is lost undeclared, and the same holds
// with the base's harness: the files that decide what the test command runs. A failure
// is excused only by what is seen on the base. What cannot be shown is Unknown, never a pass.
//
// [Prover.Prove] lists the steps. Functions named judge are pure; those named check may run tests.
// What differs between languages comes from package languages.
package proof

import (
	"context"
	"fmt"
	"sync"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/workspace"
)

// Input is what is fixed before the work begins.
type Input struct {
	Env  *workspace.Env
	Repo *git.Repo
	// Base is the commit that changes are compared with.
	Base   string
	Plan   ecosystem.Plan
	Policy config.Policy
	// Emit is called only from within Prove.
	Emit task.Observer
	// Abort, if set, is called from the background as soon as the baseline
	// shows that Prove would return this error whatever the change.
	Abort func(error)
}

// Request is one change to prove.
type Request struct {
	Tree  string
	Claim task.Claim
	// Expected, if set, is the kind that was asked for or claimed earlier.
	// Calling the change something weaker leaves it unverified.
	Expected task.Kind
	// LeftOut are files that the author wrote and Tree lacks.
	LeftOut []string
}

// Prover proves changes to one base, one at a time. It remembers every test run,
// so that proving a tree again costs nothing and gives the same answer.
type Prover struct {
	Input
	Repeats Repeats
	cache   *runCache
	// stopEarlyBaseline gives up the test run that Start began, if it is still going.
	stopEarlyBaseline context.CancelFunc
	readsChangedFiles func() (bool, error)
}

// Start begins the test run on the base in the background.
func Start(ctx context.Context, in Input) *Prover {
	early, cancel := context.WithCancel(ctx)
	p := &Prover{Input: in, Repeats: DefaultRepeats, cache: newRunCache(in.Env), stopEarlyBaseline: cancel}
	p.readsChangedFiles = sync.OnceValues(func() (bool, error) { return p.commandsReadChangedFiles(context.WithoutCancel(ctx)) })
	p.cache.background.Go(func() { p.earlyBaseline(early) })
	return p
}

// Close stops the test runs that are still going and waits for their sandboxes to close.
func (p *Prover) Close() {
	p.stopEarlyBaseline()
	p.cache.background.Wait()
}

// Prove tests a tree against the base. A proof that does not hold is a
// result; the error is a *task.Problem when the environment is at fault.
func (p *Prover) Prove(ctx context.Context, request Request) (task.Proof, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	// Classify the change.
	c, err := readChange(ctx, p.Input, request.Tree)
	if err != nil {
		return task.Proof{}, fmt.Errorf("reading the change: %w", err)
	}
	listOnBase, err := p.readsChangedFiles()
	if err != nil {
		return task.Proof{}, fmt.Errorf("reading the base: %w", err)
	}
	var (
		rep      = &report{}
		seen     = &results{}
		ev       evidence
		claim    = request.Claim
		declared = declarations{entries: claim.ChangedTests, change: c}
		r        = newRunner(p.Input, p.cache, c, listOnBase)
		flakes   = flakeFilter{runner: r, seen: seen, report: rep}
		suite    = suite{runner: r, flakes: flakes, change: c, declared: declared, seen: seen}
	)
	rep.add(finding{}.warn(leftOut, request.LeftOut))
	rep.add(judgeKind(c, claim.Kind, request.Expected))

	err = rep.run(
		// Run the suite before and after. A useless baseline or a new failure ends this list.
		func() (finding, error) { return p.runBaseline(ctx, r, c, seen) },
		func() (finding, error) { return finding{}, suite.start(ctx, needsEvidence(claim)) },
		func() (finding, error) { return suite.runChange(ctx, p.Env.MissingSubmodules()) },

		// Run it with the base's harness and the base's tests, so that edits to those hide nothing.
		func() (finding, error) { return finding{}, suite.runOldHarness(ctx) },
		func() (finding, error) { return finding{}, suite.runOldTests(ctx) },
		func() (finding, error) { return judgeExistingTests(c, declared, seen), nil },
		func() (finding, error) { return judgeIgnoredFailures(declared, seen), nil },
		func() (finding, error) { return judgePassesAfter(c, declared, seen, needsEvidence(claim)), nil },

		// Find a test that fails without the change, and repeat it against chance.
		func() (f finding, err error) {
			ev, f, err = evidenceSearch{runner: r, change: c, seen: seen}.find(ctx, claim)
			return f, err
		},
		func() (finding, error) { return judgeNewTestsRan(c, seen), nil },
		rep.unlessFailed(func() (finding, error) { return checkChangedTestsRun(ctx, r, c, seen, ev, needsEvidence(claim)) }),
		rep.unlessFailed(func() (finding, error) {
			return repeater{runner: r, flakes: flakes, seen: seen, times: p.Repeats, evidence: &ev}.ruleOutChance(ctx, c)
		}),
		func() (finding, error) { return judgeEvidence(ev, p.Repeats), nil },

		// Look for what a green suite can hide.
		func() (finding, error) { return checkEarlyExit(ctx, r, c, seen, ev) },
		func() (finding, error) { return judgeOldFailures(c, seen), nil },
		func() (finding, error) { return judgeUnseen(seen.after), nil },
		func() (finding, error) { return checkEditsUnderOldFailures(ctx, r.repo, c, seen) },
		rep.ifPassing(func() (finding, error) { return checkReached(ctx, r, c, seen.after, claim.Kind) }),
	)
	if err != nil {
		return task.Proof{}, err
	}

	// These need no result of the suite.
	steps := []step{rep.unlessFailed(func() (finding, error) { return checkSyntax(ctx, r, c, seen) })}
	for _, command := range r.checkCommands {
		steps = append(steps, func() (finding, error) { return checkCommand(ctx, r, c, command) })
	}
	if err := rep.run(steps...); err != nil {
		return task.Proof{}, err
	}

	// The verdict is in. What follows only tells a reviewer how strong the evidence is.
	var hunks hunkResults
	if rep.status() == task.Pass && ev.found() {
		if hunks, err = revertHunks(ctx, r, c, ev, seen.after.took); err != nil {
			return task.Proof{}, err
		}
	}
	if claim.Kind != task.KindFeature || request.Expected == task.KindFix {
		rep.add(judgeNameOnlyTests(c, ev, hunks.untested))
	}
	return rep.conclude(r.command, seen, ev, hunks), nil
}

// needsEvidence reports whether some test has to fail without the change.
func needsEvidence(claim task.Claim) bool {
	return claim.Kind.NeedsFailingTest() && claim.Untestable == ""
}

// judgeKind keeps a fix or a feature from being passed off as a change that needs no failing test.
func judgeKind(c *change, claimed, expected task.Kind) finding {
	files := c.behaviorFiles()
	if expected == "" || !expected.NeedsFailingTest() || claimed.NeedsFailingTest() || len(files) == 0 {
		return finding{}
	}
	return failsBefore.unknown(doubt{
		Reason: fmt.Sprintf("A %s was called for, but the change to %s was handed in as kind `other`, which needs no failing test.", expected, listFiles(files)),
		Remedy: "Check the change by hand, or ask for a test that fails without it.",
	})
}
