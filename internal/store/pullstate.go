package store

import (
	"context"
	"time"

	"github.com/agentfix/agentfix/internal/github"
)

// PullState is how a run's pull request stands. It is empty while there is none.
type PullState string

// The states of a pull request.
const (
	PullDraft  PullState = "draft"
	PullOpen   PullState = "open"
	PullMerged PullState = "merged"
	PullClosed PullState = "closed"
)

// PullStatus is what GitHub said of a pull request at some time.
type PullStatus struct {
	// State is "open" or "closed".
	State     string    `json:"state"`
	Draft     bool      `json:"draft"`
	Merged    bool      `json:"merged"`
	UpdatedAt time.Time `json:"updated_at"`
}

// StatusOf takes the status from GitHub's answer.
func StatusOf(pull github.Pull) PullStatus {
	return PullStatus{State: pull.State, Draft: pull.Draft, Merged: pull.Merged, UpdatedAt: pull.UpdatedAt}
}

func (p PullStatus) state() PullState {
	switch {
	case p.Merged:
		return PullMerged
	case p.State == "closed":
		return PullClosed
	case p.Draft:
		return PullDraft
	default:
		return PullOpen
	}
}

// NotePull stores how a run's pull request stands, unless something later is known.
// For anyone else's pull request it writes nothing.
func (s *Intake) NotePull(ctx context.Context, repoID int64, number int, p PullStatus) error {
	const ours = `WHERE repo_id = $1 AND pull_number = $2 AND pull_number <> 0
		AND pull_state <> 'merged' AND (pull_updated_at < $4 OR pull_updated_at = $4 AND pull_state <> $3)`
	args := []any{repoID, number, string(p.state()), millis(p.UpdatedAt)}
	if behind, err := all(ctx, s.db.reads, column[string], `SELECT id FROM runs `+ours, args...); err != nil || len(behind) == 0 {
		return err
	}
	return s.db.exec(ctx, `UPDATE runs SET pull_state = $3, pull_updated_at = $4 `+ours, args...)
}

// NoteOpened stores how the pull request that the leased turn has just opened stands, and how long it took.
func (l *Lease) NoteOpened(ctx context.Context, runID string, p PullStatus, wait time.Duration) error {
	return l.updateRun(ctx, runID, `pull_state = $2, pull_updated_at = $3, pull_wait = $4`, string(p.state()), millis(p.UpdatedAt), wait.Milliseconds())
}
