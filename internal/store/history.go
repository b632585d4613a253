package store

import (
	"context"
	"database/sql"
	"encoding/json"

	"github.com/agentfix/agentfix/agent/task"
)

// ShownTurns returns a run's turns, oldest first, less those that found nothing to do.
// active reports whether the last of them has yet to finish.
func (s *Store) ShownTurns(ctx context.Context, runID string) (turns []Turn, active bool, err error) {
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

// Score is the part of a turn's result that a list of runs shows.
type Score struct {
	RunID    string           `json:"-"`
	Usage    task.Usage       `json:"usage"`
	Criteria []task.Judgement `json:"criteria"`
}

// Scores returns those of the finished turns of some runs, each run's oldest first.
func (s *Store) Scores(ctx context.Context, runIDs []string) ([]Score, error) {
	if len(runIDs) == 0 {
		return nil, nil
	}
	where := conditions{sql: "WHERE finished_at <> 0"}
	in(&where, "run_id", runIDs)
	scan := func(rows *sql.Rows) (score Score, err error) {
		var result sql.RawBytes
		if err = rows.Scan(&score.RunID, &result); err == nil {
			err = json.Unmarshal(result, &score)
		}
		return score, err
	}
	return all(ctx, s.reads, scan, `SELECT run_id, result FROM turns `+where.sql+` ORDER BY run_id, seq`, where.args...)
}

// EventSize is how many bytes an event takes. It is known without reading the event.
type EventSize struct {
	Seq   int64
	Bytes int
}

const selectEventSizes = `SELECT seq, octet_length(data) FROM events WHERE run_id = $1 `

func scanEventSize(rows *sql.Rows) (e EventSize, err error) {
	err = rows.Scan(&e.Seq, &e.Bytes)
	return e, err
}

// EventSizesAfter covers up to limit of a run's events that come after seq, oldest first.
func (s *Store) EventSizesAfter(ctx context.Context, runID string, seq int64, limit int) ([]EventSize, error) {
	return all(ctx, s.reads, scanEventSize, selectEventSizes+`AND seq > $2 ORDER BY seq LIMIT $3`, runID, seq, limit)
}

// EventSizesUntil covers up to limit of a run's events from seq back, newest first.
func (s *Store) EventSizesUntil(ctx context.Context, runID string, seq int64, limit int) ([]EventSize, error) {
	return all(ctx, s.reads, scanEventSize, selectEventSizes+`AND seq <= $2 ORDER BY seq DESC LIMIT $3`, runID, seq, limit)
}

// WholePatch is more bytes than either database holds in one value.
const WholePatch = 1 << 30

// LatestPatch returns the first maxBytes of the change of the newest turn that made one, up to and including
// a given turn unless that is empty. It is ErrNotFound if none did.
func (s *Store) LatestPatch(ctx context.Context, runID, upToTurnID string, maxBytes int) ([]byte, error) {
	return one[[]byte](ctx, s.reads, `SELECT substr(patch, 1, $3) FROM turns WHERE run_id = $1 AND length(patch) > 0
		AND ($2 = '' OR seq <= (SELECT seq FROM turns WHERE id = $2)) ORDER BY seq DESC LIMIT 1`, runID, upToTurnID, maxBytes)
}
