package worker

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/discussion"
	"github.com/agentfix/agentfix/internal/publish"
)

// answersFeedback reports whether the model got to the end of its work on the feedback.
func (t *turn) answersFeedback() bool {
	if t.Result == nil || t.Progress.Held != nil {
		return false
	}
	return !slices.Contains([]task.Outcome{task.Failed, task.Cancelled, task.Planned}, t.Result.Outcome)
}

// answerTo returns what the turn says to a point. It reports false for a point that stays open for the next turn.
func (t *turn) answerTo(point discussion.Point) (publish.Answer, bool) {
	answer := publish.Answer{To: point.ID, URL: point.URL, Author: point.Author, ThreadID: point.ThreadID, Commit: t.pushedCommit()}
	answer.Unpushed = t.Result.Edits() != "" && !t.Progress.Published()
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
	case !t.answersFeedback():
		return answer, false
	case answer.Unpushed && (answer.Settled || outcome == task.GaveUp):
		// The model's words would pass for a fix. The turn that pushes the change answers again.
		answer.Text, answer.Settled, answer.Interim = "", false, true
	case answer.Text != "":
		return answer, true
	case outcome == task.LimitReached, outcome == task.Question && len(t.brief.Points) > 1:
		return answer, false
	case answer.Commit == "" || answer.Settled:
		answer.Text = t.Result.Summary
	}
	return answer, true
}

// pushedCommit is the new commit that the turn put on the pull request, if it put any.
func (t *turn) pushedCommit() string {
	if !t.Progress.Published() || t.Progress.Commit == t.brief.Head {
		return ""
	}
	return t.Progress.Commit
}

// answer replies in each thread, and puts the other answers into the ending.
// It returns the items that need no further turn.
func (t *turn) answer(ctx context.Context, work publish.Work, end *publish.Ending) (handled []string, err error) {
	if t.brief == nil {
		return nil, nil
	}
	pull := t.run.Pull
	if work.Replaces != nil {
		pull = work.Replaces.Number
	}
	for _, point := range t.brief.Points {
		answer, answered := t.answerTo(point)
		if !answered {
			end.Unanswered++
			handled = append(handled, offered+point.Newest())
			continue
		}
		if answer.Interim {
			end.Unanswered++
			handled = append(handled, offered+point.Newest())
		} else {
			handled = append(handled, point.Items...)
		}
		if answer.Root == 0 {
			if answer.Text != t.Result.Summary || answer.Text == "" {
				end.Answers = append(end.Answers, answer)
			}
			continue
		}
		if err := t.Reply(ctx, work, pull, answer); err != nil {
			if err := t.tolerate(ctx, end, "reply in a thread", err); err != nil {
				return nil, err
			}
			end.Answers = append(end.Answers, answer)
			continue
		}
		if err := t.tolerate(ctx, end, "resolve a thread", t.Resolve(ctx, work, answer)); err != nil {
			return nil, err
		}
	}
	// After a turn that answered nothing, the next would get the same points and end the same way, for ever.
	left, stalled := t.brief.Left, end.Unanswered > 0 && end.Unanswered == len(t.brief.Points)
	if t.Progress.Continued = len(left) > 0 && t.answersFeedback() && !stalled; t.Progress.Continued {
		end.Notes = append(end.Notes, fmt.Sprintf("There is more feedback than fits in one turn. The next takes up the other %d.", len(left)))
		return append(handled, t.brief.Tackled...), nil
	}
	end.Unanswered += len(left)
	for _, item := range left {
		handled = append(handled, offered+item)
	}
	return append(handled, t.brief.Tackled...), nil
}
