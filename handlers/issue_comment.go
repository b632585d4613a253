package handlers

import (
	"context"

	"github.com/agentfix/agentfix/internal/command"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/run"
)

type issueCommentEvent struct {
	envelope
	Issue   github.Issue   `json:"issue"`
	Comment github.Comment `json:"comment"`
}

// issueComment takes commands, answers to questions, and conversation on our pull requests.
func (in intake) issueComment(ctx context.Context, d delivery, event issueCommentEvent) error {
	if event.Action != "created" {
		return nothingToDo("only a new comment counts")
	}
	r := event.request(run.Comment, d)
	r.Number, r.OnPull, r.At = event.Issue.Number, event.Issue.IsPull(), event.Comment.CreatedAt
	identifyByItem(&r, event.Comment.ID)

	if r.Sender.Bot {
		if !r.OnPull || event.isFromBotAuthor(event.Issue) {
			return nothingToDo("bots cannot start a run")
		}
		return in.addIfFollowed(ctx, r)
	}
	r.Body, r.Subject = event.Comment.Body, subjectOf(event.Issue)
	if parsed, ok := command.Parse(r.Body); ok {
		r.Command = &parsed
		return in.add(ctx, r)
	}
	return in.addIfFollowed(ctx, r)
}
