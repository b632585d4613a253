package agent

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
	// maxBackupSize bounds one patch in the journal. A larger change is not backed up.
	maxBackupSize = 512 << 10
)

// backupRecord is the state of the backup. In the journal, one with no Tree keeps the patch before it.
type backupRecord struct {
	Tree  string `json:"tree,omitempty"`
	Patch []byte `json:"patch,omitempty"`
	// Stale means that a tool has run since, so the patch may lack its edits.
	Stale bool `json:"stale,omitempty"`
}

// backup copies the worker's change into the journal while the model thinks, so
// that the turn can go on where its workspace is not. It wraps the job's
// journal, to record in the same write as a tool's result that the copy is stale.
type backup struct {
	task.Journal
	wake chan struct{}

	mu     sync.Mutex
	stored backupRecord
	// ticks counts the starts and ends of tool calls, so it is odd during one.
	// savedAt is its value at the last backup.
	ticks, savedAt int
}

func newBackup(journal task.Journal) *backup {
	return &backup{Journal: journal, wake: make(chan struct{}, 1)}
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
	if record.Tree != "" {
		b.stored = record
	}
	b.stored.Stale = record.Stale
}

// Append stores the entries, and that the backup is stale if it has just become so.
func (b *backup) Append(ctx context.Context, entries ...task.Entry) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ticks == b.savedAt || b.stored.Stale {
		return b.Journal.Append(ctx, entries...)
	}
	return b.store(ctx, backupRecord{Stale: true}, entries...)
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

// watch has each call of the tool make the backup stale, and ask for a new one.
func (b *backup) watch(tool loop.Tool) loop.Tool {
	run := tool.Run
	tool.Run = func(ctx context.Context, args json.RawMessage) (loop.Reply, error) {
		b.advance(1)
		defer func() {
			b.advance(1)
			select {
			case b.wake <- struct{}{}:
			default:
			}
		}()
		return run(ctx, args)
	}
	return tool
}

func (b *backup) advance(ticks int) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ticks += ticks
	return b.ticks
}

// keep makes backups with take until ctx ends. One that fails leaves the last in place, marked stale.
func (b *backup) keep(ctx context.Context, take func(context.Context) (backupRecord, error)) {
	var due <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-b.wake:
			due = time.After(backupDelay)
		case <-due:
			_ = b.save(ctx, take)
		}
	}
}

func (b *backup) save(ctx context.Context, take func(context.Context) (backupRecord, error)) error {
	began := b.advance(0)
	if began%2 == 1 {
		return nil // the call's end asks again
	}
	record, err := take(ctx)
	if err != nil || len(record.Patch) > maxBackupSize {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if record.Tree == b.stored.Tree {
		record = backupRecord{}
	}
	record.Stale = b.ticks != began
	if err := b.store(ctx, record); err != nil {
		return err
	}
	b.savedAt = began
	return nil
}
