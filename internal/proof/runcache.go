package proof

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/agentfix/agentfix/internal/source"
	"github.com/agentfix/agentfix/internal/testreport"
	"github.com/agentfix/agentfix/internal/workspace"
	"github.com/agentfix/agentfix/sandbox"
)

// runCache carries out jobs in sandboxes, a few at a time, and each of them once.
type runCache struct {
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

func newRunCache(env *workspace.Env) *runCache {
	return &runCache{env: env, slots: semaphore.NewWeighted(int64(parallelRuns)), known: map[string]*pending{}}
}

// start starts the job unless it is known. It stops when ctx ends.
func (r *runCache) start(ctx context.Context, j job) *pending {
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
func (r *runCache) run(ctx context.Context, j job) (result, error) {
	for ctx.Err() == nil {
		p := r.start(ctx, j)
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
func (r *runCache) remember(j job, res result) {
	res.job = j
	p := &pending{done: make(chan struct{}), result: res}
	close(p.done)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.known[j.key()] == nil {
		r.known[j.key()] = p
	}
}

func (r *runCache) execute(ctx context.Context, j job) (result, error) {
	if err := r.slots.Acquire(ctx, 1); err != nil {
		return result{}, err
	}
	defer r.slots.Release(1)

	box, err := r.env.OpenForTests(ctx, j.tree)
	if broken, ok := errors.AsType[*workspace.SetupError](err); ok && ctx.Err() == nil {
		return result{Report: testreport.Report{Log: broken.Log}, job: j, setupFailure: broken.Reason}, nil
	}
	if err != nil {
		return result{}, fmt.Errorf("opening a sandbox for the tests: %w", err)
	}
	defer r.closeBox(ctx, box, j.tree)

	if j.parse != nil {
		found, err := source.CheckSyntax(ctx, box, j.parse)
		return result{job: j, syntaxErrors: found}, err
	}
	if j.probed {
		if _, err := readMarks(ctx, box); err != nil {
			return result{}, err
		}
	}
	started := time.Now()
	report, err := testreport.Run(ctx, box, testreport.Options{
		Command: j.command, Plain: j.plain, Only: j.only, Tests: j.tests, Timeout: j.timeout, Env: []string{changedFilesVariable + "=" + j.changedFiles},
	})
	if err != nil {
		return result{}, err
	}
	res := newResult(report, time.Since(started))
	res.job, res.blockedHosts = j, box.BlockedHosts()
	if j.probed {
		res.marks, err = readMarks(ctx, box)
	}
	return res, err
}

// readMarks lists what probes have left, and makes their directory if it is not there.
func readMarks(ctx context.Context, box sandbox.Sandbox) ([]string, error) {
	var list strings.Builder
	_, err := box.Exec(ctx, sandbox.Command{
		Script: "mkdir -p " + source.MarkDir + " && ls " + source.MarkDir + " | head -c 4000000", Stdout: &list, Timeout: time.Minute,
	})
	return strings.Fields(list.String()), err
}

// closeBox keeps the result from waiting while all that the run built is deleted.
// On the base it does wait, since closing also notes which files the tests write.
func (r *runCache) closeBox(ctx context.Context, box *workspace.Workspace, tree string) {
	closeIt := func() { _ = box.Close() } // the janitor removes what is left
	if base, _ := r.env.Repo.Tree(ctx, r.env.Base); tree == base {
		closeIt()
	} else {
		r.background.Go(closeIt)
	}
}
