package brief

import (
	"context"
	"slices"
	"time"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/discussion"
	"github.com/agentfix/agentfix/internal/run"
)

const (
	// One turn takes this much feedback, and the next turn the rest.
	pointsPerTurn = 125
	bytesPerTurn  = 100 << 10
	// GitHub's lists can lag behind its webhooks. Other work waits briefly for a comment
	// that is not listed yet, and after the longer time it is taken to have been deleted.
	shortLag   = 4 * time.Second
	longestLag = 5 * time.Minute
)

// Offered is the handled item for feedback that a turn was given and did not answer. It starts no turn by itself.
func Offered(item string) string { return "offered/" + item }

func itemOf(r run.Request) (string, bool) {
	kind, ok := map[run.Trigger]discussion.ItemKind{
		run.Comment: discussion.ConversationComment, run.Review: discussion.ReviewBody, run.ReviewComment: discussion.InlineComment,
	}[r.Trigger]
	return discussion.Item(kind, r.ItemID), ok
}

// readFeedback gives the brief its share of the unanswered feedback, and returns the part that no turn has been offered.
func (r *reader) readFeedback(ctx context.Context, handled map[string]bool) (fresh []discussion.Point, next run.Next, err error) {
	t, b := r.Turn, r.brief
	feedback, err := r.Repo.Reader.Feedback(ctx, t.Run.Pull, handled, b.Policy.Autofix.Bots)
	if err != nil {
		return nil, next, err
	}
	t.Run.Reviewed = t.Run.Reviewed || feedback.Reviewed
	for _, request := range t.Requests {
		item, isComment := itemOf(request)
		// A comment on a pull request that has been replaced will never be listed on its successor.
		onThisPage := request.Number == t.Run.Pull || request.Number == t.Run.Issue
		awaited := request.Intent == run.Wake && isComment && onThisPage && time.Since(request.Received) <= longestLag
		if awaited && !feedback.Listed[item] {
			r.unlisted = append(r.unlisted, request.Seq)
		}
	}
	if len(r.unlisted) > 0 && !r.asks.Any() && time.Since(t.Created) < r.connector.Settings.Server.FeedbackQuiet+shortLag {
		return nil, run.Wait(shortLag / 8), nil
	}

	points, continues := feedback.Points, t.Earlier.Last().Scope.Continued
	if !r.asks.Any() && !continues {
		points = withoutStopped(feedback, run.StoppedWakes(r.requests), handled)
	}
	if asked := r.asks.Any() || continues || anyCommanded(points); !asked && !b.Policy.Autofix.Reviews {
		points = nil
	}
	b.take(points)
	return slices.DeleteFunc(slices.Clone(points), func(p discussion.Point) bool { return handled[Offered(p.Newest())] && !continues }), next, nil
}

func anyCommanded(points []discussion.Point) bool {
	return slices.ContainsFunc(points, func(p discussion.Point) bool { return p.Commanded })
}

// take adds as many points as fit in one turn, and leaves the rest to the next.
func (b *Brief) take(points []discussion.Point) {
	size := 0
	for _, point := range points {
		size += len(point.Body) + len(point.Hunk)
		size += lo.SumBy(point.Thread, func(earlier task.Comment) int { return len(earlier.Body) })
		if len(b.Points) == pointsPerTurn || len(b.Points) > 0 && size > bytesPerTurn {
			b.Left = append(b.Left, point.Newest())
			continue
		}
		b.Points, b.Task.Feedback = append(b.Points, point), append(b.Task.Feedback, point.Feedback)
	}
}

// withoutStopped leaves out the points that stopped wakes were about, until a person has said something new.
func withoutStopped(feedback discussion.Feedback, wakes []run.Request, handled map[string]bool) []discussion.Point {
	stopped := map[string]bool{}
	for _, wake := range wakes {
		if item, ok := itemOf(wake); ok {
			stopped[feedback.Submission(item)] = true
		}
	}
	others := slices.DeleteFunc(slices.Clone(feedback.Points), func(p discussion.Point) bool { return stopped[feedback.Submission(p.Newest())] })
	if slices.ContainsFunc(others, func(p discussion.Point) bool { return p.Maintainer && !handled[Offered(p.Newest())] }) {
		return feedback.Points
	}
	return others
}
