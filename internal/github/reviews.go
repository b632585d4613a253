package github

import (
	"cmp"
	"context"
	"fmt"
)

// Review is a review of a pull request, without its inline comments.
type Review struct {
	ID   int64  `json:"id"`
	Body string `json:"body"`
	// State is APPROVED, CHANGES_REQUESTED, COMMENTED, DISMISSED or PENDING.
	State    string `json:"state"`
	User     User   `json:"user"`
	CommitID string `json:"commit_id"`
	URL      string `json:"html_url"`
}

// ReviewComment is a comment on a diff.
type ReviewComment struct {
	Comment
	ReviewID int64 `json:"pull_request_review_id"`
	// InReplyTo is the first comment of the thread, or zero for that comment itself.
	InReplyTo int64  `json:"in_reply_to_id"`
	Path      string `json:"path"`
	DiffHunk  string `json:"diff_hunk"`
	// SubjectType is "line" or "file".
	SubjectType string `json:"subject_type"`
	// Line is zero for an outdated comment and for one on a whole file. StartLine is set only for a range.
	Line      int    `json:"line"`
	StartLine int    `json:"start_line"`
	CommitID  string `json:"commit_id"`
	// The original fields say where the comment was written.
	OriginalLine      int    `json:"original_line"`
	OriginalStartLine int    `json:"original_start_line"`
	OriginalCommitID  string `json:"original_commit_id"`
}

// Outdated reports whether a later push changed the lines that the comment is about.
func (c ReviewComment) Outdated() bool {
	return c.SubjectType != "file" && c.Line == 0 && c.OriginalLine != 0
}

// Root is the id of the first comment of the thread.
func (c ReviewComment) Root() int64 { return cmp.Or(c.InReplyTo, c.ID) }

// Thread is a conversation on a diff.
type Thread struct {
	NodeID   string
	Resolved bool
	// Root is the id of its first comment.
	Root int64
}

// Reviews lists the reviews of a pull request, oldest first.
func (r *Repo) Reviews(ctx context.Context, number int) ([]Review, error) {
	return list[Review](ctx, r.client, r.path("/pulls/%d/reviews", number), nil)
}

// ReviewComments lists all comments on the diff of a pull request, outdated ones too.
func (r *Repo) ReviewComments(ctx context.Context, number int) ([]ReviewComment, error) {
	return list[ReviewComment](ctx, r.client, r.path("/pulls/%d/comments", number), nil)
}

// ReplyToReviewComment answers in a thread. GitHub accepts only the thread's [ReviewComment.Root].
func (r *Repo) ReplyToReviewComment(ctx context.Context, number int, root int64, body string) (ReviewComment, error) {
	return call[ReviewComment](ctx, r.client, post(r.path("/pulls/%d/comments/%d/replies", number, root), commentBody{body}))
}

// ResolveThread marks a thread as resolved.
func (r *Repo) ResolveThread(ctx context.Context, nodeID string) error {
	return r.client.mutate(ctx, nodeID,
		`mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { id isResolved } } }`)
}

const threadsQuery = `query($owner: String!, $name: String!, $number: Int!, $cursor: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $cursor) {
        pageInfo { hasNextPage endCursor }
        nodes { id isResolved comments(first: 1) { nodes { databaseId } } }
      }
    }
  }
}`

// threadsPage mirrors threadsQuery. JSON matches its fields whatever their case.
type threadsPage struct {
	Repository struct {
		PullRequest struct {
			ReviewThreads struct {
				PageInfo struct {
					HasNextPage bool
					EndCursor   string
				}
				Nodes []struct {
					ID         string
					IsResolved bool
					Comments   struct{ Nodes []struct{ DatabaseID int64 } }
				}
			}
		}
	}
}

// ReviewThreads lists the threads of a pull request.
func (r *Repo) ReviewThreads(ctx context.Context, number int) ([]Thread, error) {
	variables := struct {
		Owner  string  `json:"owner"`
		Name   string  `json:"name"`
		Number int     `json:"number"`
		Cursor *string `json:"cursor"`
	}{Owner: r.Owner, Name: r.Name, Number: number}

	var threads []Thread
	for range maxPages {
		data, err := graphQL[threadsPage](ctx, r.client, threadsQuery, variables)
		if err != nil {
			return nil, err
		}
		page := data.Repository.PullRequest.ReviewThreads
		for _, node := range page.Nodes {
			if comments := node.Comments.Nodes; len(comments) > 0 {
				threads = append(threads, Thread{NodeID: node.ID, Resolved: node.IsResolved, Root: comments[0].DatabaseID})
			}
		}
		if !page.PageInfo.HasNextPage {
			return threads, nil
		}
		variables.Cursor = &page.PageInfo.EndCursor
	}
	return nil, tooManyPages(fmt.Sprintf("the threads of pull request %d", number))
}
