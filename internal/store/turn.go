package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"strings"
	"time"

	"github.com/agentfix/agentfix/agent/task"
)

// Turn is one stretch of work in a run.
type Turn struct {
	ID    string
	RunID string
	// Seq places the start of the turn among the run's requests. Those below it were passed on by the turn before.
	Seq     int64
	Created time.Time
	// Started is set once a worker has taken it from the queue.
	Started  bool
	Progress Progress
	// Result is nil until the work has ended, and stays so for a turn that found nothing to do.
	Result *task.Result
}

// Progress is how far a turn has come. It is stored before each step that cannot be taken back.
type Progress struct {
	// Page is the issue or pull request that holds the status comment, once there is one.
	Page int `json:"page,omitempty"`
	// Round counts the times that the work started afresh. Each has its own journal.
	Round int `json:"round,omitempty"`
	// Spent is the usage of the rounds before this one.
	Spent task.Usage `json:"spent,omitzero"`
	// Workspace tells the newest copy of the model's files from those left on other machines.
	Workspace string `json:"workspace,omitempty"`
	// Consumed lists the Seq of each request that the turn has dealt with.
	Consumed []int64 `json:"consumed,omitempty"`
	// Asked is what people wanted of the turn, for later turns to remember.
	Asked string `json:"asked,omitempty"`
	// Automatic is set when no person asked for the turn.
	Automatic bool `json:"automatic,omitempty"`
	PlanOnly  bool `json:"plan_only,omitempty"`
	// Waiting is the reason for the wait that the status comment gives now, if it gives one.
	Waiting string `json:"waiting,omitempty"`
	// Ended is when the result was reached.
	Ended time.Time `json:"ended,omitzero"`
	// Dated is the time of the commit, which makes it the same commit whenever it is made again.
	Dated time.Time `json:"dated,omitzero"`
	// Commit holds the result's tree. It is stored before it is pushed.
	Commit string `json:"commit,omitempty"`
	Pushed bool   `json:"pushed,omitempty"`
	// Signed is set when Commit is GitHub's signed copy, which the mirror may lack.
	Signed bool `json:"signed,omitempty"`
	// Opened is set when the turn opened the pull request.
	Opened bool `json:"opened,omitempty"`
	// Settled is set once nothing can change the outcome, and only telling people is left.
	Settled bool `json:"settled,omitempty"`
	// Held is finished work that was not published. A bare command publishes it.
	Held *task.Result `json:"held,omitempty"`
	// Shown is the part of held work that a person has to see before it is pushed.
	Shown string `json:"shown,omitempty"`
	// OwnPatch is set when the turn's patch holds nothing but the model's edits, so that it can be used without the brief.
	OwnPatch bool `json:"own_patch,omitempty"`
	// PassedOver is set when the turn left an earlier turn's unpublished edits to a later one.
	PassedOver bool `json:"passed_over,omitempty"`
	// Report is what the turn wrote into the body of the pull request.
	Report string `json:"report,omitempty"`
	// Drafted is set while the pull request is a draft only because of the outcome.
	Drafted bool `json:"drafted,omitempty"`
	// Lasting is set when the status comment holds something that no later one repeats.
	Lasting bool `json:"lasting,omitempty"`
	// Continued is set when the next turn is to take up the feedback that did not fit.
	Continued bool `json:"continued,omitempty"`
	// Faults counts the passing faults that have put the present step back in the queue.
	Faults int `json:"faults,omitempty"`
}

// Published reports whether the turn's work is on the pull request.
func (p Progress) Published() bool { return p.Pushed && p.Held == nil }

// AskedWith is Asked, and after it those of the requests' instructions that it lacks.
func (p Progress) AskedWith(requests []Request) string {
	asked := p.Asked
	for _, r := range requests {
		if text := r.Instructions(); r.Intent == Ask && !strings.Contains("\n"+asked+"\n", "\n"+text+"\n") {
			asked = strings.TrimSpace(asked + "\n\n" + text)
		}
	}
	return asked
}

const selectTurns = `SELECT id, run_id, seq, created_at, place = '', progress, result FROM turns `

