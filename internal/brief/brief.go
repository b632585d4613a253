// Package brief reads what a turn has to do, and keeps its change on top of the branches as they move.
//
// A webhook only wakes a run: it is GitHub's API and git that say what there is to do. The brief is
// stored, with the change as a patch, so that any machine can go on with the same task. The mirror is only a cache.
package brief

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/discussion"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/run"
)

// Brief is all that a turn read before it began. It is stored, so that a resumed turn has the same task.
type Brief struct {
	Task   task.Task     `json:"task"`
	Policy config.Policy `json:"policy"`
	// Seen is the Seq of the last request that the task covers. Later ones steer.
	Seen      int64       `json:"seen"`
	Requester github.User `json:"requester"`
	// Stacked is set when the run builds on someone else's pull request.
	Stacked bool `json:"stacked,omitempty"`
	// Outsider is set when the author lacks write access.
	Outsider bool `json:"outsider,omitempty"`
	// Approved is the change to build files that a maintainer has seen and let through.
	Approved string `json:"approved,omitempty"`

	BaseBranch    string `json:"base_branch"`
	DefaultBranch string `json:"default_branch"`
	// baseTip is where the base was when the brief was placed. It is not stored.
	baseTip string
	// Base, Head, Start, Unfinished, Conflicts and Claim are as in engine.Job.
	Base       string      `json:"base"`
	Head       string      `json:"head"`
	Start      string      `json:"start,omitempty"`
	Unfinished bool        `json:"unfinished,omitempty"`
	Conflicts  []string    `json:"conflicts,omitempty"`
	Claim      *task.Claim `json:"claim,omitempty"`
	// Merging is set when the turn merges Base into the branch.
	Merging bool `json:"merging,omitempty"`
	// Conflicting is set when the branch conflicts with the base, and the turn leaves it so.
	Conflicting bool `json:"conflicting,omitempty"`
	// Replaces is the pull request, if its base has been rewritten. Start then holds its change, and Head is the base's.
	Replaces *publish.Replaced `json:"replaces,omitempty"`
	Replays  int               `json:"replays,omitempty"`
	// Withheld is the patch to protected paths that the change had before it was replayed.
	Withheld string `json:"withheld,omitempty"`
	// Notes go into the result.
	Notes []string `json:"notes,omitempty"`
	// Superseded is set once a person has redirected the turn. The brief then only keeps the edits so far.
	Superseded bool `json:"superseded,omitempty"`

	Points []discussion.Point `json:"points,omitempty"`
	// Left names the points that did not fit, and go to the next turn.
	Left []string `json:"left,omitempty"`
	// Tackled names the failures and conflicts that the turn takes on.
	Tackled []string `json:"tackled,omitempty"`
}

// unplaced returns a copy that is yet to be placed on a commit.
func (b *Brief) unplaced() *Brief {
	next := *b
	next.Start, next.Conflicts, next.Unfinished, next.Merging, next.Replaces = "", nil, false, false, nil
	next.Notes = slices.Clone(b.Notes)
	return &next
}

// AsksForMore reports whether the turn has more to do than to bring the pull request up to date.
func (b *Brief) AsksForMore() bool {
	return b.Task.Instructions != "" || len(b.Points) > 0 || len(b.Task.FailedChecks) > 0
}

// replacedHead is the head of the pull request that the turn replaces, if it replaces one.
func (b *Brief) replacedHead() string {
	if b.Replaces == nil {
		return ""
	}
	return b.Replaces.Head
}

// UpdatesBranch reports whether the turn brings its pull request up to date with the base.
func (b *Brief) UpdatesBranch() bool { return b.Merging || b.Replaces != nil }

// NothingLeft ends a turn whose base has the fix already.
func (b *Brief) NothingLeft() run.Next {
	return run.End(task.NoChange, task.Problem{
		Reason: markup.Code(b.BaseBranch) + " appears to have the same fix already, so nothing is left to merge.",
		Remedy: "If you agree, this can be closed.",
	})
}

// Describe is what later turns remember this one to have been asked.
func (b *Brief) Describe() string {
	lines := []string{b.Task.Instructions}
	for _, point := range b.Points {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s said: %s %s", point.Author, markup.Head(point.Body, 400), point.Path)))
	}
	for _, check := range b.Task.FailedChecks {
		lines = append(lines, "Fix the failed check "+check.Name+".")
	}
	if b.Merging && len(b.Conflicts) > 0 {
		lines = append(lines, "Resolve the conflicts with the base branch.")
	} else if b.Merging {
		lines = append(lines, "Merge the base branch in.")
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// Store is what briefs are made from.
type Store interface {
	Brief(ctx context.Context, turnID string) (json.RawMessage, error)
	Patch(ctx context.Context, turnID string) ([]byte, error)
	TurnRequests(ctx context.Context, turnID string, after int64) ([]run.Request, error)
	RunRequests(ctx context.Context, runID string) ([]run.Request, error)
	Handled(ctx context.Context, runID string) ([]string, error)
}

// Load returns a turn's stored brief, or nil.
func Load(ctx context.Context, from Store, turnID string) (b *Brief, err error) {
	data, err := from.Brief(ctx, turnID)
	if err != nil || len(data) == 0 {
		return nil, err
	}
	err = json.Unmarshal(data, &b)
	return b, err
}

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
