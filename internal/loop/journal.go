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
// records in order gives its state, so a resumed session equals one that never stopped.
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

// Open goes on from the journal, or starts the conversation.
func Open(ctx context.Context, opts Options) (*Session, error) {
	s := &Session{Options: opts}
	var entries []task.Entry
	if s.Journal != nil {
		var err error
		if entries, err = s.Journal.Load(ctx); err != nil {
			return nil, fmt.Errorf("loading the journal: %w", err)
		}
	}
	for _, entry := range entries {
		if entry.Kind != entryKind {
			continue
		}
		var rec record
		if err := json.Unmarshal(entry.Data, &rec); err != nil {
			return nil, fmt.Errorf("reading the journal: %w", err)
		}
		s.Budget.count(rec.Charge, rec.Elapsed)
		if rec.Conversation == s.Conversation {
			s.apply(rec)
		}
	}
	if len(s.messages) > 0 {
		s.interrupted = len(s.pending) > 0
		return s, nil
	}
	return s, s.record(ctx, record{Opening: &opening{System: s.System, Task: s.Prompt, Images: s.Images, Limit: contextLimit}})
}

// record applies rec and stores it.
func (s *Session) record(ctx context.Context, rec record) error {
	s.Budget.count(rec.Charge, 0)
	s.apply(rec)
	if s.Journal == nil {
		return nil
	}
	rec.Conversation, rec.Elapsed = s.Conversation, s.Budget.elapsed()
	data, err := json.Marshal(rec)
	if err == nil {
		err = s.Journal.Append(ctx, task.Entry{Kind: entryKind, Data: data})
	}
	if err != nil {
		return fmt.Errorf("writing the journal: %w", err)
	}
	return nil
}
