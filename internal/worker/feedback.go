package worker

import (
	"context"
	"slices"
	"time"

	"github.com/agentfix/agentfix/internal/discussion"
	"github.com/agentfix/agentfix/internal/store"
)

const (
	// One turn takes this much feedback, and the next turn the rest.
	pointsPerTurn = 125
	bytesPerTurn  = 100 << 10
	// GitHub's lists can lag behind its webhooks. Other work waits briefly for a comment
	// that is not listed yet, and after the longer time it is taken to have been deleted.
	briefLag   = 4 * time.Second
	longestLag = 5 * time.Minute
	// offered marks feedback that a turn was given and did not answer. It starts no turn by itself.
	offered = "offered/"
)

// handled returns what needs no further turn. That includes the comments that came as commands or answers.
func (t *turn) handled(ctx context.Context, ever wish) (map[string]bool, error) {
	items, err := t.Store.Handled(ctx, t.run.ID)
	handled := make(map[string]bool, len(items))
	for _, item := range items {
		handled[item] = true
	}
	for _, ask := range ever.asks {
		if item, ok := itemOf(ask); ok {
			handled[item] = true
		}
	}
	return handled, err
}

func itemOf(r store.Request) (string, bool) {
	kind, ok := map[store.Trigger]discussion.ItemKind{
		store.Comment: discussion.ConversationComment, store.Review: discussion.ReviewBody, store.ReviewComment: discussion.InlineComment,
	}[r.Trigger]
	return discussion.Item(kind, r.ItemID), ok
}

// readFeedback gives the brief its share of the unanswered feedback, and returns the part that no turn has been offered.
func (t *turn) readFeedback(ctx context.Context, b *brief, w wish, handled map[string]bool, stopped []store.Request) (fresh []discussion.Point, err error) {
	feedback, err := t.reader.Feedback(ctx, t.run.Pull, handled, b.Policy.Autofix.Bots)
	if err != nil {
		return nil, err
	}
	t.run.Reviewed = t.run.Reviewed || feedback.Reviewed
	t.unlisted = slices.DeleteFunc(slices.Clone(t.requests), func(r store.Request) bool {
		item, ok := itemOf(r)
		replaced := r.Number != t.run.Pull && r.Number != t.run.Issue // Its pull request's successor will never list it.
		return r.Intent != store.Wake || !ok || replaced || feedback.Listed[item] || time.Since(r.Received) > longestLag
	})
	if len(t.unlisted) > 0 && len(w.asks) == 0 && time.Since(t.Created) < t.Settings.Server.FeedbackQuiet+briefLag {
		return nil, postponed{briefLag / 8}
	}

	points, continues := feedback.Points, t.earlier.last().Progress.Continued
	if len(w.asks) == 0 && !continues {
		points = withoutStopped(feedback, stopped, handled)
	}
	asked := len(w.asks) > 0 || continues || slices.ContainsFunc(points, func(p discussion.Point) bool { return p.Commanded })
	if !b.Policy.Autofix.Reviews && !asked {
		points = nil
	}
	size := 0
	for _, point := range points {
		if !handled[offered+point.Newest()] || continues {
			fresh = append(fresh, point)
		}
		size += len(point.Body) + len(point.Hunk)
		for _, earlier := range point.Thread {
			size += len(earlier.Body)
		}
		if len(b.Points) == pointsPerTurn || len(b.Points) > 0 && size > bytesPerTurn {
			b.Left = append(b.Left, point.Newest())
			continue
		}
		b.Points, b.Task.Feedback = append(b.Points, point), append(b.Task.Feedback, point.Feedback)
	}
	return fresh, nil
}

// stoppedWakes returns the wakes that came before a person last stopped the run.
// Closing its pull request is no such stop, since people close and reopen one to run CI again.
func stoppedWakes(all []store.Request) []store.Request {
	for i, r := range slices.Backward(all) {
		if r.Intent == store.Stop && !aboutRepositories(r) && (r.Trigger != store.Closed || !r.OnPull) {
			return slices.DeleteFunc(slices.Clone(all[:i]), func(r store.Request) bool { return r.Intent != store.Wake })
		}
	}
	return nil
}

// withoutStopped leaves out the points that those wakes were about, until a person has said something new.
func withoutStopped(feedback discussion.Feedback, wakes []store.Request, handled map[string]bool) []discussion.Point {
	stopped := map[string]bool{}
	for _, wake := range wakes {
		if item, ok := itemOf(wake); ok {
			stopped[feedback.Submission(item)] = true
		}
	}
	others := slices.DeleteFunc(slices.Clone(feedback.Points), func(p discussion.Point) bool { return stopped[feedback.Submission(p.Newest())] })
	if slices.ContainsFunc(others, func(p discussion.Point) bool { return p.Maintainer && !handled[offered+p.Newest()] }) {
		return feedback.Points
	}
	return others
}
