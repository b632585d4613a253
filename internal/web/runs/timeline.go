package runs

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/samber/lo"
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

// maxPageBytes ends a page of events early, since each may be a command's whole output.
const maxPageBytes = 1 << 20

// EventPage is a stretch of a timeline.
type EventPage struct {
	Events []Event `json:"events"`
	// Next is the "after" of the following page, if there is one.
	Next int64 `json:"next,omitempty"`
}

// Events returns a page of up to limit of the events that come after a Seq.
func (s *Reader) Events(ctx context.Context, v store.Viewer, id string, after int64, limit int) (page EventPage, err error) {
	if _, err := s.summary(ctx, v, id); err != nil {
		return page, err
	}
	sizes, err := s.history.EventSizesAfter(ctx, id, after, limit+1)
	if err != nil {
		return page, err
	}
	n := fitting(sizes, limit)
	if n < len(sizes) {
		page.Next = sizes[n-1].Seq
	}
	page.Events, err = s.events(ctx, id, after, n)
	return page, err
}

// Window is a stretch of a timeline that is read from its end.
type Window struct {
	Events []Event
	// Last is the Seq of the last event. Earlier and Later are the "until" of the windows beside this one. Each may be zero.
	Last, Earlier, Later int64
}

// Window returns up to limit events that end with a Seq, or with the newest if that is zero.
func (s *Reader) Window(ctx context.Context, v store.Viewer, id string, until int64, limit int) (w Window, err error) {
	if _, err := s.summary(ctx, v, id); err != nil {
		return w, err
	}
	sizes, err := s.history.EventSizesUntil(ctx, id, cmp.Or(until, math.MaxInt64), limit+1)
	if err != nil {
		return w, err
	}
	n := fitting(sizes, limit)
	if n < len(sizes) {
		w.Earlier = sizes[n].Seq
	}
	if n > 0 {
		w.Last = sizes[0].Seq
		w.Events, err = s.events(ctx, id, sizes[n-1].Seq-1, n)
	}
	if err != nil || until == 0 {
		return w, err
	}
	if sizes, err = s.history.EventSizesAfter(ctx, id, w.Last, limit); len(sizes) > 0 {
		w.Later = sizes[fitting(sizes, limit)-1].Seq
	}
	return w, err
}

// fitting is how many of the first events make a page. One always does.
func fitting(sizes []store.EventSize, limit int) int {
	total := 0
	for i, size := range sizes {
		if total += size.Bytes; i == limit || i > 0 && total > maxPageBytes {
			return i
		}
	}
	return len(sizes)
}

func (s *Reader) events(ctx context.Context, id string, after int64, limit int) ([]Event, error) {
	stored, err := s.history.Events(ctx, id, after, limit)
	events := lo.Map(stored, func(e store.Event, _ int) Event {
		return Event{Seq: e.Seq, Turn: e.TurnID, At: e.At.UTC(), Event: e.Event}
	})
	s.Redactor.redactAll(&events)
	return events, err
}

// Screenshots names those of one of the run's turns.
func (s *Reader) Screenshots(ctx context.Context, v store.Viewer, id, turnID string) ([]string, error) {
	if _, err := s.summary(ctx, v, id); err != nil || !isText(turnID) {
		return nil, err
	}
	names, err := s.history.ScreenshotNames(ctx, id, turnID)
	s.Redactor.redactAll(&names)
	return names, err
}
