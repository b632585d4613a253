package deliver

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/brief"
	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/run"
)

// Commit is run.StageCommit.
type Commit struct {
	Change
	// ExplainHold asks a person to read the change to these build files.
	ExplainHold func(paths []string) task.Problem
}

// Run makes the commit, unless there is nothing to publish or the change must not be pushed.
func (s Commit) Run(ctx context.Context) (next run.Next, err error) {
	t, b := s.Turn, s.Turn.Brief
	if !t.HasChange() {
		if t.Delivery.Held = t.Earlier.StillHeld(*t.Result); t.Delivery.Held != nil {
			t.Delivery.BuildDiff = t.Earlier.Last().Delivery.BuildDiff
		}
		return run.To(run.StageReport), nil
	}
	if err := s.Restore(ctx, t.Result.Tree); err != nil || t.Delivery.Signed {
		return run.To(run.StagePush), err
	}
	headTree, err := s.Repo.Mirror.Tree(ctx, b.Head)
	switch unchanged := headTree == t.Result.Tree; {
	case err != nil:
		return next, err
	case unchanged && t.NeedsPull():
		return run.End(task.NoChange, task.Problem{Reason: "The edits were all undone, so there is nothing to publish."}), nil
	case unchanged && !b.Merging:
		t.Delivery.Commit, t.Delivery.Pushed = b.Head, true // the head was only proven or graded again
		return run.To(run.StageReport), nil
	}
	cutShort := t.Result.Outcome == task.MaxIterationsReached || t.Result.Outcome == task.LimitReached
	if what, worse := t.Earlier.Regression(*t.Result); worse && cutShort && t.Run.Pull != 0 {
		t.Result.Reason += fmt.Sprintf("\n\nThe change was not pushed, since it fails %q, which the pull request passes now.", what)
		return run.To(run.StageReport), nil
	}
	if next, err := s.holdForApproval(ctx); err != nil || next.Decided() {
		return next, err
	}

	parents := []string{b.Head}
	if b.Merging {
		parents = append(parents, b.Base)
	}
	author, err := s.Repo.Author(ctx)
	if err != nil {
		return next, err
	}
	t.Delivery.Dated = cmp.Or(t.Delivery.Dated, t.Work.Ended)
	t.Delivery.Commit, err = s.Repo.Commit(ctx, s.Work, author, t.Delivery.Dated, parents...)
	return run.To(run.StagePush), err
}

// holdForApproval keeps an outsider's issue from changing, unseen, what the repository's CI runs with its secrets.
func (s Commit) holdForApproval(ctx context.Context) (next run.Next, err error) {
	t := s.Turn
	if !t.Brief.Outsider {
		return next, nil
	}
	paths, diff, err := buildChanges(ctx, s.Repo.Mirror, t.Brief, t.Result.Tree)
	if err != nil || diff == "" || diff == t.Brief.Approved {
		return next, err
	}
	// The diff of a purged file would show it to everyone.
	if base, err := s.ReadBase(ctx); err != nil {
		return next, err
	} else if !base.Intact {
		return s.Replay(ctx, base)
	}
	t.Delivery.Held, t.Delivery.BuildDiff = new(*t.Result), diff
	return run.End(task.Question, s.ExplainHold(paths)), nil
}

// buildChanges returns what a tree does to build scripts and dependency manifests.
// The smallest diff comes first, so that a lock file cannot push a script out of sight.
func buildChanges(ctx context.Context, mirror *git.Repo, b *brief.Brief, tree string) (paths []string, diff string, err error) {
	fromHead, err := mirror.Changes(ctx, b.Head, tree)
	if err != nil {
		return nil, "", err
	}
	from := b.Head
	if b.Merging {
		from = b.Base // what the merge only brings in is not the model's
	}
	var diffs []string
	for _, change := range fromHead {
		if !ecosystem.IsBuildFile(change.Path) {
			continue
		}
		part, err := mirror.Diff(ctx, from, tree, change.Path)
		if err != nil {
			return nil, "", err
		}
		if len(part) > 0 {
			paths, diffs = append(paths, change.Path), append(diffs, string(part))
		}
	}
	slices.SortStableFunc(diffs, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	return paths, strings.ToValidUTF8(strings.Join(diffs, ""), "\uFFFD"), nil
}
