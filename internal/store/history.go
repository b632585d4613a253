package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/agent/task"
)

// History reads what a run's turns have left: events, patches and screenshots.
type History struct{ db *sql.DB }

// Events returns up to limit of a run's events that come after seq, in order.
func (s History) Events(ctx context.Context, runID string, seq int64, limit int) ([]Event, error) {
	scan := func(rows *sql.Rows) (e Event, err error) {
		var data []byte
		if err = rows.Scan(&e.Seq, &e.TurnID, timeColumn{&e.At}, &data); err == nil {
			e.Event, err = decode[eventRecord, task.Event](data)
		}
		return e, err
	}
	return all(ctx, s.db, scan,
		`SELECT seq, turn_id, created_at, data FROM events WHERE run_id = $1 AND seq > $2 ORDER BY seq LIMIT $3`, runID, seq, limit)
}

// EventSize is how many bytes an event takes. It is known without reading the event.
type EventSize struct {
	Seq   int64
	Bytes int
}

const selectEventSizes = `SELECT seq, octet_length(data) FROM events WHERE run_id = $1 `

var scanEventSize = into(func(e *EventSize) []any { return []any{&e.Seq, &e.Bytes} })

// EventSizesAfter covers up to limit of a run's events that come after seq, oldest first.
func (s History) EventSizesAfter(ctx context.Context, runID string, seq int64, limit int) ([]EventSize, error) {
	return all(ctx, s.db, scanEventSize, selectEventSizes+`AND seq > $2 ORDER BY seq LIMIT $3`, runID, seq, limit)
}

// EventSizesUntil covers up to limit of a run's events from seq back, newest first.
func (s History) EventSizesUntil(ctx context.Context, runID string, seq int64, limit int) ([]EventSize, error) {
	return all(ctx, s.db, scanEventSize, selectEventSizes+`AND seq <= $2 ORDER BY seq DESC LIMIT $3`, runID, seq, limit)
}

// WholePatch is more bytes than either database holds in one value.
const WholePatch = 1 << 30

// LatestPatch returns the first maxBytes of the change of the newest turn that made one, up to and including
// a given turn unless that is empty. It is ErrNotFound if none did.
func (s History) LatestPatch(ctx context.Context, runID, upToTurnID string, maxBytes int) ([]byte, error) {
	return one[[]byte](ctx, s.db, `SELECT substr(patch, 1, $3) FROM turns WHERE run_id = $1 AND length(patch) > 0
		AND ($2 = '' OR seq <= (SELECT seq FROM turns WHERE id = $2)) ORDER BY seq DESC LIMIT 1`, runID, upToTurnID, maxBytes)
}

// ScreenshotNames lists a turn's screenshots in order, if it belongs to the run.
func (s History) ScreenshotNames(ctx context.Context, runID, turnID string) ([]string, error) {
	return all(ctx, s.db, column[string], `SELECT name FROM screenshots JOIN turns ON turns.id = turn_id
		WHERE run_id = $1 AND turn_id = $2 ORDER BY screenshots.seq`, runID, turnID)
}

// Screenshot returns the one at an index of ScreenshotNames.
func (s History) Screenshot(ctx context.Context, turnID string, index int) (task.Image, error) {
	scan := into(func(image *task.Image) []any { return []any{&image.MediaType, &image.Data} })
	return first(all(ctx, s.db, scan, `SELECT media_type, data FROM screenshots WHERE turn_id = $1 AND seq = $2`, turnID, index))
}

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
	usd := lo.SumBy(events, func(e Event) float64 { return e.Usage.CostUSD })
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
