package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/loop"
	"github.com/agentfix/agentfix/internal/prompt"
	"github.com/agentfix/agentfix/internal/tools"
)

// restoration is what the model must hear of a workspace that was made again.
type restoration struct {
	// lost means that edits of an earlier Run may be missing.
	lost bool
	// notice tells of commands that were run again.
	notice string
}

// openWorkspace starts the sandbox. A job that can resume gets the files that were kept, or else has them made again from the journal.
func (c *Coder) openWorkspace(ctx context.Context) (restored restoration, err error) {
	p := c.Project
	defer p.budget.Pause()()
	if c.backup == nil {
		c.workspace, err = p.env.Resume(ctx, "", c.Start)
		return restoration{}, err
	}
	stored := c.backup.state()
	tree, err := stored.restore(ctx, p.repo, c.Start)
	if err != nil {
		return restoration{}, err
	}
	if c.backup.halfMade {
		if err := p.engine.Discard(p.job.ID); err != nil {
			return restoration{}, err
		}
	}
	if err := c.backup.markHalfMade(ctx, len(stored.since) > 0); err != nil {
		return restoration{}, err
	}
	if c.workspace, err = p.env.Resume(ctx, p.job.ID, tree); err != nil {
		return restoration{}, err
	}
	if !c.workspace.Reattached {
		if err := redo(ctx, fileTools(c.workspace), stored.since); err != nil {
			return restoration{}, err
		}
		restored.lost = stored.lacksCalls
		// The other tools do the same every time.
		if slices.ContainsFunc(stored.since, func(call toolCall) bool { return call.Tool == tools.Bash(nil).Name }) {
			restored.notice = prompt.Redone(len(stored.since))
		}
	}
	return restored, c.backup.markHalfMade(ctx, false)
}

// restore applies the patches to the tree that the turn started from.
func (s backupState) restore(ctx context.Context, repo *git.Repo, tree string) (_ string, err error) {
	for _, patch := range s.patches {
		if tree, err = repo.Apply(ctx, tree, patch); err != nil {
			return "", fmt.Errorf("restoring the change from the journal: %w", err)
		}
	}
	return tree, nil
}

// redo runs calls again, in a workspace that was made from the backup before them.
func redo(ctx context.Context, tools []loop.Tool, calls []toolCall) error {
	for _, call := range calls {
		tool := tools[slices.IndexFunc(tools, func(t loop.Tool) bool { return t.Name == call.Tool })]
		if _, err := tool.Run(ctx, call.Args); err != nil {
			return err
		}
	}
	return nil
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

// takeBackup describes the workspace's files for the journal.
func (c *Coder) takeBackup(ctx context.Context) (backupRecord, error) {
	snapshot, err := c.workspace.Snapshot(ctx)
	if err != nil {
		return backupRecord{}, err
	}
	record := backupRecord{Tree: snapshot.Tree}
	if stored := c.backup.state(); stored.isLarge() {
		record.From = stored.tree
	}
	patch := cappedBuffer{limit: maxBackupSize}
	err = c.Project.repo.StreamPatch(ctx, &patch, cmp.Or(record.From, c.Start), record.Tree)
	record.Patch = patch.data.Bytes()
	return record, err
}

// cappedBuffer refuses a write that would take it past its limit.
type cappedBuffer struct {
	data  bytes.Buffer
	limit int
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if b.data.Len()+len(p) > b.limit {
		return 0, errors.New("there is too much data")
	}
	return b.data.Write(p)
}
