package github

import (
	"context"
	"net/url"
	"slices"
	"time"
)

// Pull is a pull request.
type Pull struct {
	Number int    `json:"number"`
	NodeID string `json:"node_id"`
	Title  string `json:"title"`
	Body   string `json:"body"`
	// State is "open" or "closed"; a merged one is closed.
	State     string    `json:"state"`
	Draft     bool      `json:"draft"`
	User      User      `json:"user"`
	Head      Ref       `json:"head"`
	Base      Ref       `json:"base"`
	URL       string    `json:"html_url"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
	MergedAt  time.Time `json:"merged_at"`
	Merged    bool      `json:"merged"`
}

// Ref is one end of a pull request.
type Ref struct {
	// Ref is the branch's name.
	Ref string `json:"ref"`
	SHA string `json:"sha"`
	// Repo is zero for a fork that has been deleted.
	Repo Repository `json:"repo"`
}

// IsOpen reports whether the pull request is neither closed nor merged.
func (p Pull) IsOpen() bool { return p.State == "open" }

// FromFork reports whether the head lives in another repository than the base.
func (p Pull) FromFork() bool { return p.Head.Repo.ID != p.Base.Repo.ID }

// NewPull asks for a pull request between two branches of the repository.
type NewPull struct {
	Title string `json:"title"`
	Body  string `json:"body"`
	Head  string `json:"head"`
	Base  string `json:"base"`
	Draft bool   `json:"draft"`
}

// PullEdit changes a pull request. An empty field is left as it is.
type PullEdit struct {
	Title string `json:"title,omitempty"`
	Body  string `json:"body,omitempty"`
	// State is "open" or "closed".
	State string `json:"state,omitempty"`
}

// Pull reads a pull request.
func (r *Repo) Pull(ctx context.Context, number int) (Pull, error) {
	return call[Pull](ctx, r.client, read(r.path("/pulls/%d", number)))
}

// IsPullOpen reports whether a pull request exists and is open.
func (r *Repo) IsPullOpen(ctx context.Context, number int) (bool, error) {
	pull, err := r.Pull(ctx, number)
	if IsNotFound(err) {
		return false, nil
	}
	return pull.IsOpen(), err
}

// FindPull finds the pull request from a branch of this repository: the open one, else the latest.
// It needs the owner's present name, since GitHub does not redirect a filter.
func (r *Repo) FindPull(ctx context.Context, branch string) (pull Pull, found bool, err error) {
	pulls, err := list[Pull](ctx, r.client, r.path("/pulls"), url.Values{"state": {"all"}, "head": {r.Owner + ":" + branch}})
	// GitHub ignores a filter that it cannot resolve, and then lists everything.
	pulls = slices.DeleteFunc(pulls, func(p Pull) bool { return p.Head.Ref != branch || p.FromFork() })
	if len(pulls) == 0 {
		return Pull{}, false, err
	}
	pull = slices.MaxFunc(pulls, func(a, b Pull) int { return a.Number - b.Number })
	if i := slices.IndexFunc(pulls, Pull.IsOpen); i >= 0 {
		pull = pulls[i]
	}
	pull.Merged = pull.Merged || !pull.MergedAt.IsZero() // lists give only the time
	return pull, true, nil
}

// OpenPullsUpdatedSince lists open pull requests, latest first, up to the page on which one last changed before a time.
func (r *Repo) OpenPullsUpdatedSince(ctx context.Context, since time.Time) ([]Pull, error) {
	since = since.Truncate(time.Second) // GitHub's times hold no fraction
	query := url.Values{"state": {"open"}, "sort": {"updated"}, "direction": {"desc"}}
	return listPages(ctx, r.client, r.path("/pulls"), query, func(page []Pull) ([]Pull, bool) {
		return page, !slices.ContainsFunc(page, func(p Pull) bool { return p.UpdatedAt.Before(since) })
	})
}

// CreatePull opens a pull request. Its known refusals are [ErrPullExists], [ErrNoCommits],
// [ErrDraftUnsupported] and [ErrInvalidBase].
func (r *Repo) CreatePull(ctx context.Context, pull NewPull) (Pull, error) {
	return call[Pull](ctx, r.client, post(r.path("/pulls"), pull))
}

// EditPull changes a pull request's title, body or state.
func (r *Repo) EditPull(ctx context.Context, number int, edit PullEdit) error {
	return r.client.do(ctx, patch(r.path("/pulls/%d", number), edit))
}

// MarkReady turns a draft into a pull request that is ready for review.
func (r *Repo) MarkReady(ctx context.Context, nodeID string) error {
	return r.client.mutate(ctx, nodeID,
		`mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { pullRequest { isDraft } } }`)
}

// ConvertToDraft turns a pull request into a draft.
func (r *Repo) ConvertToDraft(ctx context.Context, nodeID string) error {
	return r.client.mutate(ctx, nodeID,
		`mutation($id: ID!) { convertPullRequestToDraft(input: {pullRequestId: $id}) { pullRequest { isDraft } } }`)
}

// RequestReview asks a collaborator to review. GitHub refuses the pull request's own author.
func (r *Repo) RequestReview(ctx context.Context, number int, login string) error {
	return r.client.do(ctx, post(r.path("/pulls/%d/requested_reviewers", number), struct {
		Reviewers []string `json:"reviewers"`
	}{[]string{login}}))
}
