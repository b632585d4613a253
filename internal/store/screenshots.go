package store

import (
	"context"
	"database/sql"

	"github.com/agentfix/agentfix/agent/task"
)

// SaveScreenshots replaces those of the leased turn.
func (l *Lease) SaveScreenshots(ctx context.Context, shots []task.Screenshot) error {
	return l.write(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `DELETE FROM screenshots WHERE turn_id = $1`, l.ID); err != nil {
			return err
		}
		for i, shot := range shots {
			_, err := tx.ExecContext(ctx, `INSERT INTO screenshots (turn_id, seq, name, media_type, data) VALUES ($1, $2, $3, $4, $5)`,
				l.ID, i, shot.Name, shot.MediaType, shot.Data)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// ScreenshotNames lists a turn's screenshots in order, if it belongs to the run.
func (s *Store) ScreenshotNames(ctx context.Context, runID, turnID string) ([]string, error) {
	return all(ctx, s.reads, column[string], `SELECT name FROM screenshots JOIN turns ON turns.id = turn_id
		WHERE run_id = $1 AND turn_id = $2 ORDER BY screenshots.seq`, runID, turnID)
}

// Screenshot returns the one at an index of ScreenshotNames.
func (s *Store) Screenshot(ctx context.Context, turnID string, index int) (task.Image, error) {
	scan := func(rows *sql.Rows) (image task.Image, err error) {
		err = rows.Scan(&image.MediaType, &image.Data)
		return image, err
	}
	return first(all(ctx, s.reads, scan, `SELECT media_type, data FROM screenshots WHERE turn_id = $1 AND seq = $2`, turnID, index))
}
