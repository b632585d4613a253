package worker

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/rs/zerolog"
)

const (
	sweepEvery = 10 * time.Minute
	patchDir   = "patches"
)

// patchFile is relative to the data directory.
func patchFile(turnID string) string { return patchDir + "/" + turnID + ".patch" }

// sweep frees what is left over or past its time, at start and then on a timer.
func (w *Worker) sweep(ctx context.Context) {
	for {
		before := time.Now().Add(-w.Settings.Server.Retention)
		_, err := w.purge(ctx)
		err = errors.Join(
			err, w.discardOrphans(ctx), w.Agent.Sweep(ctx),
			w.Store.Prune(ctx, before), removeOlder(filepath.Join(w.Settings.DataDir, patchDir), before),
		)
		if err != nil && ctx.Err() == nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("cleaning up")
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(sweepEvery):
		}
	}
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
