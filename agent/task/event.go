package task

import (
	"context"
	"encoding/json"
)

// EventKind says what an Event reports.
type EventKind string

// The kinds of event.
const (
	// EventPhase starts a phase; Text is one of the Phase constants.
	EventPhase EventKind = "phase"
	// EventModel ends a model call; Text is what it said, and Usage that call's alone.
	EventModel EventKind = "model"
	// EventTool starts a tool call; Text is the command or path.
	EventTool EventKind = "tool"
	// EventOutput ends a tool call; Text is what the model was shown.
	EventOutput EventKind = "output"
	// EventNote is a line of progress in agentfix's own words.
	EventNote EventKind = "note"
)

// The phases of a turn, in order. Work, proof and grading repeat with each attempt.
const (
	PhaseSetup   = "setup"
	PhaseWork    = "work"
	PhaseProof   = "proof"
	PhaseGrade   = "grade"
	PhasePublish = "publish"
)

// Event is one step of a turn's timeline.
type Event struct {
	Kind EventKind `json:"kind"`
	// Actor is "worker", "grader" or "installer" for model and tool events.
	Actor string `json:"actor,omitempty"`
	Tool  string `json:"tool,omitempty"`
	Text  string `json:"text,omitempty"`
	// Outage is set on a note that the model's provider is waited for, and says how the call failed.
	Outage string `json:"outage,omitempty"`
	// Attempt counts from 1 on phase events after setup.
	Attempt int   `json:"attempt,omitempty"`
	Usage   Usage `json:"usage,omitzero"`
}

// Observer receives events, one at a time. It must return quickly.
type Observer func(Event)

// Emit passes e on. A nil Observer drops it.
func (o Observer) Emit(e Event) {
	if o != nil {
		o(e)
	}
}

// Entry is one record of a Journal. Its keeper treats Data as opaque.
type Entry struct {
	Kind string          `json:"kind"`
	Data json.RawMessage `json:"data"`
}

// Journal keeps a turn's steps, so that the turn can go on after a crash.
type Journal interface {
	// Load returns all that was appended so far, in order.
	Load(ctx context.Context) ([]Entry, error)
	// Append stores the entries, all or none, before it returns.
	Append(ctx context.Context, entries ...Entry) error
}

// Inbox delivers what people say to a turn under way.
type Inbox interface {
	// Since returns the turn's steering messages, less the first seen of them.
	Since(ctx context.Context, seen int) ([]Comment, error)
}
