package brief

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/discussion"
	"github.com/agentfix/agentfix/internal/ecosystem"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/run"
)

// mergeRule says when a turn merges the base in.
type mergeRule int

const (
	neverMerge mergeRule = iota
	mergeNewConflict
	mergeAnyConflict
	alwaysMerge
)

// mergeRuleFor never reads people's words. A command with any gets what it says, and no merge beside it.
func mergeRuleFor(asks run.Asks, points []discussion.Point, autofix, reviewed bool) mergeRule {
	switch {
	case asks.PlanOnly:
		return neverMerge
	case asks.Merge:
		return alwaysMerge
	case !autofix, asks.Instructions != "", anyCommanded(points):
		return neverMerge
	case asks.Any():
		return mergeAnyConflict
	case reviewed:
		return mergeNewConflict
	default:
		return neverMerge
	}
}

// readConflicts merges the base in, if the turn is to.
func (r *reader) readConflicts(ctx context.Context, handled map[string]bool) (next run.Next, err error) {
	b := r.brief
	rule := mergeRuleFor(r.asks, b.Points, b.Policy.Autofix.Conflicts, r.Turn.Run.Reviewed)
	tackles := func(item string) bool {
		if rule == neverMerge || rule == mergeNewConflict && handled[item] {
			return false
		}
		b.Tackled = append(b.Tackled, item)
		return true
	}
	switch {
	case b.Replaces != nil && !b.Unfinished && !b.AsksForMore():
		return b.NothingLeft(), nil
	case b.Replaces != nil:
		tackles("rewritten/" + b.Replaces.Head)
		return next, nil
	case b.Base == b.baseTip && rule == alwaysMerge && !b.AsksForMore():
		return run.End(task.NoChange, task.Problem{Reason: "The branch is up to date with " + markup.Code(b.BaseBranch) + " already."}), nil
	case b.Base == b.baseTip, rule == neverMerge && !r.asks.Any():
		return next, nil
	}
	tree, conflicts, err := r.Repo.Mirror.Merge(ctx, b.Head, b.baseTip)
	if err != nil {
		return next, fmt.Errorf("merging the base: %w", err)
	}
	baseTree, err := r.Repo.Mirror.Tree(ctx, b.baseTip)
	switch clean := len(conflicts) == 0; {
	case err != nil:
		return next, err
	case clean && tree == baseTree && rule != neverMerge && !b.AsksForMore():
		return b.NothingLeft(), nil
	case clean && rule != alwaysMerge:
	case tackles("conflict/" + b.Head + "/" + strings.Join(conflicts[:min(len(conflicts), 1)], "")):
		b.Base, b.Start, b.Conflicts, b.Merging, b.Unfinished = b.baseTip, tree, conflicts, true, clean
	case rule == neverMerge:
		b.Conflicting = true
	}
	return next, nil
}

// BaseHasTheFix reports whether bringing the pull request up to date has shown that it is no longer needed.
func (b *Brief) BaseHasTheFix(ctx context.Context, mirror *git.Repo, result task.Result) (bool, error) {
	if result.Tree == "" || result.Outcome == task.Question || !b.UpdatesBranch() {
		return false, nil
	}
	if left, err := mirror.Changes(ctx, b.Base, result.Tree); err != nil || len(left) == 0 {
		return err == nil, err
	}
	if !passesEitherWay(result.Proof) {
		return false, nil
	}
	edits, err := mirror.Changes(ctx, b.Start, result.Tree)
	if err != nil {
		return false, err
	}
	isTest := ecosystem.Plan{}.IsTest
	onlyTestsLeft := !slices.ContainsFunc(result.ChangedFiles, func(path string) bool { return !isTest(path) })
	testsEdited := slices.ContainsFunc(edits, func(edit git.Change) bool { return isTest(edit.Path) })
	if b.AsksForMore() {
		// Any code or test of the model's own may be the further thing that was asked for.
		return onlyTestsLeft && !testsEdited, nil
	}
	// Tests that were lost in the merge would look the same.
	return onlyTestsLeft || !testsEdited, nil
}

// passesEitherWay reports whether the tests pass with the change, and none fails without it.
func passesEitherWay(proof *task.Proof) bool {
	has := func(id string, status task.Status) bool {
		return slices.ContainsFunc(proof.Checks, func(c task.Check) bool { return c.ID == id && c.Status == status })
	}
	return proof != nil && has(task.CheckPassesAfter, task.Pass) && has(task.CheckFailsBefore, task.Fail)
}
