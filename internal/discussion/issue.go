package discussion

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/markup"
)

const maxImages = 8

// Approval is when a maintainer asked for the work. The zero value means now.
type Approval struct {
	// At is by GitHub's clock, and Heard, the arrival of the event, by ours.
	At, Heard time.Time
}

// Issue returns the issue with the comments of its author and of people with write access.
// Of an author without write access, only the comments up to the approval count.
func (r *Reader) Issue(ctx context.Context, issue github.Issue, approved Approval) (*task.Issue, error) {
	comments, err := r.github.Comments(ctx, issue.Number)
	if err != nil {
		return nil, fmt.Errorf("reading the comments: %w", err)
	}
	users := lo.Map(comments, func(c github.Comment, _ int) github.User { return c.User })
	if err := r.loadAccess(ctx, append(users, issue.User)); err != nil {
		return nil, err
	}

	read := &task.Issue{
		Number: issue.Number, URL: issue.URL, Author: issue.User.Login,
		Title: markup.Visible(issue.Title), Body: markup.Visible(issue.Body),
	}
	for _, comment := range comments {
		byAuthor := comment.User.Login == issue.User.Login && !r.isSelf(comment.User)
		if r.isWriter(comment.User) || byAuthor && approved.covers(comment, issue) {
			read.Comments = append(read.Comments, r.comment(comment))
		}
	}
	if issue.IsPull() {
		reviews, err := r.openReviews(ctx, issue.Number)
		if err != nil {
			return nil, err
		}
		read.Comments = append(read.Comments, reviews...)
	}
	read.Images = r.images(ctx, read)
	return read, nil
}

// openReviews returns as comments what reviewers want of a pull request, which is what a command there is often about.
func (r *Reader) openReviews(ctx context.Context, pull int) (comments []task.Comment, err error) {
	feedback, err := r.Feedback(ctx, pull, nil, nil)
	for _, point := range feedback.Points {
		if strings.HasPrefix(point.Newest(), string(ConversationComment)) {
			continue
		}
		said := append(slices.Clone(point.Thread), point.Comment)
		if point.Path != "" {
			said[0].Body = fmt.Sprintf("In a review of %s:\n%s\n%s", markup.Code(point.Path), markup.Fence("diff", point.Hunk), said[0].Body)
		}
		comments = append(comments, said...)
	}
	return comments, err
}

// covers reports whether the comment existed at the approval, with the text that it has now.
func (a Approval) covers(comment github.Comment, issue github.Issue) bool {
	then := cmp.Or(a.At, a.Heard)
	switch {
	case then.IsZero():
		return true
	case comment.UpdatedAt.After(comment.CreatedAt):
		// GitHub's times are whole seconds, so an edit in that same second may have come after.
		return comment.UpdatedAt.Before(then)
	case !comment.CreatedAt.After(then):
		return true
	default:
		// A label has no time but its issue's. If even a comment has not moved that, only our own clock is left.
		return issue.UpdatedAt.Equal(a.At) && comment.CreatedAt.Before(a.Heard)
	}
}

func (r *Reader) comment(c github.Comment) task.Comment {
	return task.Comment{Author: c.User.Login, Body: markup.Visible(c.Body), Maintainer: r.isWriter(c.User)}
}

// images fetches the first attachments. One that cannot be had is still there as its link.
func (r *Reader) images(ctx context.Context, issue *task.Issue) []task.Image {
	urls := markup.ImageURLs(issue.Body)
	for _, comment := range issue.Comments {
		urls = append(urls, markup.ImageURLs(comment.Body)...)
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	var images []task.Image
	for _, url := range lo.Uniq(urls) {
		if len(images) == maxImages || ctx.Err() != nil {
			break
		}
		if image, err := r.github.DownloadImage(ctx, url); err == nil {
			images = append(images, image)
		}
	}
	return images
}

// FixingPull finds an open pull request that says it closes the issue.
func (r *Reader) FixingPull(ctx context.Context, issue github.Issue) (pull github.Pull, found bool, err error) {
	// A pull request can only name an issue that existed when it was last edited.
	pulls, err := r.github.OpenPullsUpdatedSince(ctx, issue.CreatedAt)
	if err != nil {
		return pull, false, fmt.Errorf("listing open pull requests: %w", err)
	}
	here := r.github.Owner + "/" + r.github.Name
	for _, pull := range pulls {
		for _, ref := range markup.ClosedIssues(pull.Body) {
			if pull.IsOpen() && ref.Number == issue.Number && (ref.Repository == "" || strings.EqualFold(ref.Repository, here)) {
				return pull, true, nil
			}
		}
	}
	return pull, false, nil
}
