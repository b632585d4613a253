package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/agentfix/agentfix/internal/loop"
	"github.com/agentfix/agentfix/internal/prompt"
)

// restoration is what the model must hear of a workspace that was made again.
type restoration struct {
	// lost means that edits of an earlier Run may be missing.
	lost bool
	// notice tells of commands that were run again.
	notice string
}

// reopenWorkspace takes the files that were kept, or else makes them again from the journal.
func (t *turn) reopenWorkspace(ctx context.Context) (restored restoration, err error) {
	stored := t.backup.state()
	tree, err := t.backedUpTree(ctx, stored)
	if err != nil {
		return restoration{}, err
	}
	if t.backup.halfMade {
		if err := t.agent.Discard(t.ID); err != nil {
			return restoration{}, err
		}
	}
	if err := t.backup.markHalfMade(ctx, len(stored.since) > 0); err != nil {
		return restoration{}, err
	}
	if t.workspace, err = t.env.Resume(ctx, t.ID, tree); err != nil {
		return restoration{}, err
	}
	if !t.workspace.Reattached {
		if err := redo(ctx, fileTools(t.workspace), stored.since); err != nil {
			return restoration{}, err
		}
		restored.lost = stored.lacksCalls
		// The other tools do the same every time.
		if slices.ContainsFunc(stored.since, func(call toolCall) bool { return call.Tool == loop.Bash(nil).Name }) {
			restored.notice = prompt.Redone(len(stored.since))
		}
	}
	return restored, t.backup.markHalfMade(ctx, false)
}

func (t *turn) backedUpTree(ctx context.Context, stored backupState) (tree string, err error) {
	tree = t.startTree
	for _, patch := range stored.patches {
		if tree, err = t.repo.Apply(ctx, tree, patch); err != nil {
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

// adoptBackup makes the last backup, less any protected path, the change of a turn that never got its workspace back.
func (t *turn) adoptBackup(ctx context.Context) error {
	if t.backup == nil || t.Task.PlanOnly || t.startTree == "" {
		return nil
	}
	stored := t.backup.state()
	captured := t.ledger.Tree != "" && t.ledger.Tree != t.startTree
	if stored.tree == "" || stored.tree == t.startTree || captured && len(stored.since) > 0 {
		return nil // The backup has nothing, or may be the older of the two.
	}
	tree, err := t.backedUpTree(ctx, stored)
	if err != nil {
		return err
	}
	touched, err := ChangedPaths(ctx, t.repo, t.startTree, tree)
	if err != nil {
		return err
	}
	protected := slices.DeleteFunc(touched, func(path string) bool { return !t.Policy.Protected(path) })
	if tree, err = t.repo.Overlay(ctx, tree, t.startTree, protected); err != nil {
		return err
	}
	return t.adopt(ctx, tree)
}

// takeBackup describes the workspace's files for the journal.
func (t *turn) takeBackup(ctx context.Context) (backupRecord, error) {
	snapshot, err := t.workspace.Snapshot(ctx)
	if err != nil {
		return backupRecord{}, err
	}
	record := backupRecord{Tree: snapshot.Tree}
	if stored := t.backup.state(); stored.isLarge() {
		record.From = stored.tree
	}
	var patch patchBuffer
	err = t.repo.StreamPatch(ctx, &patch, cmp.Or(record.From, t.startTree), record.Tree)
	record.Patch = patch.data.Bytes()
	return record, err
}

// patchBuffer refuses a patch that is too large for the journal.
type patchBuffer struct{ data bytes.Buffer }

func (b *patchBuffer) Write(p []byte) (int, error) {
	if b.data.Len()+len(p) > maxBackupSize {
		return 0, errors.New("the patch is too large")
	}
	return b.data.Write(p)
}
