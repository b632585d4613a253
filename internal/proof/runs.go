package proof

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/agentfix/agentfix/internal/testreport"
	"github.com/agentfix/agentfix/internal/workspace"
)

// job is one command on one tree.
type job struct {
	tree    string
	command string
	// only narrows the run to the tests of these files.
	only    []string
	timeout time.Duration
	// plain is set for a command that is not a test suite.
	plain bool
	// repeat tells a deliberate second run from the first.
	repeat       int
	changedFiles string
}

func (j job) again() job {
	j.repeat++
	return j
}

func (j job) key() string { return fmt.Sprintf("%#v", j) }

// runs carries out jobs, a few at a time, and each of them once.
type runs struct {
	env        *workspace.Env
	slots      *semaphore.Weighted
	background sync.WaitGroup

	mu    sync.Mutex
	known map[string]*pending
}

type pending struct {
	done   chan struct{}
	result result
	err    error
	// abandoned means that the caller who began the run stopped it.
	abandoned bool
}

// parallelRuns is low because test runners use many cores themselves.
var parallelRuns = min(max(runtime.NumCPU()/2, 2), 4)

func newRuns(env *workspace.Env) *runs {
	return &runs{env: env, slots: semaphore.NewWeighted(int64(parallelRuns)), known: map[string]*pending{}}
}

// begin starts the job unless it is known. It stops when ctx ends.
func (r *runs) begin(ctx context.Context, j job) *pending {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := j.key()
	if p, ok := r.known[key]; ok {
		return p
	}
	p := &pending{done: make(chan struct{})}
	r.known[key] = p
	r.background.Go(func() {
		defer close(p.done)
		if p.result, p.err = r.execute(ctx, j); p.err != nil {
			p.abandoned = ctx.Err() != nil
			r.mu.Lock()
			defer r.mu.Unlock()
			delete(r.known, key)
		}
	})
	return p
}

// run waits for the job's result.
func (r *runs) run(ctx context.Context, j job) (result, error) {
	for ctx.Err() == nil {
		p := r.begin(ctx, j)
		select {
		case <-p.done:
			if !p.abandoned {
				return p.result, p.err
			}
		case <-ctx.Done():
		}
	}
	return result{}, ctx.Err()
}

// remember stands a result in for a job that has not been run.
func (r *runs) remember(j job, res result) {
	p := &pending{done: make(chan struct{}), result: res}
	close(p.done)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.known[j.key()] == nil {
		r.known[j.key()] = p
	}
}

func (r *runs) execute(ctx context.Context, j job) (result, error) {
	if err := r.slots.Acquire(ctx, 1); err != nil {
		return result{}, err
	}
	defer r.slots.Release(1)

	box, err := r.env.OpenForTests(ctx, j.tree)
	if broken, ok := errors.AsType[*workspace.SetupError](err); ok && ctx.Err() == nil {
		return result{Report: testreport.Report{Log: broken.Log}, unready: broken.Reason}, nil
	}
	if err != nil {
		return result{}, fmt.Errorf("opening a sandbox for the tests: %w", err)
	}
	defer r.closeBox(ctx, box, j.tree)

	run := testreport.Run
	if j.plain {
		run = testreport.RunPlain
	}
	started := time.Now()
	report, err := run(ctx, box, testreport.Options{
		Command: j.command, Only: j.only, Timeout: j.timeout, Env: []string{changedFilesVariable + "=" + j.changedFiles},
	})
	if err != nil {
		return result{}, err
	}
	res := newResult(report, time.Since(started))
	res.only, res.blockedHosts = slices.Clone(j.only), box.BlockedHosts()
	return res, nil
}

// closeBox keeps the result from waiting while all that the run built is deleted.
// On the base it does wait, since closing also notes which files the tests write.
func (r *runs) closeBox(ctx context.Context, box *workspace.Workspace, tree string) {
	closeIt := func() { _ = box.Close() } // the janitor removes what is left
	if base, _ := r.env.Repo.Tree(ctx, r.env.Base); tree == base {
		closeIt()
	} else {
		r.background.Go(closeIt)
	}
}
