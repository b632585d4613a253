package handlers

import (
	"context"
	"strings"

	"github.com/agentfix/agentfix/internal/run"
)

type pushEvent struct {
	envelope
	Ref     string `json:"ref"`
	Deleted bool   `json:"deleted"`
}

// push wakes the reviewed pull requests whose base has moved, since they may now conflict.
func (in intake) push(ctx context.Context, d delivery, event pushEvent) error {
	branch, isBranch := strings.CutPrefix(event.Ref, "refs/heads/")
	if !isBranch || event.Deleted {
		return nothingToDo("no branch has moved")
	}
	r := event.request(run.BaseMoved, d)
	r.Branch = branch
	runs, err := in.db.ReviewedRunsOn(ctx, r.Repo.ID, branch)
	return in.addIfRunsFound(ctx, r, runs, err)
}
