package brief

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/run"
)

// Turn is a turn under way, with its brief. Each stage works on it.
type Turn struct {
	run.State
	// Brief is nil until StageBrief has ended.
	Brief *Brief
	// Unsaved is set when the brief or the change is newer than what is stored.
	Unsaved *Checkpoint
}

// Checkpoint is a brief and its change, as they are stored together with the next stage.
type Checkpoint struct {
	Brief json.RawMessage
	// Patch gives the turn's newest tree when it is applied to the brief's head.
	Patch []byte
}

// Checkpoint notes the brief and the newest tree as unsaved.
func (t *Turn) Checkpoint(ctx context.Context, mirror *git.Repo) (err error) {
	tree := t.Brief.Start
	if t.Result != nil && (t.Result.Edits() != "" || !t.Brief.Unfinished) {
		tree = t.Result.Edits()
	}
	var next Checkpoint
	if next.Brief, err = json.Marshal(t.Brief); err != nil {
		return err
	}
	if tree != "" {
		if next.Patch, err = mirror.Patch(ctx, t.Brief.Head, tree); err != nil {
			return fmt.Errorf("saving the change: %w", err)
		}
	}
	t.Unsaved, t.Work.OwnPatch = &next, !t.Brief.UpdatesBranch()
	return nil
}

// NeedsPull reports whether the turn's change has yet to get a pull request of its own.
func (t *Turn) NeedsPull() bool {
	return t.Run.Pull == 0 || t.Brief.Replaces != nil && t.Brief.Replaces.Number == t.Run.Pull
}

// NewCommit is the commit that the turn added to the pull request, if it added one.
func (t *Turn) NewCommit() string {
	if !t.Delivery.Published() || t.Delivery.Commit == t.Brief.Head {
		return ""
	}
	return t.Delivery.Commit
}
