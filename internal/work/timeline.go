package work

import (
	"context"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/store"
)

const (
	// timelineDelay lets the events of quick steps share one write.
	timelineDelay = 100 * time.Millisecond
)

// Timeline stores a turn's events for people to follow. The work never waits for it.
type Timeline struct {
	store func([]store.Event)
	// storing keeps batches in order.
	storing sync.Mutex

	mu      sync.Mutex
	pending []store.Event
}

// NewTimeline stores events under the lease of their turn.
func NewTimeline(ctx context.Context, lease *store.Lease, runID string) *Timeline {
	return &Timeline{store: func(events []store.Event) {
		if err := lease.AddEvents(context.WithoutCancel(ctx), runID, events); err != nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("storing the timeline")
		}
	}}
}

func (l *Timeline) add(event task.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pending = append(l.pending, store.Event{At: time.Now(), Event: event}); len(l.pending) == 1 {
		time.AfterFunc(timelineDelay, l.Flush)
	}
}

// Flush returns once all that was added is stored.
func (l *Timeline) Flush() {
	l.storing.Lock()
	defer l.storing.Unlock()
	l.mu.Lock()
	events := l.pending
	l.pending = nil
	l.mu.Unlock()
	if len(events) > 0 {
		l.store(events)
	}
}
