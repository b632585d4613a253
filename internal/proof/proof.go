// Package proof decides whether a change is shown to work, by running the
// repository's tests. Nothing that the model says counts as evidence.
//
// Every run has a fresh sandbox and the command that the base chose. A proof
// passes only when a test fails without the change and is seen to pass with it,
// nothing that passed on the base is lost unannounced, and the same holds with
// the base's own harness. What cannot be shown is Unknown, never a pass.
package proof

import (
	"cmp"
	"context"
	"fmt"
	"slices"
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

// Prover proves changes to one base, one at a time. It remembers every run,
// so that proving a tree again costs nothing and gives the same answer.
type Prover struct {
	Input
	runs *runs
	// stopEarlyBaseline gives up the run that Start began, if it is still going.
	stopEarlyBaseline context.CancelFunc
	readsChangedFiles func() (bool, error)
}

// Start begins the baseline run in the background.
func Start(ctx context.Context, in Input) *Prover {
	early, cancel := context.WithCancel(ctx)
	p := &Prover{Input: in, runs: newRuns(in.Env), stopEarlyBaseline: cancel}
	p.readsChangedFiles = sync.OnceValues(func() (bool, error) { return p.commandsReadChangedFiles(context.WithoutCancel(ctx)) })
	p.runs.background.Go(func() { p.earlyBaseline(early) })
	return p
}

// Close stops the runs that are still going and waits for their sandboxes to close.
func (p *Prover) Close() {
	p.stopEarlyBaseline()
	p.runs.background.Wait()
}

// Prove tests the tree against the base. A proof that does not hold is a
// result; the error is a *task.Problem when the environment is at fault.
func (p *Prover) Prove(ctx context.Context, tree string, claim task.Claim) (task.Proof, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	change, err := readChange(ctx, p.Input, tree)
	if err != nil {
		return task.Proof{}, fmt.Errorf("reading the change: %w", err)
	}
	e := &exam{Prover: p, change: change, claim: claim}
	e.proof.Command = p.Plan.TestCommand(change.paths)
	if err := e.runTests(ctx); err != nil {
		return task.Proof{}, err
	}
	if err := e.runCheckCommands(ctx); err != nil {
		return task.Proof{}, err
	}
	e.conclude()
	if e.proof.Status == task.Pass && e.evidence.found() {
		if err := e.revertHunks(ctx); err != nil {
			return task.Proof{}, err
		}
	}
	return e.proof, nil
}

// exam is one proof in the making.
type exam struct {
	*Prover
	change *change
	claim  task.Claim
	proof  task.Proof

	// The results on the base and on the trees of the same names in change.
	base, after, pinned, original result
	// obstacle is set when the tests that matter cannot run here.
	obstacle *doubt
	evidence evidence
}

func (e *exam) runTests(ctx context.Context) error {
	if e.proof.Command == "" {
		e.unknown(passesAfter, doubt{
			Reason: "No test command was found for this repository.",
			Remedy: "Set `test_command` in `.ai/config.yaml` on the default branch.",
		})
		return nil
	}
	if usable, err := e.awaitBaseline(ctx); !usable {
		return err
	}
	if err := e.change.adopt(ctx, e.Repo, e.base.Tests); err != nil {
		return fmt.Errorf("reading the change: %w", err)
	}
	e.Emit.Emit(task.Event{Kind: task.EventNote, Text: "Running the tests with and without the change."})
	e.prefetch(ctx)
	if green, err := e.runSuite(ctx); !green {
		return err
	}
	for _, step := range []func(context.Context) error{e.checkExistingTests, e.checkPassesAfter, e.checkFailsBefore, e.checkEarlyExit} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// prefetch starts the runs that nearly every proof goes on to need.
func (e *exam) prefetch(ctx context.Context) {
	jobs := []job{e.suite(e.change.after), e.suite(e.change.pinned), e.originalJob()}
	if e.needsEvidence() && e.change.before != e.change.base && e.change.before != e.change.pinned {
		jobs = append(jobs, e.beforeJob(e.change.before, e.selection(nil)))
	}
	for _, command := range e.Policy.CheckCommands {
		jobs = append(jobs, e.checkJob(command, e.change.after))
	}
	for _, job := range jobs {
		e.runs.begin(ctx, job)
	}
}

// suite is the whole test command on a tree.
func (e *exam) suite(tree string) job {
	return job{tree: tree, command: e.proof.Command, changedFiles: e.change.changedFiles(), timeout: e.Policy.TestTimeout}
}

func (e *exam) conclude() {
	e.proof.Status = task.Pass
	for _, status := range []task.Status{task.Unknown, task.Fail} {
		if slices.ContainsFunc(e.proof.Checks, func(check task.Check) bool { return check.Status == status }) {
			e.proof.Status = status
		}
	}
	if e.proof.Status != task.Unknown {
		e.proof.Reason, e.proof.Remedy = "", ""
	}
	slices.SortStableFunc(e.proof.Checks, func(a, b task.Check) int { return cmp.Compare(rank(a), rank(b)) })
	for _, names := range []*[]string{&e.proof.Failing, &e.proof.Flaky} {
		slices.Sort(*names)
		*names = slices.Compact(*names)
	}
}
