package handlers

import (
	"context"

	"github.com/agentfix/agentfix/internal/store"
)

// review wakes a run for a review or an inline comment. Their text is not
// stored: the turn reads all feedback from the API, in whatever order it was delivered.
type review struct{ intake }

func (review) Handles() []string {
	return []string{"pull_request_review", "pull_request_review_comment"}
}

func (h review) Handle(ctx context.Context, eventType, delivery string, payload []byte) error {
	type item struct {
		ID int64 `json:"id"`
	}
	var event struct {
		envelope
		Pull    pull `json:"pull_request"`
		Review  item `json:"review"`
		Comment item `json:"comment"`
	}
	if err := decode(payload, &event); err != nil {
		return err
	}
	trigger, action, id := store.ReviewComment, "created", event.Comment.ID
	if eventType == "pull_request_review" {
		trigger, action, id = store.Review, "submitted", event.Review.ID
	}
	if event.Action != action {
		return nothing("only a new review or comment counts")
	}
	if event.Sender.isBotOn(event.Pull.User) {
		return nothing("a bot's replies on its own pull request are not feedback")
	}
	r := event.request(trigger, delivery, payload)
	r.Number, r.OnPull = event.Pull.Number, true
	about(&r, id)
	return h.addIfFollowed(ctx, r)
}
