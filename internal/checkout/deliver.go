package checkout

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/discussion"
	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/engine"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/publish"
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
		var rewritten bool
		var err error
		if r.pull != nil {
			if rewritten, err = r.pull.history.followRewrite(ctx, r.pull.publisher.Remote(), &r.job, result); rewritten {
				continue
			}
		}
		if err == nil {
			err = r.deliver(ctx, &result)
		}
		if err != nil {
			engine.EndOnError(ctx, &result, err)
		}
		return result
	}
}

// deliver opens the pull request or changes the checkout. The saved patch is removed only once the change has arrived.
func (r *run) deliver(ctx context.Context, result *task.Result) error {
	r.job.Observer.Emit(task.Event{Kind: task.EventPhase, Text: task.PhasePublish})
	send := r.apply
	if r.pull != nil {
		if held, err := r.holdBack(ctx, result); held || err != nil {
			return err
		}
		send = r.openPull
	}
	if err := send(ctx, result); err != nil {
		return err
	}
	if os.Remove(result.PatchFile) == nil {
		result.PatchFile = ""
	}
	return nil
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

// holdBack keeps an outsider's issue from changing, unseen, what the repository's CI runs with its secrets.
func (r *run) holdBack(ctx context.Context, result *task.Result) (held bool, err error) {
	paths, err := engine.ChangedPaths(ctx, r.source.mirror, r.job.Head, result.Tree)
	paths = slices.DeleteFunc(paths, func(path string) bool { return !ecosystem.IsBuildFile(path) })
	if err != nil || r.job.Task.Issue == nil || len(paths) == 0 {
		return false, err
	}
	if writer, err := discussion.NewReader(r.pull.publisher.GitHub, "").CanWrite(ctx, r.pull.author); writer || err != nil {
		return false, err
	}
	result.Outcome = task.Question
	result.Reason = "The issue's author has no write access, and the change touches files that CI runs: " + engine.ShortList(paths) + "."
	result.Remedy = "Read the saved patch. If it is safe, apply it and push it yourself."
	return true, nil
}

func (r *run) openPull(ctx context.Context, result *task.Result) error {
	p := r.pull.publisher
	work := publish.Work{
		ID: r.id, RunID: r.id, Result: *result, Policy: r.job.Policy.PullRequest, BaseBranch: r.job.BaseBranch, Draft: r.pull.draft,
	}
	work.Subject, _, _ = strings.Cut(r.job.Task.Instructions, "\n")
	if issue := r.job.Task.Issue; issue != nil {
		work.Issue, work.Subject = issue.Number, issue.Title
		if !r.pull.issue.is(repository{p.GitHub.Owner, p.GitHub.Name}) {
			work.IssueURL = issue.URL
		}
	}
	commit, err := p.Commit(ctx, work, git.Identity{}, time.Now(), r.job.Head)
	if err != nil {
		return err
	}
	branch, err := p.FreeBranch(ctx, work, commit)
	if err != nil {
		return err
	}
	if err := p.Push(ctx, work, commit, branch); err != nil {
		return err
	}
	result.Branch = branch
	pull, err := p.Open(ctx, work, commit, branch)
	if err != nil {
		return err
	}
	result.PRURL = pull.URL
	for _, lapse := range p.Announce(ctx, work, commit, pull) {
		result.Notes = append(result.Notes, lapse.String())
	}
	return nil
}
