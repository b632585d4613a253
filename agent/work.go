package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/loop"
	"github.com/agentfix/agentfix/internal/prompt"
	"github.com/agentfix/agentfix/sandbox"
)

// work lets the model use its tools until finish ends the turn.
func (t *turn) work(ctx context.Context) error {
	var lost bool
	box := &struct{ sandbox.Sandbox }{}
	tools := fileTools(box)
	opened := sync.OnceValue(func() (err error) {
		if lost, err = t.openWorkspace(ctx); err == nil {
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
	if lost {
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
		Budget: t.budget, Journal: t.ledger, Inbox: t.ledger, Emit: t.emit, Diff: diff, Untried: t.attended,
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
// It reports whether edits of an earlier Run may have been lost.
func (t *turn) openWorkspace(ctx context.Context) (lost bool, err error) {
	defer t.budget.Pause()()
	if t.backup != nil {
		return t.reopenWorkspace(ctx)
	}
	t.workspace, err = t.env.Resume(ctx, "", t.startTree)
	return false, err
}

// reopenWorkspace takes the files that were kept, or else makes them again from the journal.
func (t *turn) reopenWorkspace(ctx context.Context) (lost bool, err error) {
	tree, stored := t.startTree, t.backup.stored
	if len(stored.Patch) > 0 {
		if tree, err = t.repo.Apply(ctx, tree, stored.Patch); err != nil {
			return false, fmt.Errorf("restoring the change from the journal: %w", err)
		}
	}
	if t.backup.halfMade {
		if err := t.agent.Discard(t.ID); err != nil {
			return false, err
		}
	}
	if err := t.backup.markHalfMade(ctx, len(stored.Since) > 0); err != nil {
		return false, err
	}
	if t.workspace, err = t.env.Resume(ctx, t.ID, tree); err != nil {
		return false, err
	}
	if !t.workspace.Reattached {
		if lost = len(stored.Since) > maxRedone; !lost {
			err = redo(ctx, fileTools(t.workspace), stored.Since)
		}
	}
	if err != nil {
		return false, err
	}
	return lost, t.backup.markHalfMade(ctx, false)
}

func fileTools(box sandbox.Sandbox) []loop.Tool {
	return []loop.Tool{loop.Bash(box), loop.Edit(box), loop.Write(box)}
}

func (t *turn) takeBackup(ctx context.Context) (backupRecord, error) {
	snapshot, err := t.workspace.Snapshot(ctx)
	if err != nil {
		return backupRecord{}, err
	}
	patch, err := t.repo.Patch(ctx, t.startTree, snapshot.Tree)
	return backupRecord{Tree: snapshot.Tree, Patch: patch}, err
}

// refuseNextCall answers the next call, of whichever tool, with the notice.
func refuseNextCall(tools []loop.Tool, notice string) {
	told := false
	for i, tool := range tools {
		tools[i].Run = func(ctx context.Context, args json.RawMessage) (loop.Reply, error) {
			if told {
				return tool.Run(ctx, args)
			}
			told = true
			return loop.Reply{Text: notice}, nil
		}
	}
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
