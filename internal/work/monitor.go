package work

import (
	"context"
	"sync"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/metrics"
	"github.com/agentfix/agentfix/internal/report"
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
