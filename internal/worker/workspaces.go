package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// tagDir has a file for each workspace that this machine keeps, which holds its Progress.Workspace.
const tagDir = "turns"

func (t *turn) workspaceID() string { return fmt.Sprintf("%s.%d", t.ID, t.Progress.Round) }

func (w *Worker) tagFile(id string) string { return filepath.Join(w.Settings.DataDir, tagDir, id) }

// claimWorkspace drops the files that this machine kept for the turn if another has worked on it since.
func (t *turn) claimWorkspace(ctx context.Context) error {
	id := t.workspaceID()
	if tag, err := os.ReadFile(t.tagFile(id)); err == nil && string(tag) == t.Progress.Workspace {
		return nil
	} else if err == nil {
		if err := t.discardWorkspace(id); err != nil {
			return err
		}
	}
	t.Progress.Workspace = rand.Text()
	if err := os.MkdirAll(t.tagFile(""), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(t.tagFile(id), []byte(t.Progress.Workspace), 0o600); err != nil {
		return err
	}
	return t.save(ctx)
}

func (w *Worker) discardWorkspace(id string) error {
	if err := w.Agent.Discard(id); err != nil {
		return err
	}
	return os.RemoveAll(w.tagFile(id))
}

// discardOrphans frees the workspaces of turns that ended elsewhere, or without being resumed.
func (w *Worker) discardOrphans(ctx context.Context) error {
	tags, _ := os.ReadDir(w.tagFile("")) // there is none before the first turn
	var errs []error
	for _, tag := range tags {
		turnID, _, _ := strings.Cut(tag.Name(), ".")
		active, err := w.Store.IsActiveTurn(ctx, turnID)
		if err == nil && !active {
			err = w.discardWorkspace(tag.Name())
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
