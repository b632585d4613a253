package web

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/run"
	"github.com/agentfix/agentfix/internal/web/runs"
)

type listPage struct {
	frame
	runs.Page
	Repository, State string
	Repositories      []string
	States            []string
	// Refresh, Newest and Older are addresses that keep the filters. The last two may be empty.
	Refresh, Newest, Older string
}

func (p pages) showList(v *visit) error {
	query := v.r.URL.Query()
	page := listPage{
		frame: v.frame("runs", "Runs"), Repository: query.Get("repository"), State: query.Get("state"),
		States: runs.States, Refresh: "/refresh?" + query.Encode(),
	}
	repos, err := p.listings.ReposWithRuns(v.ctx(), v.viewer)
	if err != nil {
		return err
	}
	if page.Page, err = p.runs.List(v.ctx(), v.viewer, query); err != nil {
		return err
	}
	page.Repositories = namesOf(repos)
	if i := slices.IndexFunc(page.Repositories, func(name string) bool { return strings.EqualFold(name, page.Repository) }); i >= 0 {
		page.Repository = page.Repositories[i]
	}
	if query.Has("before") {
		query.Del("before")
		page.Newest = listAt(query)
	}
	if page.Next != "" {
		query.Set("before", page.Next)
		page.Older = listAt(query)
	}
	return v.render("list", page)
}

// namesOf takes repositories in the order of their names, and gives each name once.
func namesOf(repos []run.Repo) []string {
	return lo.UniqMap(repos, func(repo run.Repo, _ int) string { return repo.FullName() })
}

func listAt(query url.Values) string { return strings.TrimSuffix("/?"+query.Encode(), "?") }

// refreshList asks GitHub what the viewer may see, and how the listed pull requests stand.
func (p pages) refreshList(v *visit) error {
	if !v.viewer.Operator {
		if err := p.sessions.accounts.Check(v.ctx(), v.viewer.ID); errors.Is(err, github.ErrSignedOut) {
			return p.sessions.signOut(v)
		} else if err != nil {
			return err
		}
	}
	page, err := p.runs.List(v.ctx(), v.viewer, v.r.URL.Query())
	if err != nil {
		return err
	}
	if err := p.runs.RefreshPulls(v.ctx(), page); err != nil {
		return err
	}
	return v.redirect(listAt(v.r.URL.Query()))
}
