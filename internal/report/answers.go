package report

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/brief"
	"github.com/agentfix/agentfix/internal/discussion"
	"github.com/agentfix/agentfix/internal/publish"
)

// finishedFeedback reports whether the model got to the end of its work on the feedback.
func finishedFeedback(t *brief.Turn) bool {
	return !t.HoldsWork() && !slices.Contains([]task.Outcome{task.Failed, task.Cancelled, task.Planned}, t.Result.Outcome)
}

// answerTo returns what the turn says to a point. It reports false if it has nothing to say yet.
func answerTo(t *brief.Turn, point discussion.Point) (publish.Answer, bool) {
	answer := publish.Answer{To: point.ID, URL: point.URL, Author: point.Author, ThreadID: point.ThreadID, Commit: t.NewCommit()}
	answer.Unpushed = t.Result.Edits() != "" && !t.Delivery.Published()
	if len(point.ThreadComments) > 0 {
		answer.Root = point.ThreadComments[0]
	}
	var texts []string
	for _, reply := range t.Result.Replies {
		if reply.ID == point.ID || slices.Contains(point.ThreadComments, reply.ID) {
			answer.Settled = reply.Resolved
			if text := strings.TrimSpace(reply.Body); text != "" && !slices.Contains(texts, text) {
				texts = append(texts, text)
			}
		}
	}
	answer.Text = strings.Join(texts, "\n\n")
	switch outcome := t.Result.Outcome; {
	case !finishedFeedback(t):
		return answer, false
	case answer.Unpushed && (answer.Settled || outcome == task.GaveUp):
		// The model's words would pass for a fix. The turn that pushes the change answers again.
		answer.Text, answer.Settled, answer.Interim = "", false, true
	case answer.Text != "":
		return answer, true
	case outcome == task.LimitReached, outcome == task.Question && len(t.Brief.Points) > 1:
		return answer, false
	case answer.Commit == "" || answer.Settled:
		answer.Text = t.Result.Summary
	}
	return answer, true
}

// answerFeedback answers each point, and notes the items that need no further turn.
func (s *Stage) answerFeedback(ctx context.Context) error {
	t, b := s.Turn, s.Turn.Brief
	if b == nil {
		return nil
	}
	t.Handled = append(t.Handled, b.Tackled...)
	for _, point := range b.Points {
		answer, answered := answerTo(t, point)
		if answered && !answer.Interim {
			t.Handled = append(t.Handled, point.Items...)
		} else {
			s.ending.Unanswered++
			t.Handled = append(t.Handled, brief.Offered(point.Newest()))
		}
		if answered {
			if err := s.reply(ctx, answer); err != nil {
				return err
			}
		}
	}
	// After a turn that answered nothing, the next would get the same points and end the same way, for ever.
	stalled := s.ending.Unanswered > 0 && s.ending.Unanswered == len(b.Points)
	if t.Scope.Continued = len(b.Left) > 0 && finishedFeedback(t) && !stalled; t.Scope.Continued {
		s.ending.Notes = append(s.ending.Notes, fmt.Sprintf("There is more feedback than fits in one turn. The next takes up the other %d.", len(b.Left)))
		return nil
	}
	s.ending.Unanswered += len(b.Left)
	for _, item := range b.Left {
		t.Handled = append(t.Handled, brief.Offered(item))
	}
	return nil
}

// reply puts an answer in its thread, or else in the status comment.
func (s *Stage) reply(ctx context.Context, answer publish.Answer) error {
	if answer.Root == 0 {
		if answer.Text != s.Turn.Result.Summary || answer.Text == "" {
			s.ending.Answers = append(s.ending.Answers, answer)
		}
		return nil
	}
	pull := s.Turn.Run.Pull
	if s.Work.Replaces != nil {
		pull = s.Work.Replaces.Number
	}
	if err := s.Repo.Reply(ctx, s.Work, pull, answer); err != nil {
		s.ending.Answers = append(s.ending.Answers, answer)
		return s.tolerate(ctx, "reply in a thread", err)
	}
	return s.tolerate(ctx, "resolve a thread", s.Repo.Resolve(ctx, s.Work, answer))
}
