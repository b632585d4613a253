package localhub

import (
	"fmt"
	"regexp"
	"slices"
	"time"
)

// Comment is a comment in the conversation of an issue or a pull request.
type Comment struct {
	ID int64
	// Number is that of the issue or pull request.
	Number int
	Author string
	Body   string
	// Earlier holds the bodies that edits have replaced, oldest first.
	Earlier   []string
	Minimized bool
	Reactions []Reaction
	CreatedAt time.Time
	UpdatedAt time.Time
}

// Comment comments on an issue or a pull request, and returns the comment's id.
func (r *Repo) Comment(by string, number int, body string) int64 {
	defer r.hub.lockToChange()()
	return r.comment(by, r.mustIssue(number), body).ID
}

// EditComment replaces a comment's text.
func (r *Repo) EditComment(by string, id int64, body string) {
	defer r.hub.lockToChange()()
	r.editComment(by, r.mustComment(id), body)
}

// DeleteComment deletes a comment.
func (r *Repo) DeleteComment(by string, id int64) {
	defer r.hub.lockToChange()()
	comment := r.mustComment(id)
	r.comments = filter(r.comments, func(other *Comment) bool { return other != comment })
	r.emitComment("deleted", by, comment, nil)
}

// Comments lists the conversation of an issue or a pull request, oldest first.
func (r *Repo) Comments(number int) []Comment {
	defer r.hub.lock()()
	return each(r.commentsOn(number), (*Comment).copy)
}

// Lag leaves a comment, a review or a review comment out of the next lists that would show it,
// as a replica of GitHub does that has not caught up. Hold the webhooks to get here before their reader.
func (h *Hub) Lag(id int64, lists int) {
	defer h.lockToChange()()
	h.lagging[id] = lists
}

// isListed reports whether a list shows the item, and counts the list against its lag.
func (h *Hub) isListed(id int64) bool {
	if h.lagging[id] == 0 {
		return true
	}
	h.lagging[id]--
	return false
}

func (c *Comment) copy() Comment {
	other := *c
	other.Earlier, other.Reactions = slices.Clone(c.Earlier), slices.Clone(c.Reactions)
	return other
}

func (h *Hub) newComment(by string, number int, body string) Comment {
	now := h.now()
	return Comment{ID: h.newID(), Number: number, Author: by, Body: body, CreatedAt: now, UpdatedAt: now}
}

func (r *Repo) commentsOn(number int) []*Comment {
	return filter(r.comments, func(c *Comment) bool { return c.Number == number })
}

func (r *Repo) findComment(id int64) *Comment {
	return find(r.comments, func(c *Comment) bool { return c.ID == id })
}

func (r *Repo) mustComment(id int64) *Comment { return must(r, r.findComment(id), "comment %d", id) }

func (r *Repo) comment(by string, issue *Issue, body string) *Comment {
	comment := r.hub.newComment(by, issue.Number, body)
	r.comments = append(r.comments, &comment)
	r.emitComment("created", by, &comment, nil)
	return &comment
}

func (r *Repo) editComment(by string, comment *Comment, body string) {
	changes := object{"body": object{"from": comment.Body}}
	comment.Earlier, comment.Body, comment.UpdatedAt = append(comment.Earlier, comment.Body), body, r.hub.now()
	r.emitComment("edited", by, comment, object{"changes": changes})
}

func (r *Repo) emitComment(action, by string, comment *Comment, more object) {
	issue := r.findIssue(comment.Number)
	issue.UpdatedAt = r.hub.now()
	r.emit("issue_comment", by, object{"action": action, "issue": r.issueJSON(issue), "comment": r.commentJSON(comment)}.with(more))
}

func (r *Repo) commentJSON(c *Comment) object {
	web := fmt.Sprintf("%s#issuecomment-%d", r.issueURL(r.findIssue(c.Number)), c.ID)
	return entity("IC", c.ID, r.apiURL("/issues/comments/%d", c.ID), web).with(r.authorJSON(c.Author)).with(object{
		"body": c.Body, "issue_url": r.apiURL("/issues/%d", c.Number), "created_at": c.CreatedAt, "updated_at": c.UpdatedAt,
	})
}

func listComments(c *call) *response {
	shown := filter(c.repo.commentsOn(c.issue.Number), func(comment *Comment) bool { return c.isListed(comment.ID) })
	return page(c, shown, c.repo.commentJSON)
}

// withComment checks the text of a new or edited comment, and hands it to a handler.
func withComment(handle func(c *call, body string) *response) func(*call) *response {
	return withBody(func(c *call, asked struct{ Body string }) *response {
		if refusal := checkRequired("body", asked.Body, maxBodyChars); refusal != nil {
			return refusal
		}
		return handle(c, asked.Body)
	})
}

func createComment(c *call, body string) *response {
	return created(c.repo.commentJSON(c.repo.comment(c.actor(), c.issue, body)))
}

func editComment(c *call, body string) *response {
	c.repo.editComment(c.actor(), c.comment, body)
	return ok(c.repo.commentJSON(c.comment))
}

func reactToComment(c *call) *response { return c.react(&c.comment.Reactions) }

// TurnStatus is the comment in which agentfix reports on one turn.
type TurnStatus struct {
	Comment
	// State is "queued", "working" or the turn's outcome.
	State string
}

// Ended reports whether the turn has its outcome.
func (s TurnStatus) Ended() bool { return s.State != "" && s.State != "queued" && s.State != "working" }

var statusMarker = regexp.MustCompile(`<!-- agentfix:status turn=\S+ state=(\w+) -->`)

// TurnStatuses lists agentfix's status comments on an issue or a pull request, oldest first.
func (r *Repo) TurnStatuses(number int) (statuses []TurnStatus) {
	for _, comment := range r.Comments(number) {
		if match := statusMarker.FindStringSubmatch(comment.Body); match != nil && comment.Author == Bot {
			statuses = append(statuses, TurnStatus{comment, match[1]})
		}
	}
	return statuses
}
