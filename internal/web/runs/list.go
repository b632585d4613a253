package runs

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/store"
)

// The sizes of a page of runs.
const (
	defaultPage = 30
	maxPage     = 100
)

// Page is a stretch of a list of runs, newest first.
type Page struct {
	Runs []Run `json:"runs"`
	// Next is the "before" of the following page, if there is one.
	Next string `json:"next,omitempty"`
}

// List returns the page that a query's "repository", "state", "before" and "limit" ask for.
func (s *Service) List(ctx context.Context, v store.Viewer, query url.Values) (Page, error) {
	page := Page{Runs: []Run{}}
	filter := store.Filter{State: query.Get("state"), Before: query.Get("before")}
	limit, err := Number("limit", query.Get("limit"), defaultPage, 1, maxPage)
	switch {
	case err != nil:
		return page, err
	case filter.State != "" && !slices.Contains(States, filter.State):
		return page, Invalid("state", "must be one of: %s.", strings.Join(States, ", "))
	case !isText(filter.Before):
		return page, Invalid("before", "must be the id of a run.")
	}
	if name := query.Get("repository"); name != "" {
		repos, err := s.db.ReposWithRuns(ctx, v)
		i := slices.IndexFunc(repos, func(r store.Repo) bool { return strings.EqualFold(r.FullName(), name) })
		if i < 0 {
			return page, err
		}
		filter.RepoID = repos[i].ID
	}
	summaries, err := s.db.Summaries(ctx, v, filter, int(limit)+1)
	if err != nil {
		return page, err
	}
	if len(summaries) > int(limit) {
		summaries, page.Next = summaries[:limit], summaries[limit-1].ID
	}
	page.Runs, err = s.entries(ctx, summaries)
	s.redact(&page)
	return page, err
}

func (s *Service) entries(ctx context.Context, summaries []store.Summary) (runs []Run, err error) {
	runs = make([]Run, len(summaries))
	for i, summary := range summaries {
		if runs[i], err = s.describe(ctx, summary); err != nil {
			return nil, err
		}
		runs[i].Turns = nil
	}
	return runs, nil
}

// Number reads a parameter that is a whole number within bounds, or empty for the fallback.
func Number(field, text string, fallback, least, most int64) (int64, error) {
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < least || n > most {
		return 0, Invalid(field, "must be a whole number from %d to %d.", least, most)
	}
	return n, nil
}

// RefreshPulls asks GitHub how the pull requests on a page of List stand, in case a webhook was missed.
func (s *Service) RefreshPulls(ctx context.Context, v store.Viewer, query url.Values) error {
	page, err := s.List(ctx, v, query)
	if err != nil {
		return err
	}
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
	return s.db.NotePull(ctx, run.Repo.ID, run.Pull, store.PullStatus{State: pull.State, Draft: pull.Draft, Merged: pull.Merged, UpdatedAt: pull.UpdatedAt})
}
