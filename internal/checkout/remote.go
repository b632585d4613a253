package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/discussion"
	"github.com/agentfix/agentfix/internal/engine"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/repository"
)

// pullTarget is where a run's pull request goes.
type pullTarget struct {
	repo    *repository.Client
	history history
	draft   bool
	// issue and its author are zero for work that starts from a prompt.
	issue  issueAddress
	author github.User
}

// unreadable explains why GitHub did not show something.
func unreadable(what string, err error) error {
	problem := &task.Problem{Reason: fmt.Sprintf("%s could not be read: %s.", what, engine.Clause(err.Error()))}
	switch {
	case github.IsTransient(err):
		problem.Remedy = "Check the network and GITHUB_API_URL, or try again later."
	case github.Status(err) == http.StatusUnauthorized:
		problem.Remedy = "Set GITHUB_TOKEN to a valid token."
	default:
		problem.Remedy = "Check that it exists, and that GITHUB_TOKEN has access to the repository."
	}
	return problem
}

func readIssue(ctx context.Context, settings config.GitHub, at issueAddress, notes *notes) (read *task.Issue, author github.User, err error) {
	client, name := at.client(settings), fmt.Sprintf("%s#%d", at.repoName, at.number)
	issue, err := client.Issue(ctx, at.number)
	if err == nil && issue.IsPull() {
		return nil, author, &task.Problem{Reason: name + " is a pull request.", Remedy: "Give the URL of an issue."}
	}
	if err == nil {
		read, err = discussion.NewReader(client, "").Issue(ctx, issue, discussion.Approval{})
	}
	if err != nil {
		return nil, author, unreadable("The issue "+name, err)
	}
	if issue.State == "closed" {
		notes.add("The issue %s is closed.", name)
	}
	return read, issue.User, nil
}

// findBase settles where the pull request goes, and what it will hold beside the model's change.
func (p *pullTarget) findBase(ctx context.Context, settings config.Settings, options Options, job *engine.Job) error {
	repo, sure, err := pickRepository(p.history.checkout.Origin, p.issue.repoName, settings.GitHub.ServerURL)
	if err != nil {
		return err
	}
	api := repo.client(settings.GitHub)
	p.repo = &repository.Client{
		Publisher: &publish.Publisher{GitHub: api, Mirror: p.history.mirror, Redactor: publish.NewRedactor(settings.Secrets(), settings.DataDir)},
		Reader:    discussion.NewReader(api, ""),
	}
	live, err := api.Get(ctx)
	if err != nil {
		return unreadable("The repository "+repo.String(), err)
	}
	if problem := repository.Unusable(live); problem != nil {
		problem.Remedy += " Or use --no-pr to change the checkout instead."
		return problem
	}
	if live.ReadOnly() {
		return &task.Problem{
			Reason: fmt.Sprintf("The owner of GITHUB_TOKEN may not push to %s.", repo),
			Remedy: "Use a token with write access, or --no-pr to change the checkout instead.",
		}
	}
	job.Task.Repository, job.BaseBranch = repo.String(), cmp.Or(options.Base, live.DefaultBranch)
	useRemote(ctx, settings, api, job)
	defaultTip, baseTip, err := p.repo.FetchBase(ctx, live.DefaultBranch, job.BaseBranch)
	if errors.As(err, &repository.FetchError{}) {
		return unreadable("The repository "+repo.String(), err)
	}
	if err != nil {
		return err
	}
	return p.history.chooseBase(ctx, job, options, baseTip, defaultTip, sure)
}
