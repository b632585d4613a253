package store

import (
	"context"
	"time"
)

const (
	pruneBatch = 20
	// A request is what stops its redelivery from counting twice, so it outlives any redelivery.
	redeliveryWindow = 8 * 24 * time.Hour
)

// Cleaner deletes what is past its time, and what belongs to repositories that the App has lost.
type Cleaner struct{ db *database }

// Prune deletes the transcripts of the turns that ended before a time: their task, conversation, timeline and screenshots.
// Outcomes, proofs, costs and patches stay.
func (s Cleaner) Prune(ctx context.Context, before time.Time) error {
	for {
		old, err := all(ctx, s.db.reads, column[string],
			`SELECT id FROM turns WHERE brief <> '' AND finished_at > 0 AND finished_at < $1 LIMIT $2`, millis(before), pruneBatch)
		if err != nil {
			return err
		}
		if len(old) == 0 {
			break
		}
		if err := s.pruneTurns(ctx, old, `brief = ''`); err != nil {
			return err
		}
	}
	return s.db.write(ctx, func(tx *txn) {
		past := min(millis(before), millis(time.Now().Add(-redeliveryWindow)))
		tx.exec(`DELETE FROM marks WHERE name LIKE $1 AND at < $2`, unlabeledPrefix+"%", past)
		tx.exec(`DELETE FROM requests WHERE finished_at > 0 AND finished_at < $1
			AND NOT EXISTS (SELECT 1 FROM turn_requests WHERE request_id = requests.id)`, past)
	})
}

// pruneTurns deletes the transcript of each turn, and sets the columns of its row that go with that.
func (s Cleaner) pruneTurns(ctx context.Context, ids []string, set string) error {
	for _, id := range ids {
		err := s.db.write(ctx, func(tx *txn) {
			tx.exec(`DELETE FROM journal WHERE turn_id = $1`, id)
			tx.exec(`DELETE FROM events WHERE run_id = (SELECT run_id FROM turns WHERE id = $1) AND turn_id = $1`, id)
			tx.exec(`DELETE FROM screenshots WHERE turn_id = $1`, id)
			tx.exec(`UPDATE turns SET `+set+` WHERE id = $1`, id)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// removedSince selects the repositories lost since $1, except those that are at work or have been asked for work again.
const removedSince = `SELECT repo_id FROM removals WHERE removed_at >= $1 AND NOT EXISTS (
	SELECT 1 FROM runs JOIN turns ON run_id = runs.id
	WHERE runs.repo_id = removals.repo_id AND (finished_at = 0 OR turns.created_at > removed_at AND (brief <> '' OR patch IS NOT NULL)))`

// Purge deletes the patches and transcripts of the repositories lost since a time.
// It returns those repositories and all their turns, whose files are the caller's to delete.
func (s Cleaner) Purge(ctx context.Context, since time.Time) (repoIDs []int64, turnIDs []string, err error) {
	const theirTurns = `SELECT turns.id FROM turns JOIN runs ON runs.id = run_id WHERE repo_id IN (` + removedSince + `)`
	whole, err := all(ctx, s.db.reads, column[string], theirTurns+` AND (brief <> '' OR patch IS NOT NULL)`, millis(since))
	if err != nil {
		return nil, nil, err
	}
	if err := s.pruneTurns(ctx, whole, `brief = '', patch = NULL`); err != nil {
		return nil, nil, err
	}
	if repoIDs, err = all(ctx, s.db.reads, column[int64], removedSince, millis(since)); err == nil {
		turnIDs, err = all(ctx, s.db.reads, column[string], theirTurns, millis(since))
	}
	return repoIDs, turnIDs, err
}
