package worker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/ecosystem"
)

// holdBack ends the turn without a push if the change would make the pull request worse,
// or if a person has to see it first.
func (t *turn) holdBack(ctx context.Context) (held bool, err error) {
	if outcome := t.Result.Outcome; t.run.Pull != 0 && (outcome == task.MaxIterationsReached || outcome == task.LimitReached) {
		previous, _ := t.earlier.lastPublished()
		if what, worse := regression(previous.Result, t.Result); worse {
			t.Result.Reason += fmt.Sprintf("\n\nThe change was not pushed, since it fails %q, which the pull request passes now.", what)
			return true, t.settle(ctx)
		}
	}
	if !t.brief.Outsider {
		return false, nil
	}
	paths, diff, err := t.buildChanges(ctx)
	if err != nil || diff == "" || diff == t.brief.Approved {
		return false, err
	}
	// The diff of a purged file would show it to everyone.
	if base, err := t.readBase(ctx); err != nil {
		return false, err
	} else if !base.intact {
		return true, t.replay(ctx, base)
	}
	t.hold()
	t.Progress.Shown = diff
	return true, t.conclude(ctx, task.Question, task.Problem{Reason: fmt.Sprintf(
		"The change is ready, and it alters how the project is built: %s. Pushing it would run that in this repository's CI, "+
			"and the issue comes from someone without write access, so please read that part first.", codeList(paths))})
}

// buildChanges returns what the turn does to build scripts and dependency manifests.
// The smallest comes first, so that a lock file cannot push a script out of sight.
func (t *turn) buildChanges(ctx context.Context) (paths []string, diff string, err error) {
	fromHead, err := t.Mirror.Changes(ctx, t.brief.Head, t.Result.Tree)
	if err != nil {
		return nil, "", err
	}
	from := t.brief.Head
	if t.brief.Merging {
		from = t.brief.Base // what the merge only brings in is not the model's
	}
	var diffs []string
	for _, change := range fromHead {
		if !ecosystem.IsBuildFile(change.Path) {
			continue
		}
		part, err := t.Mirror.Diff(ctx, from, t.Result.Tree, change.Path)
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
