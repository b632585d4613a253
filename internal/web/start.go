package web

import (
	"crypto/rand"
	"net/url"
	"strconv"
	"strings"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/internal/run"
	"github.com/agentfix/agentfix/internal/store"
	"github.com/agentfix/agentfix/internal/web/runs"
)

type startPage struct {
	frame
	// Form is what was typed, so that a refusal loses none of it.
	Form         url.Values
	Repositories []string
	// Key makes a form that is sent twice start one run.
	Key string
}

func (p pages) showStart(v *visit) error { return p.renderStart(v, v.r.URL.Query(), nil) }

func (p pages) renderStart(v *visit, form url.Values, refusal *runs.Refusal) error {
	page := startPage{frame: v.frame("runs", "New run"), Form: form, Key: rand.Text()}
	page.Refusal = refusal
	repos, err := p.writable(v)
	if err != nil {
		return err
	}
	page.Repositories = namesOf(repos)
	return v.render("start", page)
}

// writable suggests repositories. The operator may name others too.
func (p pages) writable(v *visit) ([]run.Repo, error) {
	if v.viewer.Operator {
		return p.listings.ReposWithRuns(v.ctx(), v.viewer)
	}
	grants, err := p.accounts.Grants(v.ctx(), v.viewer.ID)
	return lo.FilterMap(grants, func(g store.Grant, _ int) (run.Repo, bool) { return g.Repo, g.CanWrite }), err
}

func (p pages) submitStart(v *visit) error {
	order := runs.Order{
		Repository: v.field("repository"), Repositories: strings.Fields(strings.ReplaceAll(v.field("repositories"), ",", " ")),
		Issue: number(strings.TrimPrefix(v.field("issue"), "#")), Prompt: v.field("prompt"), MaxIterations: number(v.field("max_iterations")),
		Base: v.field("base"), Draft: v.field("draft") != "", Workflow: v.field("workflow"),
	}
	for line := range strings.Lines(v.field("rubric")) {
		if criterion := strings.TrimSpace(strings.TrimPrefix(line, "- ")); criterion != "" {
			order.Rubric = append(order.Rubric, criterion)
		}
	}
	ids, err := p.runs.Start(v.ctx(), v.viewer, v.formKey(), order)
	if err != nil {
		refusal := *v.explain(err)
		refusal.Message = strings.Replace(refusal.Message, "max_iterations ", "Attempts ", 1) // as the form labels it
		return p.renderStart(v, v.r.PostForm, &refusal)
	}
	return v.redirect("/runs/" + ids[0])
}

// number is nil for an empty field, and zero, which no field accepts, for anything but a number.
func number(text string) *int {
	if text == "" {
		return nil
	}
	n, _ := strconv.Atoi(text)
	return &n
}
