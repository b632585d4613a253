package store

import (
	"context"
	"database/sql"
	"encoding/json"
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
	return l.writeRun(ctx, runID, func(tx *sql.Tx) error {
		var seq int64
		err := tx.QueryRowContext(ctx, `UPDATE runs SET cost_usd = cost_usd + $2 WHERE id = $1
			RETURNING (SELECT COALESCE(MAX(seq), 0) FROM events WHERE run_id = $1)`, runID, usd).Scan(&seq)
		if err != nil {
			return err
		}
		for _, e := range events {
			data, err := json.Marshal(e.Event)
			if err != nil {
				return err
			}
			seq++
			_, err = tx.ExecContext(ctx, `INSERT INTO events (run_id, seq, turn_id, data, created_at) VALUES ($1, $2, $3, $4, $5)`,
				runID, seq, l.ID, string(data), millis(e.At))
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Events returns up to limit of a run's events that come after seq, in order.
func (s *Store) Events(ctx context.Context, runID string, seq int64, limit int) ([]Event, error) {
	scan := func(rows *sql.Rows) (e Event, err error) {
		var at int64
		var data []byte
		if err := rows.Scan(&e.Seq, &e.TurnID, &at, &data); err != nil {
			return e, err
		}
		e.At = moment(at)
		err = json.Unmarshal(data, &e.Event)
		return e, err
	}
	return all(ctx, s.reads, scan,
		`SELECT seq, turn_id, created_at, data FROM events WHERE run_id = $1 AND seq > $2 ORDER BY seq LIMIT $3`, runID, seq, limit)
}
