package engine

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/loop"
)

const (
	backupEntry = "files"
	// backupDelay spares a model that answers at once the cost of a snapshot at every step.
	backupDelay = 500 * time.Millisecond
	// A change over largeBackup is stored once, and later backups hold only what has changed since.
	largeBackup = 512 << 10
	// maxBackupSize bounds one patch in the journal. What a larger one would hold is restored by redoing its calls.
	maxBackupSize = 4 << 20
	// oldCallLimit is the number of calls beyond which records without Unlimited were no longer written.
	oldCallLimit = 20
)

// backupRecord is either a backup, or the tool calls that have run since the record before it.
// In the journal, a backup with no Tree has the same files as the last.
type backupRecord struct {
	// Patch leads to Tree from the last backup's tree, if From names that, or else from the turn's start.
	From  string `json:"from,omitempty"`
	Tree  string `json:"tree,omitempty"`
	Patch []byte `json:"patch,omitempty"`

	Since []toolCall `json:"since,omitempty"`
	// Unlimited says that the calls after these are recorded too, however many.
	Unlimited bool `json:"unlimited,omitempty"`
	// HalfMade has a record to itself.
	HalfMade *bool `json:"half_made,omitempty"`
}

type toolCall struct {
	Tool string          `json:"tool"`
	Args json.RawMessage `json:"args"`
}

// backupState is what the records add up to.
type backupState struct {
	// patches lead, in order, from the turn's start to tree.
	tree    string
	patches [][]byte
	// since are the calls that tree lacks. With lacksCalls, there may have been more.
	since      []toolCall
	lacksCalls bool
}

func (s backupState) isLarge() bool { return len(s.patches) > 0 && len(s.patches[0]) > largeBackup }

// backup copies the coder's change into the journal while the model thinks, so
// that the turn can go on where its workspace is not. It wraps the job's
// journal, to record in the same write as a tool's result that the copy lacks that call.
type backup struct {
	task.Journal
	wake chan struct{}
	// stop ends what start began, and waits for it.
	stop func()

	mu       sync.Mutex
	stored   backupState
	halfMade bool
	// ticks counts the starts and ends of tool calls, so it is odd during one.
	ticks int
	// unstored are the calls whose results are about to be journaled.
	unstored []toolCall
}

func newBackup(journal task.Journal) *backup {
	return &backup{Journal: journal, wake: make(chan struct{}, 1), stop: func() {}}
}

// Load also finds the last backup.
func (b *backup) Load(ctx context.Context) ([]task.Entry, error) {
	entries, err := b.Journal.Load(ctx)
	for _, entry := range entries {
		if entry.Kind == backupEntry {
			var record backupRecord
			if err := json.Unmarshal(entry.Data, &record); err != nil {
				return nil, err
			}
			b.apply(record)
		}
	}
	return entries, err
}

func (b *backup) apply(record backupRecord) {
	switch {
	case record.HalfMade != nil:
		b.halfMade = *record.HalfMade
	case len(record.Since) > 0:
		b.stored.since = append(b.stored.since, record.Since...)
		b.stored.lacksCalls = b.stored.lacksCalls || !record.Unlimited && len(b.stored.since) > oldCallLimit
	case record.From != "":
		b.stored = backupState{tree: record.Tree, patches: append(b.stored.patches, record.Patch)}
	case record.Tree != "":
		b.stored = backupState{tree: record.Tree, patches: [][]byte{record.Patch}}
	default:
		b.stored.since, b.stored.lacksCalls = nil, false
	}
}

func (b *backup) state() backupState {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.stored
}

// Append stores the entries, with the calls that the backup has come to lack.
func (b *backup) Append(ctx context.Context, entries ...task.Entry) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	calls := b.unstored
	if b.unstored = nil; len(calls) == 0 {
		return b.Journal.Append(ctx, entries...)
	}
	return b.store(ctx, backupRecord{Since: calls, Unlimited: true}, entries...)
}

// markHalfMade records whether a workspace that is found from now on may be one that redo did not finish.
func (b *backup) markHalfMade(ctx context.Context, halfMade bool) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if halfMade == b.halfMade {
		return nil
	}
	return b.store(ctx, backupRecord{HalfMade: &halfMade})
}

// store needs b.mu held.
func (b *backup) store(ctx context.Context, record backupRecord, with ...task.Entry) error {
	data, err := json.Marshal(record)
	if err == nil {
		err = b.Journal.Append(ctx, slices.Concat([]task.Entry{{Kind: backupEntry, Data: data}}, with)...)
	}
	if err == nil {
		b.apply(record)
	}
	return err
}

// watch has each call of the tool noted, and ask for a new backup.
func (b *backup) watch(tool loop.Tool) loop.Tool {
	run := tool.Run
	tool.Run = func(ctx context.Context, args json.RawMessage) (loop.Reply, error) {
		b.advance(1)
		reply, err := run(ctx, args)
		if err != nil {
			b.advance(1) // A call that was cut short has no result, and is never redone.
			return reply, err
		}
		b.advance(1, toolCall{tool.Name, args})
		select {
		case b.wake <- struct{}{}:
		default:
		}
		return reply, nil
	}
	return tool
}

func (b *backup) advance(ticks int, done ...toolCall) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ticks, b.unstored = b.ticks+ticks, append(b.unstored, done...)
	return b.ticks
}

// start watches the tools, and makes backups with take in the background. One that fails leaves the last in place.
func (b *backup) start(ctx context.Context, tools []loop.Tool, take func(context.Context) (backupRecord, error)) {
	for i, tool := range tools {
		tools[i] = b.watch(tool)
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	b.stop = func() { cancel(); running.Wait() }
	running.Go(func() {
		var due <-chan time.Time
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-b.wake:
				due = time.After(backupDelay)
			case <-due:
				_ = b.save(ctx, take)
			}
		}
	})
}

func (b *backup) save(ctx context.Context, take func(context.Context) (backupRecord, error)) error {
	began := b.advance(0)
	if began%2 == 1 {
		return nil // the call's end asks again
	}
	record, err := take(ctx)
	if err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ticks != began || len(b.unstored) > 0 {
		return nil // it may hold part of a call that the journal does not
	}
	if record.Tree == b.stored.tree {
		record = backupRecord{}
	}
	return b.store(ctx, record)
}
