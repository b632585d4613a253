package publish

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/github"
)

// Answer is what a turn says to one point of feedback.
type Answer struct {
	// To is the comment answered, with its address and author.
	To     int64
	URL    string
	Author string
	// Root is the first comment of its thread, and ThreadID the thread, if it has one.
	Root     int64
	ThreadID string
	// Text is the model's, and may be empty.
	Text string
	// Settled is the model's word that nothing more is needed.
	Settled bool
	// Commit is what the turn pushed. Unpushed is set when it made a change and did not push it.
	Commit   string
	Unpushed bool
	// Interim is set when a later turn is to answer the point again.
	Interim bool
}

// Resolves reports whether the thread can be closed, which takes a pushed commit:
// a point that was only argued is for the reviewer to close.
func (a Answer) Resolves() bool { return a.Settled && a.Commit != "" }

// Reply answers in the thread, once.
func (p *Publisher) Reply(ctx context.Context, w Work, pull int, a Answer) error {
	text := render(p.Redactor, "reply", a)
	name := fmt.Sprintf("%s/reply/%d", w.RunID, a.To)
	if a.Interim {
		name += "/interim"
	}
	_, err := p.once(ctx, write{
		name: name,
		make: func() (string, error) {
			_, err := p.GitHub.ReplyToReviewComment(ctx, pull, a.Root, text)
			return "", err
		},
		find: func() (string, bool, error) {
			comments, err := p.GitHub.ReviewComments(ctx, pull)
			return "", slices.ContainsFunc(comments, func(c github.ReviewComment) bool {
				return c.User.Login == p.Self && c.InReplyTo == a.Root && c.ID > a.To && strings.TrimSpace(c.Body) == text
			}), err
		},
	})
	return err
}

// Resolve closes the thread of an answer that Resolves it.
func (p *Publisher) Resolve(ctx context.Context, w Work, a Answer) error {
	if !a.Resolves() || a.ThreadID == "" {
		return nil
	}
	return p.ensure(ctx, fmt.Sprintf("%s/resolve/%d", w.RunID, a.To), func() error { return p.GitHub.ResolveThread(ctx, a.ThreadID) })
}
