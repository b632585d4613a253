package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/discussion"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/publish"
)

func (l *local) client(repo repository) *github.Repo {
	return github.NewTokenRepo(l.settings.GitHub, repo.owner, repo.name)
}

// unreadable explains why GitHub did not show something.
func unreadable(what string, err error) error {
	problem := &task.Problem{Reason: fmt.Sprintf("%s could not be read: %s.", what, clause(err.Error()))}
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

func (l *local) readIssue(ctx context.Context) error {
	client, name := l.client(l.issue.repository), fmt.Sprintf("%s#%d", l.issue.repository, l.issue.number)
	issue, err := client.Issue(ctx, l.issue.number)
	if err == nil && issue.IsPull() {
		return &task.Problem{Reason: name + " is a pull request.", Remedy: "Give the URL of an issue."}
	}
	if err == nil {
		l.job.Task.Issue, err = discussion.NewReader(client, "").Issue(ctx, issue, discussion.Approval{})
	}
	if err != nil {
		return unreadable("The issue "+name, err)
	}
	if issue.State == "closed" {
		l.note("The issue %s is closed.", name)
	}
	l.author = issue.User
	return nil
}

// findBase settles where the pull request goes, and what it will hold beside the model's change.
func (l *local) findBase(ctx context.Context) error {
	repo, sure, err := target(l.checkout.Origin, l.issue.repository, l.settings.GitHub.ServerURL)
	if err != nil {
		return err
	}
	l.publisher = &publish.Publisher{
		GitHub: l.client(repo), Mirror: l.mirror, Redactor: publish.NewRedactor(l.settings.Secrets(), l.settings.DataDir),
	}
	live, err := l.publisher.GitHub.Get(ctx)
	if err != nil {
		return unreadable("The repository "+repo.String(), err)
	}
	if live.Archived {
		return &task.Problem{Reason: repo.String() + " is archived.", Remedy: "Use --no-pr to change the checkout instead."}
	}
	if live.ReadOnly() {
		return &task.Problem{
			Reason: fmt.Sprintf("The owner of GITHUB_TOKEN may not push to %s.", repo),
			Remedy: "Use a token with write access, or --no-pr to change the checkout instead.",
		}
	}
	remote, job := l.publisher.Remote(), &l.job
	job.Task.Repository, job.RemoteURL, job.BaseBranch = repo.String(), remote.URL, cmp.Or(l.Base, live.DefaultBranch)

	tips, err := l.mirror.Fetch(ctx, remote, slices.Compact([]string{job.BaseBranch, live.DefaultBranch})...)
	if errors.Is(err, git.ErrNoBranch) {
		return &task.Problem{Reason: fmt.Sprintf("%s has no branch %q.", repo, job.BaseBranch), Remedy: "Push it, or name another with --base."}
	}
	if err != nil {
		return unreadable("The repository "+repo.String(), err)
	}
	return l.settleHistory(ctx, tips[0], tips[len(tips)-1], sure)
}
