package proof

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/lang"
)

// job is one command on one tree.
type job struct {
	tree    string
	command string
	// only narrows the run to the tests of these files, and tests to these alone.
	only    []string
	tests   []test
	timeout time.Duration
	// plain is set for a command that is not a test suite.
	plain bool
	// probed is set when the tree has probes, whose marks are to be read.
	probed bool
	// parse names files whose syntax is checked, in place of any command.
	parse []string
	// repeat tells deliberate further test runs from the first.
	repeat       int
	changedFiles string
}

func (j job) again() job {
	j.repeat++
	return j
}

// times returns the job and its repeats, n in all.
func (j job) times(n int) []job {
	var jobs []job
	for range n {
		jobs, j = append(jobs, j), j.again()
	}
	return jobs
}

func (j job) narrowed() bool { return j.only != nil || j.tests != nil }

func (j job) whole() job {
	j.only, j.tests = nil, nil
	return j
}

// onlyFiles narrows the job to the tests of these files. Nil means all.
func (j job) onlyFiles(paths []string) job {
	j.only = paths
	return j
}

// narrowedTo asks for the tests alone, if each of them can be named.
func (j job) narrowedTo(tests []test) job {
	if len(tests) == 0 || len(tests) > maxChosenTests || !all(tests, isNamed) {
		return j
	}
	j = j.whole()
	j.tests = collect(tests, func(t test) test { return test{ID: t.ID, Name: t.Name, Path: t.Path} })
	return j
}

// maxChosenTests keeps a runner's command line within the system's limit.
const maxChosenTests = 200

func (j job) key() string { return fmt.Sprintf("%#v", j) }

// filesOf returns the files that hold the tests, or nil if a runner does not say.
func filesOf(tests []test) []string {
	paths := collect(tests, func(t test) string { return t.Path })
	if slices.Contains(paths, "") {
		return nil
	}
	return lang.Distinct(paths)
}

// runner makes and runs the jobs of one proof, and gives a test the same ID in every result.
type runner struct {
	cache   *runCache
	repo    *git.Repo
	emit    task.Observer
	ids     stableIDs
	repeats Repeats

	command       string
	checkCommands []string
	timeout       time.Duration
	changedFiles  string
	// Jobs on unlistedTree get no list of changed files, and so serve every change.
	unlistedTree string
}

// newRunner gives jobs on the base the list of changed files only if listOnBase is set.
func newRunner(p *Prover, c *change, listOnBase bool) *runner {
	r := &runner{
		cache: p.cache, repeats: p.Repeats, repo: p.Repo, emit: p.Emit, ids: stableIDs{stable: map[string]bool{}}, changedFiles: c.changedFiles(),
		command: p.Plan.TestCommand(c.paths), checkCommands: p.Policy.CheckCommands, timeout: p.Policy.TestTimeout,
	}
	if !listOnBase {
		r.unlistedTree = c.base
	}
	return r
}

func (r *runner) note(text string) { r.emit.Emit(task.Event{Kind: task.EventNote, Text: text}) }

// suiteJob is the whole test command on a tree.
func (r *runner) suiteJob(tree string) job {
	j := job{tree: tree, command: r.command, timeout: r.timeout}
	if tree != r.unlistedTree {
		j.changedFiles = r.changedFiles
	}
	return j
}

func (r *runner) checkJob(command, tree string) job {
	j := r.suiteJob(tree)
	j.command, j.plain = command, true
	return j
}

// oldCodeJob runs tests on the old code. The bug may be a hang, so it gets far
// longer than the base needed, but not necessarily the whole time limit.
func (r *runner) oldCodeJob(tree string, baseTook time.Duration) job {
	j := r.suiteJob(tree)
	j.timeout = r.capTimeout(time.Minute + 10*baseTook)
	return j
}

func (r *runner) capTimeout(timeout time.Duration) time.Duration {
	if r.timeout > 0 {
		return min(timeout, r.timeout)
	}
	return timeout
}

func (r *runner) run(ctx context.Context, j job) (result, error) {
	res, err := r.cache.run(ctx, j)
	return r.ids.apply(res), err
}

// runWithFiles runs a job on a tree in which some files are replaced.
func (r *runner) runWithFiles(ctx context.Context, j job, tree string, files []git.File) (_ result, err error) {
	if j.tree, err = rebuild(ctx, r.repo, tree, nil, files); err != nil {
		return result{}, err
	}
	j.changedFiles = r.changedFiles
	return r.run(ctx, j)
}

// runSuiteWithFiles runs the whole suite on a tree in which some files are replaced.
func (r *runner) runSuiteWithFiles(ctx context.Context, tree string, files []git.File) (result, error) {
	return r.runWithFiles(ctx, r.suiteJob(tree), tree, files)
}

// runWhile runs the jobs side by side, and returns their results in order, up to the first for which holds does not.
func (r *runner) runWhile(ctx context.Context, jobs []job, holds func(result) bool) (series, error) {
	var results series
	for i, j := range jobs {
		for _, next := range jobs[i:min(i+parallelRuns, len(jobs))] {
			r.cache.start(ctx, next)
		}
		res, err := r.run(ctx, j)
		if results = append(results, res); err != nil || !holds(res) {
			return results, err
		}
	}
	return results, nil
}
