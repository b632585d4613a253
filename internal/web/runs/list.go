package runs

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/run"
	"github.com/agentfix/agentfix/internal/store"
)

// The sizes of a page of runs.
const (
	defaultPage = 30
	maxPage     = 100
)

var errBadBefore = Invalid("before", "must be the id of a run.")

// Page is a stretch of a list of runs, newest first.
type Page struct {
	Runs []Run `json:"runs"`
	// Next is the "before" of the following page, if there is one.
	Next string `json:"next,omitempty"`
}

// List returns the page that a query's "repository", "state", "before" and "limit" ask for.
func (s *Reader) List(ctx context.Context, v store.Viewer, query url.Values) (Page, error) {
	page := Page{Runs: []Run{}}
	filter, name := store.Filter{State: query.Get("state"), Before: query.Get("before")}, query.Get("repository")
	limit, err := Number("limit", query.Get("limit"), defaultPage, 1, maxPage)
	switch {
	case err != nil:
		return page, err
	case filter.State != "" && !slices.Contains(States, filter.State):
		return page, Invalid("state", "must be one of: %s.", strings.Join(States, ", "))
	case !isText(filter.Before):
		return page, errBadBefore
	case filter.Before != "" && v.Operator: // a person may have lost sight of that run since the page before
		if _, err := s.summary(ctx, v, filter.Before); errors.Is(err, errNoRun) {
			return page, errBadBefore
		} else if err != nil {
			return page, err
		}
	}
	if name != "" {
		known, err := s.listings.ReposWithRuns(ctx, v)
		if err != nil {
			return page, err
		}
		// A repository that was deleted and made again has the same name and another id.
		filter.RepoIDs = lo.FilterMap(known, func(repo run.Repo, _ int) (int64, bool) { return repo.ID, strings.EqualFold(repo.FullName(), name) })
		if len(filter.RepoIDs) == 0 {
			return page, checkRepository("repository", name)
		}
	}
	summaries, err := s.listings.Summaries(ctx, v, filter, int(limit)+1)
	if err != nil {
		return page, err
	}
	if len(summaries) > int(limit) {
		summaries, page.Next = summaries[:limit], summaries[limit-1].ID
	}
	page.Runs, err = s.entries(ctx, summaries)
	s.Redactor.redactAll(&page)
	return page, err
}

// entries describes runs without their turns.
func (s *Reader) entries(ctx context.Context, summaries []store.Summary) ([]Run, error) {
	scores, err := s.listings.Scores(ctx, lo.Map(summaries, func(r store.Summary, _ int) string { return r.ID }))
	byRun := lo.GroupBy(scores, func(score store.Score) string { return score.RunID })
	return lo.Map(summaries, func(r store.Summary, _ int) Run { return s.describe(r, byRun[r.ID]) }), err
}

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
