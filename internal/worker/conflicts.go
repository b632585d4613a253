package worker

import (
	"context"
	"fmt"
	"regexp"
	"strings"
)

var asksForMerge = regexp.MustCompile(`(?i)conflict|\bmerge\b|\brebase\b`)

// readConflicts merges the base in if the two conflict, on request or once a person has reviewed.
func (t *turn) readConflicts(ctx context.Context, b *brief, w wish, baseTip string, handled map[string]bool) error {
	asked := len(w.asks) > 0 && b.Policy.Autofix.Conflicts || asksForMerge.MatchString(w.instructions)
	if b.Base == baseTip || b.Task.PlanOnly || !asked && (!b.Policy.Autofix.Conflicts || !t.run.Reviewed) {
		return nil
	}
	tree, conflicts, err := t.Mirror.Merge(ctx, b.Head, baseTip)
	if err != nil {
		return fmt.Errorf("merging the base: %w", err)
	}
	item := "conflict/" + b.Head + "/" + strings.Join(conflicts[:min(len(conflicts), 1)], "")
	if len(conflicts) > 0 && (asked || !handled[item]) {
		b.Base, b.Start, b.Conflicts, b.Merging, b.Tackled = baseTip, tree, conflicts, true, append(b.Tackled, item)
	}
	return nil
}
