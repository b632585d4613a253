package agent

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/discussion"
	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/publish"
)

// deliver opens the pull request or changes the checkout. The patch is saved
// first, and removed only once the change has arrived.
func (l *local) deliver(ctx context.Context, result *task.Result) error {
	if err := l.savePatches(context.WithoutCancel(ctx), result); err != nil {
		return fmt.Errorf("saving the patch: %w", err)
	}
	if result.Tree == "" || !result.Outcome.Publishes() {
		return nil
	}
	l.OnEvent.Emit(task.Event{Kind: task.EventPhase, Text: task.PhasePublish})
	send := l.apply
	if l.wantsPull() {
		if held, err := l.holdBack(ctx, result); held || err != nil {
			return err
		}
		send = l.openPull
	}
	if err := send(ctx, result); err != nil {
		return err
	}
	if os.Remove(result.PatchFile) == nil {
		result.PatchFile = ""
	}
	return nil
}

func (l *local) savePatches(ctx context.Context, result *task.Result) error {
	if result.WithheldPatch != "" {
		file, err := l.save(l.id+"-protected.patch", []byte(result.WithheldPatch))
		if err != nil {
			return err
		}
		result.Notes = append(result.Notes, "The change to protected paths is left out, and saved as "+file+".")
	}
	if result.Edits() == "" {
		return nil
	}
	patch, err := l.mirror.Patch(ctx, l.job.Head, result.Edits())
	if err == nil && len(patch) > 0 {
		result.PatchFile, err = l.save(l.id+".patch", patch)
	}
	return err
}

func (l *local) save(name string, patch []byte) (string, error) {
	file := filepath.Join(l.settings.DataDir, "patches", name)
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return "", err
	}
	if err := os.WriteFile(file, patch, 0o600); err != nil {
		return "", err
	}
	return file, nil
}

// apply merges the change with the checkout as it is now, or leaves the checkout alone.
func (l *local) apply(ctx context.Context, result *task.Result) error {
	const remedy = "Your files are untouched. Merge the saved patch by hand, or run agentfix again."
	now, err := l.importCheckout(ctx)
	if err != nil {
		return err
	}
	merged, conflicts, err := l.mirror.Replay(ctx, l.job.Head, result.Tree, now)
	if err != nil {
		return err
	}
	if len(conflicts) > 0 {
		return &task.Problem{Reason: "The change conflicts with edits made meanwhile to " + some(conflicts) + ".", Remedy: remedy}
	}
	patch, err := l.mirror.Patch(ctx, now, merged)
	if err != nil || len(patch) == 0 {
		return err
	}
	// Stopping half-way would leave some files changed and others not.
	if err := l.checkout.Apply(context.WithoutCancel(ctx), patch); err != nil {
		return &task.Problem{Reason: "The change does not fit the checkout.", Remedy: remedy, Log: err.Error()}
	}
	if merged != result.Tree {
		result.Notes = append(result.Notes, "The checkout was edited meanwhile. Those edits are kept, but the tests ran without them.")
	}
	return nil
}

// holdBack keeps an outsider's issue from changing, unseen, what the repository's CI runs with its secrets.
func (l *local) holdBack(ctx context.Context, result *task.Result) (held bool, err error) {
	paths, err := changedPaths(ctx, l.mirror, l.job.Head, result.Tree)
	paths = slices.DeleteFunc(paths, func(path string) bool { return !ecosystem.IsBuildFile(path) })
	if err != nil || l.job.Task.Issue == nil || len(paths) == 0 {
		return false, err
	}
	if writer, err := discussion.NewReader(l.publisher.GitHub, "").CanWrite(ctx, l.author); writer || err != nil {
		return false, err
	}
	result.Outcome = task.Question
	result.Reason = "The issue's author has no write access, and the change touches files that CI runs: " + some(paths) + "."
	result.Remedy = "Read the saved patch. If it is safe, apply it and push it yourself."
	return true, nil
}

func (l *local) openPull(ctx context.Context, result *task.Result) error {
	p := l.publisher
	work := publish.Work{
		ID: l.id, RunID: l.id, Result: *result, Policy: l.job.Policy.PullRequest, BaseBranch: l.job.BaseBranch, Draft: l.Draft,
	}
	work.Subject, _, _ = strings.Cut(l.job.Task.Instructions, "\n")
	if issue := l.job.Task.Issue; issue != nil {
		work.Issue, work.Subject = issue.Number, issue.Title
		if !l.issue.is(repository{p.GitHub.Owner, p.GitHub.Name}) {
			work.IssueURL = issue.URL
		}
	}
	commit, err := p.Commit(ctx, work, git.Identity{}, time.Now(), l.job.Head)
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
