package work

import (
	"context"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/metrics"
	"github.com/agentfix/agentfix/internal/report"
	"github.com/agentfix/agentfix/internal/store"
)

// eventBytes bounds the text of a stored event.
const eventBytes = 16 << 10

// Monitor passes a turn's events on to the status comment, the metrics, the budget and the timeline. The work waits for none of them.
type Monitor struct {
	Comment  *report.Comment
	Metrics  *metrics.Metrics
	Budget   Budget
	Timeline *Timeline
	// Observer may be nil.
	Observer task.Observer

	phase      string
	phaseBegan time.Time
	// charging records what a model call cost while its tools run.
	charging sync.WaitGroup
}

// Observe takes one event.
func (m *Monitor) Observe(ctx context.Context, event task.Event) {
	m.Comment.ShowEvent(ctx, event)
	if event.Kind == task.EventPhase {
		m.enterPhase(event.Text)
	}
	if used := event.Usage; event.Kind == task.EventModel {
		m.Metrics.ModelCalled(used)
		m.charging.Go(func() { m.Budget.charge(ctx, used) })
	}
	event.Text = markup.Head(m.Comment.Repo.Redactor.Redact(event.Text), eventBytes)
	m.Timeline.add(event)
	m.Observer.Emit(event)
}

// Publishing begins the last phase, unless it has begun.
func (m *Monitor) Publishing(ctx context.Context) {
	if m.phase != task.PhasePublish {
		m.Observe(ctx, task.Event{Kind: task.EventPhase, Text: task.PhasePublish})
	}
}

// Ended counts the turn.
func (m *Monitor) Ended(outcome task.Outcome) {
	m.enterPhase("")
	m.Metrics.TurnEnded(outcome)
}

func (m *Monitor) enterPhase(phase string) {
	if m.phase != "" {
		m.Metrics.PhaseEnded(m.phase, time.Since(m.phaseBegan))
	}
	m.phase, m.phaseBegan = phase, time.Now()
}

// timelineDelay lets the events of quick steps share one write.
const timelineDelay = 100 * time.Millisecond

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
