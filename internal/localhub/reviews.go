package localhub

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The states of a review.
const (
	Commented        = "COMMENTED"
	Approved         = "APPROVED"
	ChangesRequested = "CHANGES_REQUESTED"
)

// ReviewSpec describes a review that a person submits.
type ReviewSpec struct {
	// State defaults to Commented.
	State    string
	Body     string
	Comments []Inline
}

// Inline is a comment on the head's version of a file. With no Line it is about the whole file.
type Inline struct {
	Path            string
	StartLine, Line int
	Body            string
}

// Review is a submitted review.
type Review struct {
	ID     int64
	Number int
	Author string
	State  string
	Body   string
	// Comments are the ids of its inline comments, in the order given.
	Comments []int64

	commit      string
	submittedAt time.Time
}

type reviewComment struct {
	Comment
	*thread
	review int64
}

// thread is what the comments of one thread share.
type thread struct {
	// root is the id of its first comment.
	root       int64
	path, hunk string
	resolved   bool
	// Where it was begun.
	commit      string
	start, line int
	// Where pushes have moved it since.
	latestCommit string
	shift        int
	outdated     bool
}

// Thread is a conversation on a diff.
type Thread struct {
	Path string
	// Line is where it was begun; zero for a whole file.
	Line     int
	Resolved bool
	Comments []Comment
}

// Review submits a review. It sends one webhook for the review and one for each inline comment.
func (r *Repo) Review(by string, number int, spec ReviewSpec) Review {
	defer r.hub.lockToChange()()
	issue := r.mustPull(number)
	review := r.addReview(by, issue, cmp.Or(spec.State, Commented), spec.Body)
	for _, inline := range spec.Comments {
		head := issue.pull.HeadSHA
		t := &thread{path: inline.Path, start: inline.StartLine, line: inline.Line, commit: head, latestCommit: head}
		t.hunk = r.hunk(t)
		t.root = r.addReviewComment(review, t, inline.Body).ID
	}
	r.emitReview(review)
	submitted := *review
	submitted.Comments = slices.Clone(review.Comments)
	return submitted
}

// Reply answers in the thread of a review comment, and returns the answer's id. As on GitHub, that makes a review too.
func (r *Repo) Reply(by string, commentID int64, body string) int64 {
	defer r.hub.lockToChange()()
	return r.reply(by, r.mustReviewComment(commentID), body).ID
}

// SetResolved resolves the thread of a review comment, or opens it again.
func (r *Repo) SetResolved(commentID int64, resolved bool) {
	defer r.hub.lockToChange()()
	r.mustReviewComment(commentID).resolved = resolved
}

// Threads lists the threads of a pull request, oldest first.
func (r *Repo) Threads(number int) []Thread {
	defer r.hub.lock()()
	return each(r.threadRoots(number), func(root *reviewComment) Thread {
		comments := filter(r.reviewComments, func(c *reviewComment) bool { return c.thread == root.thread })
		return Thread{Path: root.path, Line: root.line, Resolved: root.resolved, Comments: each(comments, (*reviewComment).copy)}
	})
}

func (r *Repo) reviewCommentsOn(number int) []*reviewComment {
	return filter(r.reviewComments, func(c *reviewComment) bool { return c.Number == number })
}

func (r *Repo) threadRoots(number int) []*reviewComment {
	return filter(r.reviewCommentsOn(number), func(c *reviewComment) bool { return c.ID == c.root })
}

func (r *Repo) findReviewComment(id int64) *reviewComment {
	return find(r.reviewComments, func(c *reviewComment) bool { return c.ID == id })
}

func (r *Repo) mustReviewComment(id int64) *reviewComment {
	return must(r, r.findReviewComment(id), "review comment %d", id)
}

func (r *Repo) addReview(by string, issue *Issue, state, body string) *Review {
	issue.UpdatedAt = r.hub.now()
	review := &Review{
		ID: r.hub.newID(), Number: issue.Number, Author: by, State: state, Body: body,
		commit: issue.pull.HeadSHA, submittedAt: issue.UpdatedAt,
	}
	r.reviews = append(r.reviews, review)
	return review
}

func (r *Repo) addReviewComment(review *Review, t *thread, body string) *reviewComment {
	comment := &reviewComment{Comment: r.hub.newComment(review.Author, review.Number, body), review: review.ID, thread: t}
	r.reviewComments, review.Comments = append(r.reviewComments, comment), append(review.Comments, comment.ID)
	return comment
}

func (r *Repo) reply(by string, to *reviewComment, body string) *reviewComment {
	review := r.addReview(by, r.findIssue(to.Number), Commented, "")
	comment := r.addReviewComment(review, to.thread, body)
	r.emitReview(review)
	return comment
}

// hunk shows the commented lines and a few before them, as if the pull request had added them.
func (r *Repo) hunk(t *thread) string {
	content, found := r.File(t.commit, t.path)
	lines := strings.Split(strings.TrimSuffix(content, "\n"), "\n")
	if !found || t.line > len(lines) || t.start > t.line {
		r.hub.fatalf("the pull request has no line %d in %s", t.line, t.path)
	}
	if t.line == 0 {
		return ""
	}
	first := max(1, cmp.Or(t.start, t.line)-3)
	return fmt.Sprintf("@@ -%d,0 +%d,%d @@\n+%s", first-1, first, t.line-first+1, strings.Join(lines[first-1:t.line], "\n+"))
}

var hunkHeader = regexp.MustCompile(`(?m)^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@`)

// moveReviewComments follows each thread to the new head: it shifts with its lines, or is outdated if they changed.
func (r *Repo) moveReviewComments(issue *Issue) {
	number := func(text string) int {
		n, _ := strconv.Atoi(cmp.Or(text, "1")) // git leaves out a count of one
		return n
	}
	for _, t := range r.threadRoots(issue.Number) {
		t.shift, t.outdated = 0, false
		diff := r.Git("--literal-pathspecs", "diff", "--unified=0", t.commit, issue.pull.HeadSHA, "--", t.path)
		for _, hunk := range hunkHeader.FindAllStringSubmatch(diff, -1) {
			from, removed, added := number(hunk[1]), number(hunk[2]), number(hunk[3])
			if last := from + max(removed-1, 0); last < cmp.Or(t.start, t.line) {
				t.shift += added - removed
			} else if t.line > 0 && (from < t.line || from == t.line && removed > 0) {
				t.outdated = true
			}
		}
		if !t.outdated {
			t.latestCommit = issue.pull.HeadSHA
		}
	}
}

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

func listReviews(c *call) *response {
	shown := filter(c.repo.reviews, func(review *Review) bool { return review.Number == c.issue.Number && c.isListed(review.ID) })
	return page(c, shown, c.repo.reviewJSON)
}

func listReviewComments(c *call) *response {
	shown := filter(c.repo.reviewCommentsOn(c.issue.Number), func(comment *reviewComment) bool { return c.isListed(comment.ID) })
	return page(c, shown, c.repo.reviewCommentJSON)
}

func createReply(c *call, body string) *response {
	to := c.repo.findReviewComment(c.id("id"))
	if to == nil || to.Number != c.issue.Number {
		return notFound()
	}
	if to.ID != to.root {
		return invalid("in_reply_to", "Replies to replies are not supported")
	}
	return created(c.repo.reviewCommentJSON(c.repo.reply(c.actor(), to, body)))
}

func reactToReviewComment(c *call) *response { return c.react(&c.reviewComment.Reactions) }
