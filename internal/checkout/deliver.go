package checkout

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/brief"
	"github.com/agentfix/agentfix/internal/deliver"
	"github.com/agentfix/agentfix/internal/engine"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/repository"
)

// workAndDeliver takes the turn, and takes it again whenever the base branch is rewritten under its change.
func (r *run) workAndDeliver(ctx context.Context) task.Result {
	var withheld string
	for {
		result, _ := r.engine.Run(ctx, r.job) // prepare has made a valid job
		withheld = cmp.Or(result.WithheldPatch, withheld)
		result.WithheldPatch = withheld
		if err := r.patches.save(context.WithoutCancel(ctx), r.job.Head, &result); err != nil {
			// Delivering the change is then the only way to keep it.
			result.Notes = append(result.Notes, "The patch could not be saved: "+engine.Clause(err.Error())+".")
		}
		if result.Tree == "" || !result.Outcome.Publishes() {
			return result
		}
		r.job.Observer.Emit(task.Event{Kind: task.EventPhase, Text: task.PhasePublish})
		base, send := r.job.Base, r.apply
		if r.pull != nil {
			send = r.openPull
		}
		switch err := send(ctx, &result); {
		case err != nil:
			engine.EndOnError(ctx, &result, err)
		case r.job.Base != base:
			continue
		case result.Outcome.Publishes() && os.Remove(result.PatchFile) == nil:
			result.PatchFile = "" // the change has arrived
		}
		return result
	}
}

// apply merges the change with the checkout as it is now, or leaves the checkout alone.
func (r *run) apply(ctx context.Context, result *task.Result) error {
	const remedy = "Your files are untouched. Merge the saved patch by hand, or run agentfix again."
	copied, err := r.source.copy(ctx)
	if err != nil {
		return err
	}
	now := copied.commit
	merged, conflicts, err := r.source.mirror.Replay(ctx, r.job.Head, result.Tree, now)
	if err != nil {
		return err
	}
	if len(conflicts) > 0 {
		return &task.Problem{Reason: "The change conflicts with edits made meanwhile to " + engine.ShortList(conflicts) + ".", Remedy: remedy}
	}
	patch, err := r.source.mirror.Patch(ctx, now, merged)
	if err != nil || len(patch) == 0 {
		return err
	}
	// Stopping half-way would leave some files changed and others not.
	if err := r.source.checkout.Apply(context.WithoutCancel(ctx), patch); err != nil {
		return &task.Problem{Reason: "The change does not fit the checkout.", Remedy: remedy, Log: err.Error()}
	}
	if merged != result.Tree {
		result.Notes = append(result.Notes, "The checkout was edited meanwhile. Those edits are kept, but the tests ran without them.")
	}
	return nil
}

// openPull opens the pull request, unless the change is held for a person to read, or the job has to be moved to a rewritten base.
func (r *run) openPull(ctx context.Context, result *task.Result) error {
	job, repo := &r.job, r.pull.repo
	direct := deliver.Direct{
		Repo:  repo,
		Brief: brief.Brief{Task: job.Task, BaseBranch: job.BaseBranch, Base: job.Base, Head: job.Head},
		Work: publish.Work{
			ID: r.id, RunID: r.id, Result: *result, Policy: job.Policy.PullRequest, BaseBranch: job.BaseBranch, Draft: r.pull.draft,
		},
		Rewritten: func(ctx context.Context, tip string) error {
			return r.pull.history.followRewrite(ctx, tip, job, *result)
		},
		ExplainHold: func(paths []string) task.Problem {
			return task.Problem{
				Reason: "The issue's author has no write access, and the change touches files that CI runs: " + engine.ShortList(paths) + ".",
				Remedy: "Read the saved patch. If it is safe, apply it and push it yourself.",
			}
		},
	}
	if issue := job.Task.Issue; issue != nil {
		writer, err := repo.Reader.CanWrite(ctx, r.pull.author)
		if err != nil {
			return unreadable("The access of the issue's author", err)
		}
		direct.Brief.Outsider, direct.Work.Issue = !writer, issue.Number
		if !r.pull.issue.is(repoName{repo.GitHub.Owner, repo.GitHub.Name}) {
			direct.Work.IssueURL = issue.URL
		}
	}
	err := direct.Run(ctx, result)
	if errors.As(err, &repository.FetchError{}) {
		return unreadable("The branch "+job.BaseBranch, err)
	}
	return err
}
