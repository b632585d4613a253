package store

import (
	"context"
	"database/sql"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/run"
)

// ShownTurns returns a run's turns, oldest first, less those that found nothing to do.
// active reports whether the last of them has yet to finish.
func (s *Store) ShownTurns(ctx context.Context, runID string) (turns []run.Turn, active bool, err error) {
	// Asked first, so that a turn which ends in between is read with its result.
	current, err := all(ctx, s.reads, column[string], `SELECT id FROM turns WHERE run_id = $1 AND finished_at = 0`, runID)
	if err != nil {
		return nil, false, err
	}
	id := append(current, "")[0]
	turns, err = all(ctx, s.reads, scanTurn,
		selectTurns+`WHERE run_id = $1 AND (id = $2 OR finished_at <> 0 AND result <> 'null') ORDER BY seq`, runID, id)
	return turns, len(turns) > 0 && turns[len(turns)-1].ID == id, err
}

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
