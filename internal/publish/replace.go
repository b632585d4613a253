package publish

import (
	"context"
	"fmt"

	"github.com/agentfix/agentfix/internal/github"
)

// Replaced is a pull request that builds on commits which its base has dropped.
// The one that takes its place gets its title and description.
type Replaced struct {
	Number int    `json:"number"`
	Head   string `json:"head"`
	Title  string `json:"title"`
	Body   string `json:"body"`
	// Report is the part of Body that agentfix wrote last.
	Report string `json:"report"`
}

// CloseReplaced closes the pull request that the work replaces, and says where it goes on.
func (p *Publisher) CloseReplaced(ctx context.Context, w Work, successor int) error {
	old := w.Replaces.Number
	if err := p.Notify(ctx, fmt.Sprintf("%s/replaced/%d", w.RunID, old), old, 0, notice("replaced", successor)); err != nil {
		return err
	}
	return p.ensure(ctx, w.ID+"/close", func() error { return p.GitHub.EditPull(ctx, old, github.PullEdit{State: "closed"}) })
}
