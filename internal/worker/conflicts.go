package worker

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
func mergeRuleFor(w wish, points []discussion.Point, autofix, reviewed bool) mergeRule {
	switch {
	case w.planOnly:
		return neverMerge
	case w.merge:
		return alwaysMerge
	case !autofix, w.instructions != "", slices.ContainsFunc(points, func(p discussion.Point) bool { return p.Commanded }):
		return neverMerge
	case len(w.asks) > 0:
		return mergeAnyConflict
	case reviewed:
		return mergeNewConflict
	default:
		return neverMerge
	}
}

// readConflicts merges the base in, if the turn is to.
func (t *turn) readConflicts(ctx context.Context, b *brief, w wish, handled map[string]bool) error {
	rule := mergeRuleFor(w, b.Points, b.Policy.Autofix.Conflicts, t.run.Reviewed)
	tackles := func(item string) bool {
		if rule == neverMerge || rule == mergeNewConflict && handled[item] {
			return false
		}
		b.Tackled = append(b.Tackled, item)
		return true
	}
	switch {
	case b.Replaces != nil && !b.Unfinished && !b.asksForMore():
		return nothingLeft(b)
	case b.Replaces != nil:
		tackles("rewritten/" + b.Replaces.Head)
		return nil
	case b.Base == b.baseTip && rule == alwaysMerge && !b.asksForMore():
		return ended{task.NoChange, task.Problem{Reason: "The branch is up to date with " + markup.Code(b.BaseBranch) + " already."}}
	case b.Base == b.baseTip, rule == neverMerge && len(w.asks) == 0:
		return nil
	}
	tree, conflicts, err := t.Mirror.Merge(ctx, b.Head, b.baseTip)
	if err != nil {
		return fmt.Errorf("merging the base: %w", err)
	}
	baseTree, err := t.Mirror.Tree(ctx, b.baseTip)
	switch {
	case err != nil:
		return err
	case len(conflicts) == 0 && tree == baseTree && rule != neverMerge && !b.asksForMore():
		return nothingLeft(b)
	case len(conflicts) == 0 && rule != alwaysMerge:
	case tackles("conflict/" + b.Head + "/" + strings.Join(conflicts[:min(len(conflicts), 1)], "")):
		b.Base, b.Start, b.Conflicts, b.Merging, b.Unfinished = b.baseTip, tree, conflicts, true, len(conflicts) == 0
	case rule == neverMerge:
		b.Conflicting = true
	}
	return nil
}

func nothingLeft(b *brief) ended {
	return ended{task.NoChange, task.Problem{
		Reason: markup.Code(b.BaseBranch) + " appears to have the same fix already, so nothing is left to merge.",
		Remedy: "If you agree, this can be closed.",
	}}
}

// baseHasTheFix reports whether bringing the pull request up to date has shown that it is no longer needed.
func (t *turn) baseHasTheFix(ctx context.Context, result task.Result) (bool, error) {
	b := t.brief
	if result.Tree == "" || result.Outcome == task.Question || !b.Merging && b.Replaces == nil {
		return false, nil
	}
	if left, err := t.Mirror.Changes(ctx, b.Base, result.Tree); err != nil || len(left) == 0 {
		return err == nil, err
	}
	if !passesEitherWay(result.Proof) {
		return false, nil
	}
	edits, err := t.Mirror.Changes(ctx, b.Start, result.Tree)
	if err != nil {
		return false, err
	}
	isTest := ecosystem.Plan{}.IsTest
	onlyTestsLeft := !slices.ContainsFunc(result.ChangedFiles, func(path string) bool { return !isTest(path) })
	testsEdited := slices.ContainsFunc(edits, func(edit git.Change) bool { return isTest(edit.Path) })
	if b.asksForMore() {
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
