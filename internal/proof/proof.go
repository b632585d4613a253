// Package proof decides whether a change is shown to work, by running the
// repository's tests. Nothing that the model says counts as evidence.
//
// A change is sorted into tests, source and harness: the files that decide what the
// test command runs. The command then runs on these trees:
//
//	base        the commit that the change is compared with
//	after       the change as it is
//	oldHarness  after, with the base's harness
//	oldTests    oldHarness, with the base's tests
//	before      base, with the change's tests
//
// The rules:
//
//   - Every test run has a fresh sandbox and the command that the base chose.
//   - For a fix or a feature, some test fails every time on before and passes every time on after.
//     For any other change, the tests reach each function that it edits.
//   - Nothing fails newly on after or on oldHarness. A test that passed on base still passes
//     on after and on oldTests, or the author has declared it.
//   - A failure is excused only by what is seen on the base.
//   - Fail blames the change. What cannot be shown is Unknown, with a remedy, and never Pass.
//     Of two findings for one check, the worse stands.
//   - A job runs once for each Prover, so a deliberate repeat needs job.again.
//
// [Prover.Prove] lists the steps. Functions named judge run nothing; those named check may run tests.
// What differs between languages comes from package languages.
package proof

import (
	"cmp"
	"context"
	"fmt"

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
	// Repeats are DefaultRepeats unless they are set.
	Repeats Repeats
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
	cache *runCache
	// stopEarlyBaseline gives up the test run that Start began, if it is still going.
	stopEarlyBaseline context.CancelFunc
}

// Start begins the test run on the base in the background.
func Start(ctx context.Context, in Input) *Prover {
	early, cancel := context.WithCancel(ctx)
	in.Repeats = cmp.Or(in.Repeats, DefaultRepeats)
	p := &Prover{Input: in, cache: newRunCache(in.Env), stopEarlyBaseline: cancel}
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
	base, err := openTree(ctx, p.Repo, p.Base)
	if err != nil {
		return task.Proof{}, fmt.Errorf("reading the base: %w", err)
	}
	defer base.Close()
	after, err := openTree(ctx, p.Repo, request.Tree)
	if err != nil {
		return task.Proof{}, fmt.Errorf("reading the change: %w", err)
	}
	defer after.Close()
	c, err := readChange(ctx, p.Input, base, after)
	if err != nil {
		return task.Proof{}, fmt.Errorf("reading the change: %w", err)
	}
	var (
		rep      = &report{}
		seen     = &results{}
		ev       evidence
		claim    = request.Claim
		declared = declarations{entries: claim.ChangedTests, change: c}
		r        = newRunner(p, c, p.readsChangedFiles(base))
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
		func() (finding, error) { return judgeEditsUnderOldFailures(c, seen), nil },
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
