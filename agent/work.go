package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/loop"
	"github.com/agentfix/agentfix/internal/prompt"
)

// work lets the model use its tools until finish ends the turn.
func (t *turn) work(ctx context.Context) error {
	tools, lost, err := t.openWorkspace(ctx)
	if err != nil {
		return err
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
	options := loop.Options{
		Actor: loop.Worker, Model: t.worker, System: prompt.WorkerSystem + t.offerScreenshots(ctx), Prompt: first, Tools: tools,
		Budget: t.budget, Journal: t.ledger, Inbox: t.ledger, Emit: t.emit, Diff: t.currentDiff,
	}
	if t.Task.Issue != nil {
		options.Images = t.Task.Issue.Images
	}
	t.phase(task.PhaseWork)
	defer t.collectScreenshots(ctx)
	return loop.Run(ctx, options)
}

// openWorkspace starts the worker's sandbox, which is kept only if the job can resume, and returns
// the tools that act in it. It reports whether edits of an earlier Run may have been lost.
func (t *turn) openWorkspace(ctx context.Context) (tools []loop.Tool, lost bool, err error) {
	defer t.budget.Pause()()
	if t.backup != nil {
		return t.reopenWorkspace(ctx)
	}
	t.workspace, err = t.env.Resume(ctx, "", t.startTree)
	return t.fileTools(), false, err
}

// reopenWorkspace takes the files that were kept, or else makes them again from the journal.
func (t *turn) reopenWorkspace(ctx context.Context) (tools []loop.Tool, lost bool, err error) {
	tree, stored := t.startTree, t.backup.stored
	if len(stored.Patch) > 0 {
		if tree, err = t.repo.Apply(ctx, tree, stored.Patch); err != nil {
			return nil, false, fmt.Errorf("restoring the change from the journal: %w", err)
		}
	}
	if t.backup.halfMade {
		if err := t.agent.Discard(t.ID); err != nil {
			return nil, false, err
		}
	}
	if err := t.backup.markHalfMade(ctx, len(stored.Since) > 0); err != nil {
		return nil, false, err
	}
	if t.workspace, err = t.env.Resume(ctx, t.ID, tree); err != nil {
		return nil, false, err
	}
	tools = t.fileTools()
	if !t.workspace.Reattached {
		if lost = len(stored.Since) > maxRedone; !lost {
			err = redo(ctx, tools, stored.Since)
		}
	}
	if err != nil {
		return nil, false, err
	}
	return tools, lost, t.backup.markHalfMade(ctx, false)
}

func (t *turn) fileTools() []loop.Tool {
	return []loop.Tool{loop.Bash(t.workspace), loop.Edit(t.workspace), loop.Write(t.workspace)}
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
