package worker

import (
	"context"

	"github.com/agentfix/agentfix/internal/publish"
)

// readFailures takes on the failed checks of our own head that are worth chasing, and reports the others.
func (t *turn) readFailures(ctx context.Context, b *brief, w wish, baseTip string, handled map[string]bool) error {
	if !b.Policy.Autofix.CI || b.Head != t.run.Head {
		return nil
	}
	if len(w.asks) > 0 {
		handled = nil // a person may ask for another try
	}
	failures, err := t.reader.Failures(ctx, b.Head, baseTip, publish.CheckName, handled)
	if err != nil {
		return err
	}
	var leftAlone []publish.LeftAlone
	var reported []string
	for _, failure := range failures {
		if failure.NotChased == "" {
			b.Task.FailedChecks, b.Tackled = append(b.Task.FailedChecks, failure.FailedCheck), append(b.Tackled, failure.Items...)
		} else if len(w.asks) == 0 {
			leftAlone = append(leftAlone, publish.LeftAlone{Name: failure.Name, Why: failure.NotChased})
			reported = append(reported, failure.Items[0])
		}
	}
	if len(reported) == 0 {
		return nil
	}
	if err := t.Notify(ctx, t.run.ID+"/"+reported[0], t.run.Pull, 0, publish.ChecksLeftAlone(b.Head, leftAlone)); err != nil {
		return err
	}
	t.reported = reported
	return nil
}
