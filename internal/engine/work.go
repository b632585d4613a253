package engine

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/loop"
	"github.com/agentfix/agentfix/internal/prompt"
	"github.com/agentfix/agentfix/sandbox"
)

// work lets the model use its tools until finish ends the turn.
func (t *turn) work(ctx context.Context) error {
	var restored restoration
	box := &struct{ sandbox.Sandbox }{}
	tools := fileTools(box)
	opened := sync.OnceValue(func() (err error) {
		if restored, err = t.openWorkspace(ctx); err == nil {
			box.Sandbox = t.workspace
			t.makeScreenshotDir(ctx)
		}
		return err
	})
	if t.opensWithNews() {
		if err := opened(); err != nil {
			return err
		}
	}
	first, err := t.workPrompt(ctx)
	if err != nil {
		return err
	}
	if t.backup != nil {
		for i, tool := range tools {
			tools[i] = t.backup.watch(tool)
		}
		defer beside(ctx, func(ctx context.Context) { t.backup.keep(ctx, t.takeBackup) })()
	}
	tools = append(tools, loop.Tool{Tool: finishTool, Run: t.finish, Ends: true})
	if restored.lost {
		refuseNextCall(tools, prompt.FilesLost())
	}
	for i, tool := range tools {
		tools[i].Run = func(ctx context.Context, args json.RawMessage) (loop.Reply, error) {
			if err := opened(); err != nil {
				return loop.Reply{}, err
			}
			return tool.Run(ctx, args)
		}
	}
	diff := func(ctx context.Context) (string, error) {
		if err := opened(); err != nil {
			return "", err
		}
		return t.currentDiff(ctx)
	}
	options := loop.Options{
		Actor: loop.Worker, Model: t.worker, System: prompt.WorkerSystem + t.screenshotOffer(), Prompt: first, Tools: tools,
		Budget: t.budget, Journal: t.ledger, Inbox: t.ledger, Emit: t.emit, Diff: diff,
		Untried: t.agent.Attended, Notice: restored.notice,
	}
	if t.Task.Issue != nil {
		options.Images = t.Task.Issue.Images
	}
	t.phase(task.PhaseWork)
	// A sandbox that is not there yet starts while the model thinks, and the first tool waits for it.
	go opened() //nolint:errcheck // Each later call returns the same error.
	defer func() {
		if opened() == nil {
			t.collectScreenshots(ctx)
		}
	}()
	return loop.Run(ctx, options)
}

// opensWithNews reports whether starting the sandbox can bring up something that the model must
// hear first, or that makes asking it a waste. On the base itself, setup has already worked.
func (t *turn) opensWithNews() bool {
	return t.Start != "" || t.Head != t.Base || t.Policy.ServiceCommand != "" || len(t.ledger.entries) > 0
}

// openWorkspace starts the worker's sandbox, which is kept only if the job can resume.
func (t *turn) openWorkspace(ctx context.Context) (_ restoration, err error) {
	defer t.budget.Pause()()
	if t.backup != nil {
		return t.reopenWorkspace(ctx)
	}
	t.workspace, err = t.env.Resume(ctx, "", t.startTree)
	return restoration{}, err
}

func fileTools(box sandbox.Sandbox) []loop.Tool {
	return []loop.Tool{loop.Bash(box), loop.Edit(box), loop.Write(box)}
}

// beside runs job in the background, until stop has cancelled it and it has returned.
func beside(ctx context.Context, job func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { job(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}
