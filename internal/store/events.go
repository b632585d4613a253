package store

import (
	"context"
	"time"

	"github.com/agentfix/agentfix/agent/task"
)

// Event is one step of a run's timeline.
type Event struct {
	// Seq counts a run's events from 1.
	Seq    int64
	TurnID string
	At     time.Time
	task.Event
}

// AddEvents appends to the timeline of the leased turn's run, and adds their cost to the run's.
func (l *Lease) AddEvents(ctx context.Context, runID string, events []Event) error {
	var usd float64
	for _, e := range events {
		usd += e.Usage.CostUSD
	}
	return l.writeRun(ctx, runID, func(tx *txn) {
		var seq int64
		tx.get([]any{&seq}, `UPDATE runs SET cost_usd = cost_usd + $2 WHERE id = $1
			RETURNING (SELECT COALESCE(MAX(seq), 0) FROM events WHERE run_id = $1)`, runID, usd)
		for _, e := range events {
			seq++
			tx.exec(`INSERT INTO events (run_id, seq, turn_id, data, created_at) VALUES ($1, $2, $3, $4, $5)`,
				runID, seq, l.ID, tx.json(convert[eventRecord](e.Event)), millis(e.At))
		}
	})
}

// SaveScreenshots replaces those of the leased turn.
func (l *Lease) SaveScreenshots(ctx context.Context, shots []task.Screenshot) error {
	return l.write(ctx, func(tx *txn) {
		tx.exec(`DELETE FROM screenshots WHERE turn_id = $1`, l.ID)
		for i, shot := range shots {
			tx.exec(`INSERT INTO screenshots (turn_id, seq, name, media_type, data) VALUES ($1, $2, $3, $4, $5)`,
				l.ID, i, shot.Name, shot.MediaType, shot.Data)
		}
	})
}
