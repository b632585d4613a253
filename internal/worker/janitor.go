package worker

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/agentfix/agentfix/internal/report"
)

const sweepEvery = 10 * time.Minute

// sweep frees what is left over or past its time.
func (w *Worker) sweep(ctx context.Context) error {
	before := time.Now().Add(-w.Settings.Server.Retention)
	_, err := w.installs.Purge(ctx)
	return errors.Join(
		err, w.workspaces.DiscardOrphans(ctx, w.Store.IsActiveTurn), w.Engine.Sweep(ctx),
		w.Store.Prune(ctx, before), removeOlder(filepath.Join(w.Settings.DataDir, report.PatchDir), before),
	)
}

func removeOlder(dir string, before time.Time) error {
	files, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, file := range files {
		if info, infoErr := file.Info(); infoErr == nil && info.ModTime().Before(before) {
			err = errors.Join(err, os.Remove(filepath.Join(dir, file.Name())))
		}
	}
	return err
}
