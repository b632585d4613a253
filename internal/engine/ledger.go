package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/agentfix/agentfix/agent/task"
)

// progressEntry is the kind of the journal entries that hold a turn's progress.
const progressEntry = "progress"

// progress is what a turn must remember beside its conversation.
type progress struct {
	// Result grows as the turn goes on. It is final once it has an outcome.
	task.Result `json:"result"`
	// StrictKind is the last kind claimed in this turn that needs a failing test.
	StrictKind task.Kind `json:"strict_kind,omitempty"`
	// Warned means that a change to a protected path was sent back once.
	Warned   bool     `json:"warned,omitempty"`
	Withheld []string `json:"withheld,omitempty"`
	Dropped  []string `json:"dropped,omitempty"`
	// Authored are those of Dropped that the model may have meant to keep.
	Authored []string `json:"authored,omitempty"`
	// Heard are the proof's warnings that the model has been given.
	Heard []task.Warning `json:"heard,omitempty"`
	// Rejection is why the job's own change did not pass as it stood.
	Rejection string         `json:"rejection,omitempty"`
	Steering  []task.Comment `json:"steering,omitempty"`
}

// ledger keeps a turn's progress. It stands between the loop and the job's
// journal and inbox, so that progress is stored in the same write as the step
// that made it: a crash can neither lose an attempt nor count one twice.
type ledger struct {
	progress
	journal task.Journal
	inbox   task.Inbox
	// entries are what the journal held at the start, and stored is the progress last written.
	entries []task.Entry
	stored  []byte
}

func newLedger(job Job) *ledger {
	l := &ledger{journal: job.Journal, inbox: job.Inbox}
	l.Kind, l.ChangedTests = job.Task.Kind, job.Task.ChangedTests
	if job.Claim != nil {
		l.Claim = *job.Claim
	}
	return l
}

// open goes on from the last progress in the journal, if there is any.
func (l *ledger) open(ctx context.Context) (err error) {
	if l.journal == nil {
		return nil
	}
	if l.entries, err = l.journal.Load(ctx); err != nil {
		return fmt.Errorf("reading the journal: %w", err)
	}
	for _, entry := range slices.Backward(l.entries) {
		if entry.Kind == progressEntry {
			l.progress = progress{}
			return json.Unmarshal(entry.Data, &l.progress)
		}
	}
	return nil
}

// Load returns the entries of earlier Runs.
func (l *ledger) Load(context.Context) ([]task.Entry, error) { return l.entries, nil }

// Append stores the loop's entries, after the progress if that has changed.
func (l *ledger) Append(ctx context.Context, entries ...task.Entry) error {
	if l.journal == nil {
		return nil
	}
	data, err := json.Marshal(l.progress)
	if err != nil {
		return fmt.Errorf("encoding the turn's progress: %w", err)
	}
	if !bytes.Equal(data, l.stored) {
		entries = slices.Concat([]task.Entry{{Kind: progressEntry, Data: data}}, entries)
	}
	if err := l.journal.Append(ctx, entries...); err != nil {
		return err
	}
	l.stored = data
	return nil
}

// Since passes steering on to the worker, and keeps it for the grader.
func (l *ledger) Since(ctx context.Context, seen int) ([]task.Comment, error) {
	if l.inbox == nil {
		return nil, nil
	}
	messages, err := l.inbox.Since(ctx, seen)
	if len(messages) > 0 {
		l.Steering = slices.Concat(l.Steering[:min(seen, len(l.Steering))], messages)
	}
	return messages, err
}
