package handlers

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/agentfix/agentfix/internal/command"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/markup"
	"github.com/agentfix/agentfix/internal/run"
)

type reviewItem struct {
	ID          int64     `json:"id"`
	Body        string    `json:"body"`
	Path        string    `json:"path"`
	Line        int       `json:"line"`
	CreatedAt   time.Time `json:"created_at"`
	SubmittedAt time.Time `json:"submitted_at"`
}

type reviewEvent struct {
	envelope
	Pull    github.Issue `json:"pull_request"`
	Review  reviewItem   `json:"review"`
	Comment reviewItem   `json:"comment"`
}

// review wakes a run for a review or an inline comment. Of their text only a /fix is
// stored: the turn reads all feedback from the API, in whatever order it was delivered.
func (in intake) review(ctx context.Context, d delivery, event reviewEvent) error {
	trigger, action, written := run.ReviewComment, "created", event.Comment
	if d.eventType == "pull_request_review" {
		trigger, action, written = run.Review, "submitted", event.Review
	}
	if event.Action != action {
		return nothingToDo("only a new review or comment counts")
	}
	if event.isFromBotAuthor(event.Pull) {
		return nothingToDo("a bot's replies on its own pull request are not feedback")
	}
	r := event.request(trigger, d)
	r.Number, r.OnPull = event.Pull.Number, true
	identifyByItem(&r, written.ID)

	parsed, _ := command.Parse(written.Body)
	if parsed.Name != command.Fix || r.Sender.Bot {
		return in.addIfFollowed(ctx, r)
	}
	if place := written.Path; place != "" {
		if written.Line != 0 {
			place += ":" + strconv.Itoa(written.Line)
		}
		parsed.Instructions = strings.TrimSpace(parsed.Instructions + "\n\nThis is about " + markup.Code(place) + ".")
	}
	r.Command, r.Subject, r.At = &parsed, subjectOf(event.Pull), cmp.Or(written.SubmittedAt, written.CreatedAt)
	return in.add(ctx, r)
}
