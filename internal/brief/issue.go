package brief

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/discussion"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/repository"
	"github.com/agentfix/agentfix/internal/run"
)

// readIssue reads the run's issue and, for a turn that may open the pull request, the code that it starts from.
func (r *reader) readIssue(ctx context.Context) (next run.Next, err error) {
	hasPull := r.Turn.Run.Pull != 0
	issue, err := r.Repo.GitHub.Issue(ctx, r.Turn.Run.Issue)
	if hasPull && github.IsNotFound(err) {
		r.brief.Outsider = true // the issue was deleted or moved, and its pull request lives on
		return next, nil
	}
	if err != nil {
		return next, fmt.Errorf("reading the issue: %w", err)
	}
	if r.brief.Stacked = issue.IsPull(); hasPull {
		return next, r.readText(ctx, issue)
	}
	if issue.State == "closed" {
		return run.End(task.Cancelled, task.Problem{Reason: "This was closed before the work began."}), nil
	}
	// The text and the code are read side by side, since the model waits for both.
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return r.readText(ctx, issue) })
	group.Go(func() (err error) {
		var base string
		if base, next, err = r.chooseBase(ctx, issue); err != nil || next.Decided() {
			return err
		}
		return r.startAt(ctx, base)
	})
	err = group.Wait()
	return next, err
}

// chooseBase names the branch that work on the issue starts from, unless no work should start.
func (r *reader) chooseBase(ctx context.Context, issue github.Issue) (base string, next run.Next, err error) {
	if issue.IsPull() {
		pull, err := r.Repo.GitHub.Pull(ctx, issue.Number)
		if err == nil && pull.FromFork() {
			err = &task.Problem{Reason: "That pull request comes from a fork.", Remedy: "Push its commits to a branch of this repository."}
		}
		return cmp.Or(r.asks.Base, pull.Head.Ref), next, err
	}
	if !slices.ContainsFunc(r.Turn.Earlier, func(e run.Turn) bool { return e.Result.Outcome != task.Cancelled }) {
		pull, found, err := r.Repo.Reader.FixingPull(ctx, issue)
		if err != nil {
			return "", next, err
		}
		if found {
			return "", run.End(task.NoChange, task.Problem{
				Reason: fmt.Sprintf("There is already an open pull request for this issue, #%d by %s, so nothing was spent.",
					pull.Number, markup.Code(pull.User.Login)),
				Remedy: "Comment `/fix` to have agentfix go ahead all the same.",
			}), nil
		}
	}
	return cmp.Or(r.asks.Base, r.Turn.Run.BaseBranch, r.brief.DefaultBranch), next, nil
}

// readText gives the task the issue as it stood when a maintainer last asked for work on it.
// Only an author with write access is heard after that.
func (r *reader) readText(ctx context.Context, issue github.Issue) error {
	trusted, err := r.Repo.Reader.CanWrite(ctx, issue.User)
	if err != nil {
		return err
	}
	r.brief.Outsider = !trusted
	var approval run.Request
	for _, ask := range r.ever.Requests {
		if ask.Number == issue.Number && ask.Seq <= r.brief.Seen || approval.ID == "" {
			approval = ask
		}
	}
	if approval.Subject != nil && (!trusted || r.Turn.Run.Pull == 0) {
		issue.Title, issue.Body = approval.Subject.Title, approval.Subject.Body
	}
	r.brief.Task.Issue, err = r.Repo.Reader.Issue(ctx, issue, discussion.Approval{At: approval.At, Heard: approval.Received})
	return err
}

// readLinkedIssue gives a linked run the issue from the repository where it was asked for, if there is one.
func (r *reader) readLinkedIssue(ctx context.Context, here github.Repository) error {
	if !r.ever.Any() || r.ever.Requests[0].Source == nil {
		return nil
	}
	source := r.ever.Requests[0].Source
	api := r.connector.API(source.Repo)
	there, err := api.Get(ctx)
	var issue github.Issue
	if err == nil {
		issue, err = api.Issue(ctx, source.Number)
	}
	switch {
	case r.Turn.Run.Pull != 0 && repository.IsRefusal(err):
		r.brief.Outsider = true // the pull request lives on without it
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
	trusted, err := r.Repo.Reader.CanWrite(ctx, issue.User)
	if err != nil {
		return err
	}
	r.brief.Outsider, issue.Title, issue.Body = !trusted, source.Title, source.Body
	r.brief.Task.Issue, err = discussion.NewReader(api, r.Repo.Self).Issue(ctx, issue, discussion.Approval{At: source.At})
	return err
}
