package github

import (
	"context"
	"slices"
	"strings"
	"time"
)

// Issue is an issue, or the conversation side of a pull request.
type Issue struct {
	Number int    `json:"number"`
	Title  string `json:"title"`
	Body   string `json:"body"`
	// State is "open" or "closed".
	State     string    `json:"state"`
	User      User      `json:"user"`
	Labels    []Label   `json:"labels"`
	URL       string    `json:"html_url"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
	// Pull is set for a pull request.
	Pull *struct{} `json:"pull_request"`
}

// Label is a label on an issue.
type Label struct {
	Name string `json:"name"`
}

// IsPull reports whether the issue is a pull request.
func (i Issue) IsPull() bool { return i.Pull != nil }

// HasLabel ignores letter case, as GitHub does.
func (i Issue) HasLabel(name string) bool {
	return slices.ContainsFunc(i.Labels, func(l Label) bool { return strings.EqualFold(l.Name, name) })
}

// Comment is a comment in the conversation of an issue or a pull request.
type Comment struct {
	ID        int64     `json:"id"`
	NodeID    string    `json:"node_id"`
	Body      string    `json:"body"`
	User      User      `json:"user"`
	URL       string    `json:"html_url"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
}

type commentBody struct {
	Body string `json:"body"`
}

// Issue reads an issue or a pull request.
func (r *Repo) Issue(ctx context.Context, number int) (Issue, error) {
	return call[Issue](ctx, r.client, read(r.path("/issues/%d", number)))
}

// Comments lists the conversation of an issue or a pull request, oldest first.
func (r *Repo) Comments(ctx context.Context, number int) ([]Comment, error) {
	return list[Comment](ctx, r.client, r.path("/issues/%d/comments", number), nil)
}

// CreateComment adds to the conversation of an issue or a pull request.
func (r *Repo) CreateComment(ctx context.Context, number int, body string) (Comment, error) {
	return call[Comment](ctx, r.client, post(r.path("/issues/%d/comments", number), commentBody{body}))
}

// EditComment replaces a comment's text. For a deleted comment the error is [IsNotFound].
func (r *Repo) EditComment(ctx context.Context, id int64, body string) error {
	return r.client.do(ctx, patch(r.path("/issues/comments/%d", id), commentBody{body}))
}

// MinimizeComment collapses a comment as outdated.
func (r *Repo) MinimizeComment(ctx context.Context, nodeID string) error {
	return r.client.mutate(ctx, nodeID,
		`mutation($id: ID!) { minimizeComment(input: {subjectId: $id, classifier: OUTDATED}) { minimizedComment { isMinimized } } }`)
}

// AddLabels adds labels to an issue or a pull request, and keeps those that it has.
func (r *Repo) AddLabels(ctx context.Context, number int, labels ...string) error {
	if len(labels) == 0 {
		return nil
	}
	return r.client.do(ctx, post(r.path("/issues/%d/labels", number), struct {
		Labels []string `json:"labels"`
	}{labels}))
}

// Reactable is a kind of thing that takes reactions.
type Reactable string

// An issue or pull request goes by its number, and a comment by its id.
const (
	OnIssue         Reactable = "issues"
	OnComment       Reactable = "issues/comments"
	OnReviewComment Reactable = "pulls/comments"
)

// ReactWithEyes shows that something has been seen. It can be repeated.
func (r *Repo) ReactWithEyes(ctx context.Context, on Reactable, id int64) error {
	return r.client.do(ctx, post(r.path("/%s/%d/reactions", on, id), struct {
		Content string `json:"content"`
	}{"eyes"}))
}

// NewLabel is a label to create. Color is six hex digits.
type NewLabel struct {
	Name        string `json:"name"`
	Color       string `json:"color"`
	Description string `json:"description"`
}

// CreateLabel adds a label to the repository. One that has the name already is left as it is.
func (r *Repo) CreateLabel(ctx context.Context, label NewLabel) error {
	err := r.client.do(ctx, post(r.path("/labels"), label))
	if isUnprocessable(err, "already_exists") {
		return nil
	}
	return err
}
