package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
)

// progressEntry is the kind of the journal entries that hold a turn's progress.
const progressEntry = "progress"

// progress is what a turn must remember beside its conversation.
type progress struct {
	// Job tells the jobs that share a journal apart.
	Job string `json:"job"`
	// Result grows as the turn goes on. It is final once it has an outcome.
	task.Result `json:"result"`
	// StrictKind is the last kind claimed in this turn that needs a failing test.
	StrictKind task.Kind `json:"strict_kind,omitempty"`
	// Working means that the workspace holds this job's files.
	Working bool `json:"working,omitempty"`
	// Warned means that a change to a protected path was sent back once.
	Warned   bool     `json:"warned,omitempty"`
	Withheld []string `json:"withheld,omitempty"`
	Dropped  []string `json:"dropped,omitempty"`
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
	// steps are the loop's own entries for this job, and stored the progress last written.
	steps  []task.Entry
	stored []byte
}

func newLedger(job Job) *ledger {
	l := &ledger{journal: job.Journal, inbox: job.Inbox}
	l.Job = strings.Join([]string{job.Base, job.Head, job.Start}, " ")
	l.Kind, l.ChangedTests = job.Task.Kind, job.Task.ChangedTests
	if job.Claim != nil {
		l.Claim = *job.Claim
	}
	return l
}

// open goes on from the journal, if that holds work on this job.
func (l *ledger) open(ctx context.Context) error {
	if l.journal == nil {
		return nil
	}
	entries, err := l.journal.Load(ctx)
	if err != nil {
		return fmt.Errorf("reading the journal: %w", err)
	}
	var last progress
	for _, entry := range entries {
		if entry.Kind != progressEntry {
			l.steps = append(l.steps, entry)
			continue
		}
		var next progress
		if err := json.Unmarshal(entry.Data, &next); err != nil {
			return fmt.Errorf("reading the journal: %w", err)
		}
		if next.Job != last.Job {
			l.steps = nil
		}
		last = next
	}
	if last.Job != l.Job {
		l.steps, l.Steering = nil, last.Steering
		return nil
	}
	l.progress = last
	return nil
}

// Load returns the loop's entries for this job.
func (l *ledger) Load(context.Context) ([]task.Entry, error) { return l.steps, nil }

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