func scanTurn(rows *sql.Rows) (t Turn, err error) {
	var created int64
	var progress, result []byte
	if err := rows.Scan(&t.ID, &t.RunID, &t.Seq, &created, &t.Started, &progress, &result); err != nil {
		return t, err
	}
	t.Created = moment(created)
	if err = json.Unmarshal(progress, &t.Progress); err == nil {
		err = json.Unmarshal(result, &t.Result)
	}
	return t, err
}

// Turn returns one turn.
func (s *Store) Turn(ctx context.Context, id string) (Turn, error) {
	return first(all(ctx, s.reads, scanTurn, selectTurns+`WHERE id = $1`, id))
}

// FinishedTurns returns a run's turns that reached a result, oldest first.
func (s *Store) FinishedTurns(ctx context.Context, runID string) ([]Turn, error) {
	return all(ctx, s.reads, scanTurn,
		selectTurns+`WHERE run_id = $1 AND finished_at <> 0 AND result <> 'null' ORDER BY seq`, runID)
}

// HasActiveTurn reports whether the run has a turn that is queued or under way.
func (s *Store) HasActiveTurn(ctx context.Context, runID string) (bool, error) {
	return one[bool](ctx, s.reads, `SELECT EXISTS (SELECT 1 FROM turns WHERE run_id = $1 AND finished_at = 0)`, runID)
}

// IsActiveTurn reports whether this turn is queued or under way.
func (s *Store) IsActiveTurn(ctx context.Context, id string) (bool, error) {
	return one[bool](ctx, s.reads, `SELECT EXISTS (SELECT 1 FROM turns WHERE id = $1 AND finished_at = 0)`, id)
}

// UnannouncedTurns returns up to n for each installation of the turns that have waited for
// a worker since before a time, and do not say so.
func (s *Store) UnannouncedTurns(ctx context.Context, before time.Time, n int) ([]string, error) {
	return all(ctx, s.reads, column[string], `SELECT id FROM (
		SELECT id, ROW_NUMBER() OVER (PARTITION BY installation_id ORDER BY id) AS nth FROM turns
		WHERE finished_at = 0 AND place <> '' AND due_at = 0 AND created_at < $1 AND progress NOT LIKE '%"waiting":%'
	) waiting WHERE nth <= $2`, millis(before), n)
}

// HasTurnsAhead reports whether at least n older turns are due or under way.
func (s *Store) HasTurnsAhead(ctx context.Context, turnID string, n int) (bool, error) {
	ahead, err := one[int](ctx, s.reads,
		`SELECT count(*) FROM (SELECT 1 FROM turns WHERE finished_at = 0 AND id < $1 AND due_at <= $2 LIMIT $3) ahead`,
		turnID, now(), n)
	return ahead >= n, err
}

// SaveTurn stores the leased turn's progress and result.
func (l *Lease) SaveTurn(ctx context.Context, t Turn) error {
	return l.write(ctx, func(tx *sql.Tx) error { return l.saveTurn(ctx, tx, t) })
}

func (l *Lease) saveTurn(ctx context.Context, tx *sql.Tx, t Turn) error {
	progress, err := json.Marshal(t.Progress)
	if err != nil {
		return err
	}
	result, err := json.Marshal(t.Result)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `UPDATE turns SET progress = $2, result = $3 WHERE id = $1`, l.ID, string(progress), string(result))
	return err
}

// SaveBrief stores the turn together with what it has been asked, which is opaque here,
// and its change so far, from which any machine can rebuild the tree.
func (l *Lease) SaveBrief(ctx context.Context, t Turn, brief json.RawMessage, patch []byte) error {
	return l.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `UPDATE turns SET brief = $2, patch = $3 WHERE id = $1`, l.ID, string(brief), patch)
		if err != nil {
			return err
		}
		return l.saveTurn(ctx, tx, t)
	})
}

// Brief returns what SaveBrief stored, or nothing.
func (s *Store) Brief(ctx context.Context, turnID string) (json.RawMessage, error) {
	return one[[]byte](ctx, s.reads, `SELECT brief FROM turns WHERE id = $1`, turnID)
}

// Patch returns the change that SaveBrief stored, or nothing.
func (s *Store) Patch(ctx context.Context, turnID string) ([]byte, error) {
	return one[[]byte](ctx, s.reads, `SELECT patch FROM turns WHERE id = $1`, turnID)
}
