// Package proof decides whether a change is shown to work, by running the
// repository's tests. Nothing that the model says counts as evidence.
//
// Every run has a fresh sandbox and the command that the base chose. A proof
// passes only when a test fails every time without the change and passes every
// time with it, nothing that passed on the base is lost unannounced, and the same
// holds with the base's own harness. A failure is excused only by what is seen on
// the base. What cannot be shown is Unknown, never a pass.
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

// Prover proves changes to one base, one at a time. It remembers every run,
// so that proving a tree again costs nothing and gives the same answer.
type Prover struct {
	Input
	Repeats Repeats
	runs    *runs
	// stopEarlyBaseline gives up the run that Start began, if it is still going.
	stopEarlyBaseline context.CancelFunc
	readsChangedFiles func() (bool, error)
}

// Start begins the baseline run in the background.
func Start(ctx context.Context, in Input) *Prover {
	early, cancel := context.WithCancel(ctx)
	p := &Prover{Input: in, Repeats: DefaultRepeats, runs: newRuns(in.Env), stopEarlyBaseline: cancel}
	p.readsChangedFiles = sync.OnceValues(func() (bool, error) { return p.commandsReadChangedFiles(context.WithoutCancel(ctx)) })
	p.runs.background.Go(func() { p.earlyBaseline(early) })
	return p
}

// Close stops the runs that are still going and waits for their sandboxes to close.
func (p *Prover) Close() {
	p.stopEarlyBaseline()
	p.runs.background.Wait()
}

// Prove tests a tree against the base. A proof that does not hold is a
// result; the error is a *task.Problem when the environment is at fault.
func (p *Prover) Prove(ctx context.Context, request Request) (task.Proof, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	change, err := readChange(ctx, p.Input, request.Tree)
	if err != nil {
		return task.Proof{}, fmt.Errorf("reading the change: %w", err)
	}
	picky, err := p.readsChangedFiles()
	if err != nil {
		return task.Proof{}, fmt.Errorf("reading the base: %w", err)
	}
	e := &exam{Prover: p, change: change, claim: request.Claim, expected: request.Expected, runner: &runner{runs: p.runs}}
	if picky {
		e.baseChangedFiles = change.changedFiles()
	}
	e.proof.Command = p.Plan.TestCommand(change.paths)
	if len(request.LeftOut) > 0 {
		e.warn(leftOut, request.LeftOut)
	}
	e.checkKind()
	for _, step := range []func(context.Context) error{e.runTests, e.checkSyntax, e.runCheckCommands} {
		if err := step(ctx); err != nil {
			return task.Proof{}, err
		}
	}
	e.conclude()
	if e.proof.Status == task.Pass && e.evidence.found() {
		if err := e.revertHunks(ctx); err != nil {
			return task.Proof{}, err
		}
	}
	e.warnOfBareNames()
	return e.proof, nil
}

// exam is one proof in the making.
type exam struct {
	*Prover
	*runner
	report
	change   *change
	claim    task.Claim
	expected task.Kind
	// baseChangedFiles is the list that runs on the base get. Without one they serve every change.
	baseChangedFiles string

	// baseRuns are the runs on the base that base sums up.
	baseRuns series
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
	for _, step := range []func(context.Context) error{
		e.runPinned, e.checkExistingTests, e.checkPassedOver, e.checkPassesAfter, e.checkFailsBefore, e.checkEarlyExit,
		e.checkOldFailures, e.checkUnseen, e.checkReached,
	} {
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
		e.runner.runs.begin(ctx, job)
	}
}

// suite is the whole test command on a tree.
func (e *exam) suite(tree string) job {
	j := job{tree: tree, command: e.proof.Command, changedFiles: e.change.changedFiles(), timeout: e.Policy.TestTimeout}
	if tree == e.change.base {
		j.changedFiles = e.baseChangedFiles
	}
	return j
}
