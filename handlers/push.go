package handlers

import (
	"context"
	"strings"

	"github.com/agentfix/agentfix/internal/run"
)

// push wakes the reviewed pull requests whose base has moved, since they may now conflict.
type push struct{ intake }

func (push) Handles() []string { return []string{"push"} }

func (h push) Handle(ctx context.Context, _, delivery string, payload []byte) error {
	var event struct {
		envelope
		Ref     string `json:"ref"`
		Deleted bool   `json:"deleted"`
	}
	if err := decode(payload, &event); err != nil {
		return err
	}
	branch, isBranch := strings.CutPrefix(event.Ref, "refs/heads/")
	if !isBranch || event.Deleted {
		return nothingToDo("no branch has moved")
	}
	r := event.request(run.BaseMoved, delivery, payload)
	r.Branch = branch
	runs, err := h.db.ReviewedRunsOn(ctx, r.Repo.ID, branch)
	return h.addIfRunsFound(ctx, r, runs, err)
}
