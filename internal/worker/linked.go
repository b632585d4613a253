package worker

import (
	"context"
	"fmt"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/discussion"
	"github.com/agentfix/agentfix/internal/github"
)

// readLinkedIssue gives a linked run the issue from the repository where it was asked for, if there is one.
func (t *turn) readLinkedIssue(ctx context.Context, b *brief, here github.Repository, ever wish) error {
	if len(ever.asks) == 0 || ever.asks[0].Source == nil {
		return nil
	}
	source := ever.asks[0].Source
	client := t.App.Repo(source.Repo.InstallationID, source.Repo.ID, source.Repo.Owner, source.Repo.Name)
	there, err := client.Get(ctx)
	var issue github.Issue
	if err == nil {
		issue, err = client.Issue(ctx, source.Number)
	}
	switch {
	case t.run.Pull != 0 && refusedForGood(err):
		b.Outsider = true // the pull request lives on without it
		return nil
	case err != nil:
		return fmt.Errorf("reading the linked issue: %w", err)
	case there.Private && !here.Private:
		// Either may have changed since the request was checked.
		return &task.Problem{
			Reason: "This repository is public, and the issue behind this run is not.",
			Remedy: "Start a new run from a prompt that may be published.",
		}
	}
	trusted, err := t.reader.CanWrite(ctx, issue.User)
	if err != nil {
		return err
	}
	b.Outsider, issue.Title, issue.Body = !trusted, source.Title, source.Body
	b.Task.Issue, err = discussion.NewReader(client, t.Self).Issue(ctx, issue, discussion.Approval{At: source.At})
	return err
}
