package runs

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/store"
)

// RefreshPulls asks GitHub how the pull requests on a page stand, in case a webhook was missed.
func (s *Service) RefreshPulls(ctx context.Context, page Page) error {
	var group errgroup.Group
	group.SetLimit(4)
	for _, run := range page.Runs {
		if run.PullRequest != nil && run.PullRequest.State != store.PullMerged {
			group.Go(func() error { return s.refreshPull(ctx, run.ID) })
		}
	}
	return group.Wait()
}

func (s *Service) refreshPull(ctx context.Context, runID string) error {
	run, err := s.db.Run(ctx, runID)
	if err != nil {
		return err
	}
	pull, err := s.client(run.Repo).Pull(ctx, run.Pull)
	if github.IsNotFound(err) || errors.Is(err, github.ErrNoAccess) {
		return nil // what was known last is all there is
	}
	if err != nil {
		return err
	}
	return s.intake.NotePull(ctx, run.Repo.ID, run.Pull, store.StatusOf(pull))
}
