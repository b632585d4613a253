package work

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/agentfix/agentfix/internal/engine"
)

// Workspaces are the model's files that this machine keeps for turns under way.
// Each has a tag file, which holds the turn's run.Work.Workspace as of when this machine last worked on it.
type Workspaces struct {
	DataDir string
	Engine  *engine.Engine
}

func (w Workspaces) tagFile(id string) string { return filepath.Join(w.DataDir, "turns", id) }

// claim returns the tag to store with the turn. If another machine has worked on the turn since this one, it drops the files here.
func (w Workspaces) claim(id, storedTag string) (tag string, err error) {
	if ours, err := os.ReadFile(w.tagFile(id)); err == nil && string(ours) == storedTag {
		return storedTag, nil
	} else if err == nil {
		if err := w.discard(id); err != nil {
			return "", err
		}
	}
	if err := os.MkdirAll(w.tagFile(""), 0o700); err != nil {
		return "", err
	}
	tag = rand.Text()
	return tag, os.WriteFile(w.tagFile(id), []byte(tag), 0o600)
}

func (w Workspaces) discard(id string) error {
	if err := w.Engine.Discard(id); err != nil {
		return err
	}
	return os.RemoveAll(w.tagFile(id))
}

// DiscardOrphans frees the workspaces of turns that ended elsewhere, or without being resumed.
func (w Workspaces) DiscardOrphans(ctx context.Context, isActive func(ctx context.Context, turnID string) (bool, error)) error {
	tags, _ := os.ReadDir(w.tagFile("")) // there is none before the first turn
	var errs []error
	for _, tag := range tags {
		turnID, _, _ := strings.Cut(tag.Name(), ".")
		active, err := isActive(ctx, turnID)
		if err == nil && !active {
			err = w.discard(tag.Name())
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
