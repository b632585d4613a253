package runs

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/store"
)

// Event is one step of a run's timeline.
type Event struct {
	// Seq counts a run's events from 1.
	Seq  int64     `json:"seq"`
	Turn string    `json:"turn"`
	At   time.Time `json:"at"`
	task.Event
}

// Events returns up to limit of the events that come after a Seq.
func (s *Service) Events(ctx context.Context, v store.Viewer, id string, after int64, limit int) ([]Event, error) {
	if _, err := s.summary(ctx, v, id); err != nil {
		return nil, err
	}
	return s.events(ctx, id, after, limit)
}

func (s *Service) events(ctx context.Context, id string, after int64, limit int) ([]Event, error) {
	stored, err := s.db.Events(ctx, id, after, limit)
	events := make([]Event, len(stored))
	for i, e := range stored {
		events[i] = Event{Seq: e.Seq, Turn: e.TurnID, At: e.At.UTC(), Event: e.Event}
	}
	s.redact(&events)
	return events, err
}

// ErrNoPatch means that no turn has changed anything.
var ErrNoPatch = refuse(http.StatusNotFound, "", "This run has not changed anything.")

// Patch returns the change of the latest turn that made one, up to a turn unless that is empty.
// It applies to the commit that the turn began on.
func (s *Service) Patch(ctx context.Context, v store.Viewer, id, upToTurnID string) (string, error) {
	if _, err := s.summary(ctx, v, id); err != nil {
		return "", err
	}
	if !isText(upToTurnID) {
		return "", Invalid("turn", "must be the id of a turn.")
	}
	patch, err := s.db.LatestPatch(ctx, id, upToTurnID)
	if errors.Is(err, store.ErrNotFound) {
		err = ErrNoPatch
	}
	return s.redactor.Redact(string(patch)), err
}

// Screenshots names those of one of the run's turns.
func (s *Service) Screenshots(ctx context.Context, v store.Viewer, id, turnID string) ([]string, error) {
	if _, err := s.summary(ctx, v, id); err != nil || !isText(turnID) {
		return nil, err
	}
	names, err := s.db.ScreenshotNames(ctx, id, turnID)
	s.redact(&names)
	return names, err
}
