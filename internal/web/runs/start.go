package runs

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/internal/command"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/run"
	"github.com/agentfix/agentfix/internal/store"
)

// linkedNotice names no other repository, since a private one's name is private too.
const linkedNotice = "This request spans several repositories, each with a run of its own. Do only this repository's part."

// Start starts a run in each repository of the order, or none, and returns their ids.
// With a key, the same order again returns the same ids.
func (s *Service) Start(ctx context.Context, v store.Viewer, key string, o Order) ([]string, error) {
	if err := o.validate(); err != nil {
		return nil, err
	}
	return s.once(ctx, v, key, o, func() ([]submission, error) { return s.plan(ctx, v, o) })
}

func (s *Service) plan(ctx context.Context, v store.Viewer, o Order) (planned []submission, err error) {
	var targets []target
	for _, w := range o.wanted() {
		t, err := s.resolve(ctx, v, w)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(targets, t) {
			targets = append(targets, t)
		}
	}
	var source *run.Source
	if o.Issue != nil {
		if source, err = s.readIssue(ctx, targets[0].Repo, *o.Issue); err != nil {
			return nil, err
		}
	}
	for i, t := range targets {
		next := submission{request: o.request(v, t.Repo, len(targets) > 1)}
		switch {
		case source == nil:
		case i == 0:
			next.request.Subject = &source.Subject
			if next.run, err = s.runFor(ctx, t.Repo, source.Number); err != nil {
				return nil, err
			}
		case t.private || !targets[0].private:
			next.request.Source, next.title = source, source.Title
		case strings.TrimSpace(o.Prompt) == "":
			return nil, refuse(http.StatusUnprocessableEntity, "repositories",
				"The issue is private and %s is public, so its run will not be shown the issue. Add a prompt that may be published.", t.FullName())
		}
		planned = append(planned, next)
	}
	return planned, nil
}

func (o Order) request(v store.Viewer, repo run.Repo, linked bool) run.Request {
	r := run.Request{
		Intent: run.Ask, Repo: repo, Sender: v.User, Rubric: o.Rubric, MaxIterations: lo.FromPtr(o.MaxIterations),
		Command: &command.Command{
			Name: command.Fix, Instructions: strings.TrimSpace(o.Prompt), Base: o.Base, Draft: o.Draft, Workflow: strings.ToLower(o.Workflow),
		},
	}
	if linked {
		r.Command.Instructions = strings.TrimSpace(r.Command.Instructions + "\n\n" + linkedNotice)
	}
	return r
}

func (s *Service) readIssue(ctx context.Context, repo run.Repo, number int) (*run.Source, error) {
	name := fmt.Sprintf("%s#%d", repo.FullName(), number)
	issue, err := s.client(repo).Issue(ctx, number)
	switch {
	case github.IsNotFound(err):
		return nil, refuse(http.StatusUnprocessableEntity, "issue", "There is no issue %s.", name)
	case err != nil:
		return nil, err
	case issue.State == "closed":
		return nil, refuse(http.StatusUnprocessableEntity, "issue", "The issue %s is closed. Reopen it first.", name)
	}
	return &run.Source{Repo: repo, Number: number, Subject: run.Subject{Title: issue.Title, Body: issue.Body}, At: issue.UpdatedAt}, nil
}

func (s *Service) runFor(ctx context.Context, repo run.Repo, issue int) (run.Run, error) {
	latest, err := s.db.RunAt(ctx, repo.ID, issue)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return latest, err
	}
	return latest.OrNext(ctx, issue, s.client(repo).IsPullOpen)
}
