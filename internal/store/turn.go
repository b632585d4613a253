package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/run"
)

// TurnReader finds turns. Changing one takes a Lease.
type TurnReader struct{ db *sql.DB }

// progressRecord is the JSON of a turn's progress column: the fields of all its parts, in one object.
type progressRecord struct {
	*run.Scope
	*run.Work
	*run.Delivery
	*run.Status
	Faults *int `json:"faults,omitempty"`
	// In the parts, these two have the library's types.
	Spent usageRecord   `json:"spent,omitzero"`
	Held  *resultRecord `json:"held,omitempty"`
}

func progressOf(t *run.Turn) *progressRecord {
	return &progressRecord{&t.Scope, &t.Work, &t.Delivery, &t.Status, &t.Faults, convert[usageRecord](t.Work.Spent), convert[*resultRecord](t.Delivery.Held)}
}

const selectTurns = `SELECT id, run_id, seq, created_at, place = '', stage, progress, result FROM turns `

func scanTurn(rows *sql.Rows) (t run.Turn, err error) {
	var progress, result []byte
	if err := rows.Scan(&t.ID, &t.RunID, &t.Seq, timeColumn{&t.Created}, &t.Started, &t.Stage, &progress, &result); err != nil {
		return t, err
	}
	record := progressOf(&t)
	if err := json.Unmarshal(progress, record); err != nil {
		return t, err
	}
	t.Work.Spent, t.Delivery.Held = convert[task.Usage](record.Spent), convert[*task.Result](record.Held)
	t.Result, err = decode[*resultRecord, *task.Result](result)
	return t, err
}

// Turn returns one turn.
func (s TurnReader) Turn(ctx context.Context, id string) (run.Turn, error) {
	return first(all(ctx, s.db, scanTurn, selectTurns+`WHERE id = $1`, id))
}

// FinishedTurns returns a run's turns that reached a result, oldest first.
func (s TurnReader) FinishedTurns(ctx context.Context, runID string) (run.History, error) {
	return all(ctx, s.db, scanTurn,
		selectTurns+`WHERE run_id = $1 AND finished_at <> 0 AND result <> 'null' ORDER BY seq`, runID)
}

// ShownTurns returns a run's turns, oldest first, less those that found nothing to do.
// active reports whether the last of them has yet to finish.
func (s TurnReader) ShownTurns(ctx context.Context, runID string) (turns []run.Turn, active bool, err error) {
	// Asked first, so that a turn which ends in between is read with its result.
	current, err := all(ctx, s.db, column[string], `SELECT id FROM turns WHERE run_id = $1 AND finished_at = 0`, runID)
	if err != nil {
		return nil, false, err
	}
	id := append(current, "")[0]
	turns, err = all(ctx, s.db, scanTurn,
		selectTurns+`WHERE run_id = $1 AND (id = $2 OR finished_at <> 0 AND result <> 'null') ORDER BY seq`, runID, id)
	return turns, len(turns) > 0 && turns[len(turns)-1].ID == id, err
}

// HasActiveTurn reports whether the run has a turn that is queued or under way.
func (s TurnReader) HasActiveTurn(ctx context.Context, runID string) (bool, error) {
	return one[bool](ctx, s.db, `SELECT EXISTS (SELECT 1 FROM turns WHERE run_id = $1 AND finished_at = 0)`, runID)
}

// IsActiveTurn reports whether this turn is queued or under way.
func (s TurnReader) IsActiveTurn(ctx context.Context, id string) (bool, error) {
	return one[bool](ctx, s.db, `SELECT EXISTS (SELECT 1 FROM turns WHERE id = $1 AND finished_at = 0)`, id)
}

// UnannouncedTurns returns up to n for each installation of the turns that have waited for
// a worker since before a time, and do not say so.
func (s TurnReader) UnannouncedTurns(ctx context.Context, before time.Time, n int) ([]string, error) {
	return all(ctx, s.db, column[string], `SELECT id FROM (
		SELECT id, ROW_NUMBER() OVER (PARTITION BY installation_id ORDER BY id) AS nth FROM turns
		WHERE finished_at = 0 AND place <> '' AND due_at = 0 AND created_at < $1 AND progress NOT LIKE '%"waiting":%'
	) waiting WHERE nth <= $2`, millis(before), n)
}

// HasTurnsAhead reports whether at least n older turns are due or under way.
func (s TurnReader) HasTurnsAhead(ctx context.Context, turnID string, n int) (bool, error) {
	ahead, err := one[int](ctx, s.db,
		`SELECT count(*) FROM (SELECT 1 FROM turns WHERE finished_at = 0 AND id < $1 AND due_at <= $2 LIMIT $3) ahead`,
		turnID, now(), n)
	return ahead >= n, err
}

// SaveTurn stores the leased turn.
func (l *Lease) SaveTurn(ctx context.Context, t run.Turn) error {
	return l.write(ctx, func(tx *txn) { l.saveTurn(tx, t) })
}

func (l *Lease) saveTurn(tx *txn, t run.Turn) {
	tx.exec(`UPDATE turns SET stage = $2, progress = $3, result = $4 WHERE id = $1`,
		l.ID, string(t.Stage), tx.json(progressOf(&t)), tx.json(convert[*resultRecord](t.Result)))
}

// SaveBrief stores the turn together with what it has been asked, which is opaque here,
// and its change so far, from which any machine can rebuild the tree.
func (l *Lease) SaveBrief(ctx context.Context, t run.Turn, brief json.RawMessage, patch []byte) error {
	return l.write(ctx, func(tx *txn) {
		tx.exec(`UPDATE turns SET brief = $2, patch = $3 WHERE id = $1`, l.ID, string(brief), patch)
		l.saveTurn(tx, t)
	})
}

// Brief returns what SaveBrief stored, or nothing.
func (s TurnReader) Brief(ctx context.Context, turnID string) (json.RawMessage, error) {
	return one[[]byte](ctx, s.db, `SELECT brief FROM turns WHERE id = $1`, turnID)
}

// Patch returns the change that SaveBrief stored, or nothing.
func (s TurnReader) Patch(ctx context.Context, turnID string) ([]byte, error) {
	return one[[]byte](ctx, s.db, `SELECT patch FROM turns WHERE id = $1`, turnID)
}
