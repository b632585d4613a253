package localhub

import "strings"

func (r *Repo) emitReview(review *Review) {
	pull := r.listedPullJSON(r.findIssue(review.Number))
	// Webhooks spell a review differently from the REST API.
	asWebhook := r.reviewJSON(review).with(object{"state": strings.ToLower(review.State), "body": orNull(review.Body)})
	r.emit("pull_request_review", review.Author, object{"action": "submitted", "review": asWebhook, "pull_request": pull})
	for _, id := range review.Comments {
		comment := r.reviewCommentJSON(r.findReviewComment(id))
		r.emit("pull_request_review_comment", review.Author, object{"action": "created", "comment": comment, "pull_request": pull})
	}
}

func (r *Repo) reviewJSON(review *Review) object {
	web := r.webURL("/pull/%d#pullrequestreview-%d", review.Number, review.ID)
	return r.authorJSON(review.Author).with(object{
		"id": review.ID, "node_id": nodeID("PRR", review.ID), "body": review.Body, "state": review.State,
		"commit_id": review.commit, "submitted_at": review.submittedAt,
		"html_url": web, "pull_request_url": r.apiURL("/pulls/%d", review.Number), "_links": links(web, "html pull_request"),
	})
}

func (r *Repo) reviewCommentJSON(c *reviewComment) object {
	web := r.webURL("/pull/%d#discussion_r%d", c.Number, c.ID)
	o := entity("PRRC", c.ID, r.apiURL("/pulls/comments/%d", c.ID), web).with(r.authorJSON(c.Author)).with(object{
		"pull_request_review_id": c.review, "body": c.Body, "path": c.path, "diff_hunk": c.hunk,
		"commit_id": c.latestCommit, "original_commit_id": c.commit, "subject_type": "file", "side": "RIGHT",
		"line": nil, "start_line": nil, "original_line": orNull(c.line), "original_start_line": orNull(c.start),
		"created_at": c.CreatedAt, "updated_at": c.UpdatedAt,
		"pull_request_url": r.apiURL("/pulls/%d", c.Number), "_links": links(web, "self html pull_request"),
	})
	if c.ID != c.root {
		o["in_reply_to_id"] = c.root
	}
	if c.line > 0 {
		o["subject_type"] = "line"
	}
	if c.line > 0 && !c.outdated {
		if o["line"] = c.line + c.shift; c.start > 0 {
			o["start_line"] = c.start + c.shift
		}
	}
	return o
}

func (c *call) listReviews() *answer {
	shown := filter(c.repo.reviews, func(review *Review) bool { return review.Number == c.issue.Number && c.isListed(review.ID) })
	return page(c, shown, c.repo.reviewJSON, nil)
}

func (c *call) listReviewComments() *answer {
	shown := filter(c.repo.reviewCommentsOn(c.issue.Number), func(comment *reviewComment) bool { return c.isListed(comment.ID) })
	return page(c, shown, c.repo.reviewCommentJSON, nil)
}

func (c *call) createReply(body string) *answer {
	to := c.repo.findReviewComment(c.id("id"))
	if to == nil || to.Number != c.issue.Number {
		return notFound()
	}
	if to.ID != to.root {
		return invalid("in_reply_to", "Replies to replies are not supported")
	}
	return created(c.repo.reviewCommentJSON(c.repo.reply(c.actor(), to, body)))
}

func (c *call) reactToReviewComment() *answer {
	comment := c.repo.findReviewComment(c.id("id"))
	if comment == nil {
		return notFound()
	}
	return c.react(&comment.Reactions)
}
