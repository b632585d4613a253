package runs

import (
	"context"
	"errors"
	"net/http"

	"github.com/agentfix/agentfix/internal/store"
)

var (
	errNoPatch = refuse(http.StatusNotFound, "", "This run has not changed anything, or its patch was deleted when the App lost the repository.")
	errNoTurn  = Invalid("turn", "must be the id of one of this run's turns.")
)

// Patch returns the change of the latest turn that made one, up to a turn unless that is empty.
// It applies to the commit that the turn began on.
func (s *History) Patch(ctx context.Context, v store.Viewer, id, upToTurnID string) (string, error) {
	patch, err := s.storedPatch(ctx, v, id, upToTurnID, store.WholePatch)
	return s.redactor.RedactPatch(patch), err
}

// storedPatch is the start of Patch, not yet redacted.
func (s *History) storedPatch(ctx context.Context, v store.Viewer, id, upToTurnID string, maxBytes int) (string, error) {
	if _, err := s.summary(ctx, v, id); err != nil {
		return "", err
	}
	if !isText(upToTurnID) {
		return "", errNoTurn
	}
	if upToTurnID != "" {
		if turn, err := s.turns.Turn(ctx, upToTurnID); err != nil && !errors.Is(err, store.ErrNotFound) {
			return "", err
		} else if turn.RunID != id {
			return "", errNoTurn
		}
	}
	patch, err := s.db.LatestPatch(ctx, id, upToTurnID, maxBytes)
	if errors.Is(err, store.ErrNotFound) {
		err = errNoPatch
	}
	return string(patch), err
}
