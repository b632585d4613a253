package handlers

import (
	"context"
	"fmt"
	"strings"

	"github.com/agentfix/agentfix/internal/run"
)

// listedRepo is a repository as the events of an installation list it.
type listedRepo struct {
	ID       int64  `json:"id"`
	FullName string `json:"full_name"`
}

type installationEvent struct {
	envelope
	All     []listedRepo `json:"repositories"`
	Added   []listedRepo `json:"repositories_added"`
	Removed []listedRepo `json:"repositories_removed"`
}

// installation follows the App as it gains and loses repositories.
func (in intake) installation(ctx context.Context, d delivery, event installationEvent) error {
	var trigger run.Trigger
	var listed []listedRepo
	switch event.Action {
	case "created":
		trigger, listed = run.Installed, event.All
	case "added":
		trigger, listed = run.Installed, event.Added
	case "removed":
		trigger, listed = run.Removed, event.Removed
	case "deleted", "suspend":
		trigger, listed = run.Uninstalled, event.All
	default:
		return nothingToDo("the App has neither gained nor lost a repository")
	}
	r := event.request(trigger, d)
	if r.Repo.InstallationID == 0 {
		return fmt.Errorf("%w: it names no installation", ErrBadPayload)
	}
	if len(listed) == 0 && trigger != run.Uninstalled {
		return nothingToDo("it lists no repository")
	}
	for _, repo := range listed {
		owner, name, _ := strings.Cut(repo.FullName, "/")
		r.Repos = append(r.Repos, run.Repo{ID: repo.ID, Owner: owner, Name: name, InstallationID: r.Repo.InstallationID})
	}
	return in.store(ctx, r)
}

// repository follows a repository to its new name or owner, and drops a deleted one.
func (in intake) repository(ctx context.Context, d delivery, event envelope) error {
	r := event.request(run.Moved, d)
	switch event.Action {
	case "renamed", "transferred":
	case "deleted":
		r.Trigger = run.Removed
	default:
		return nothingToDo("the repository was neither moved nor deleted")
	}
	r.Repos = []run.Repo{r.Repo}
	return in.add(ctx, r)
}
