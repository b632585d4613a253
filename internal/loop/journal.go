package loop

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
)

// entryKind tells our entries from those that other packages keep in the same journal.
const entryKind = "loop"

// record is one change to the conversation or the budget. Applying a turn's
// records in order gives its state, so a resumed run equals one that never stopped.
type record struct {
	Conversation string `json:"conversation,omitempty"`

	Opening *opening     `json:"opening,omitempty"`
	Message *llm.Message `json:"message,omitempty"`
	// Truncated goes with an assistant message, Fingerprint with a tool's result,
	// and Steering counts the comments in a user message.
	Truncated   bool   `json:"truncated,omitempty"`
	Fingerprint string `json:"fingerprint,omitempty"`
	Steering    int    `json:"steering,omitempty"`

	Charge  *charge       `json:"charge,omitempty"`
	Elapsed time.Duration `json:"elapsed"`
}

// open goes on from the journal, or starts the conversation.
func (r *run) open(ctx context.Context) error {
	var entries []task.Entry
	if r.Journal != nil {
		var err error
		if entries, err = r.Journal.Load(ctx); err != nil {
			return fmt.Errorf("loading the journal: %w", err)
		}
	}
	for _, entry := range entries {
		if entry.Kind != entryKind {
			continue
		}
		var rec record
		if err := json.Unmarshal(entry.Data, &rec); err != nil {
			return fmt.Errorf("reading the journal: %w", err)
		}
		r.Budget.count(rec.Charge, rec.Elapsed)
		if rec.Conversation == r.Conversation {
			r.apply(rec)
		}
	}
	if len(r.messages) > 0 {
		return nil
	}
	return r.record(ctx, record{Opening: &opening{System: r.System, Task: r.Prompt, Images: r.Images, Limit: contextLimit}})
}

// record applies rec and stores it.
func (r *run) record(ctx context.Context, rec record) error {
	r.Budget.count(rec.Charge, 0)
	r.apply(rec)
	if r.Journal == nil {
		return nil
	}
	rec.Conversation, rec.Elapsed = r.Conversation, r.Budget.elapsed()
	data, err := json.Marshal(rec)
	if err == nil {
		err = r.Journal.Append(ctx, task.Entry{Kind: entryKind, Data: data})
	}
	if err != nil {
		return fmt.Errorf("writing the journal: %w", err)
	}
	return nil
}
