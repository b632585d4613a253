package handlers

import (
	"context"

	"github.com/agentfix/agentfix/internal/run"
)

// repository follows a repository to its new name or owner, and drops a deleted one.
type repository struct{ intake }

func (repository) Handles() []string { return []string{"repository"} }

func (h repository) Handle(ctx context.Context, _, delivery string, payload []byte) error {
	var event envelope
	if err := decode(payload, &event); err != nil {
		return err
	}
	r := event.request(run.Moved, delivery, payload)
	switch event.Action {
	case "renamed", "transferred":
	case "deleted":
		r.Trigger = run.Removed
	default:
		return nothingToDo("the repository was neither moved nor deleted")
	}
	r.Repos = []run.Repo{r.Repo}
	return h.add(ctx, r)
}
