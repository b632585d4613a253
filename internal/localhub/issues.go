package localhub

import (
	"slices"
	"strings"
	"time"
)

// Issue is an issue, or what a pull request has in common with one.
type Issue struct {
	ID          int64
	Number      int
	URL         string
	Title, Body string
	Author      string
	Closed      bool
	Labels      []string
	Reactions   []Reaction
	CreatedAt   time.Time
	UpdatedAt   time.Time

	closedAt time.Time
	pull     *PullDetails
}

// Reaction is an emoji that someone gave.
type Reaction struct{ By, Content string }

// OpenIssue opens an issue and returns its number. Labels are applied in the author's name, as a template's are.
func (r *Repo) OpenIssue(by, title, body string, labels ...string) int {
	defer r.hub.lockToChange()()
	issue := r.addIssue(by, title, body)
	issue.Labels = slices.Clone(labels)
	r.emitIssue("opened", by, issue, nil)
	for _, label := range labels {
		r.emitIssue("labeled", by, issue, object{"label": r.labelJSON(label)})
	}
	return issue.Number
}

// Edit replaces the title and the body of an issue or a pull request. An empty title is left as it is.
func (r *Repo) Edit(by string, number int, title, body string) {
	defer r.hub.lockToChange()()
	r.edit(by, r.mustIssue(number), title, body)
}

// Label adds a label to an issue or a pull request.
func (r *Repo) Label(by string, number int, label string) {
	defer r.hub.lockToChange()()
	r.label(by, r.mustIssue(number), label)
}

// Unlabel removes a label.
func (r *Repo) Unlabel(by string, number int, label string) {
	defer r.hub.lockToChange()()
	issue := r.mustIssue(number)
	issue.Labels = slices.DeleteFunc(issue.Labels, func(l string) bool { return strings.EqualFold(l, label) })
	r.emitIssue("unlabeled", by, issue, object{"label": r.labelJSON(label)})
}

// Close closes an issue, or a pull request without merging it.
func (r *Repo) Close(by string, number int) {
	defer r.hub.lockToChange()()
	r.close(by, r.mustIssue(number))
}

// Reopen opens an issue or a pull request again.
func (r *Repo) Reopen(by string, number int) {
	defer r.hub.lockToChange()()
	issue := r.mustIssue(number)
	issue.Closed, issue.closedAt = false, time.Time{}
	if issue.pull != nil {
		r.trackHead(issue)
	}
	r.emitIssue("reopened", by, issue, nil)
}

// Issue reads an issue or a pull request.
func (r *Repo) Issue(number int) Issue {
	defer r.hub.lock()()
	return r.copyIssue(r.mustIssue(number))
}

func (r *Repo) copyIssue(issue *Issue) Issue {
	c := *issue
	c.URL, c.Labels, c.Reactions, c.pull = r.issueURL(issue), slices.Clone(c.Labels), slices.Clone(c.Reactions), nil
	return c
}

func (r *Repo) findIssue(number int) *Issue {
	return find(r.issues, func(issue *Issue) bool { return issue.Number == number })
}

func (r *Repo) mustIssue(number int) *Issue { return must(r, r.findIssue(number), "#%d", number) }

func (r *Repo) addIssue(by, title, body string) *Issue {
	issue := &Issue{ID: r.hub.newID(), Number: len(r.issues) + 1, Title: title, Body: body, Author: by, CreatedAt: r.hub.now()}
	r.issues = append(r.issues, issue)
	return issue
}

func (r *Repo) edit(by string, issue *Issue, title, body string) {
	changes := object{}
	if title != "" && title != issue.Title {
		changes["title"], issue.Title = object{"from": issue.Title}, title
	}
	if body != issue.Body {
		changes["body"], issue.Body = object{"from": issue.Body}, body
	}
	if len(changes) > 0 {
		r.emitIssue("edited", by, issue, object{"changes": changes})
	}
}

func (r *Repo) label(by string, issue *Issue, label string) {
	if !slices.ContainsFunc(issue.Labels, func(l string) bool { return strings.EqualFold(l, label) }) {
		issue.Labels = append(issue.Labels, label)
		r.emitIssue("labeled", by, issue, object{"label": r.labelJSON(label)})
	}
}

func (r *Repo) close(by string, issue *Issue) {
	if !issue.Closed {
		issue.Closed, issue.closedAt = true, r.hub.now()
		r.emitIssue("closed", by, issue, nil)
	}
}

// emitIssue records and announces a change to an issue or a pull request.
func (r *Repo) emitIssue(action, by string, issue *Issue, more object) {
	issue.UpdatedAt = r.hub.now()
	if issue.pull != nil {
		r.emit("pull_request", by, object{"action": action, "number": issue.Number, "pull_request": r.pullJSON(issue)}.with(more))
	} else {
		r.emit("issues", by, object{"action": action, "issue": r.issueJSON(issue)}.with(more))
	}
}

func (r *Repo) issueURL(issue *Issue) string {
	if issue.pull != nil {
		return r.webURL("/pull/%d", issue.Number)
	}
	return r.webURL("/issues/%d", issue.Number)
}

func (i *Issue) state() string {
	if i.Closed {
		return "closed"
	}
	return "open"
}

// commonJSON gives the fields that issues and pull requests share.
func (r *Repo) commonJSON(kind, api string, issue *Issue) object {
	return entity(kind, issue.ID, api, r.issueURL(issue)).with(r.authorJSON(issue.Author)).with(object{
		"number": issue.Number, "title": issue.Title, "body": orNull(issue.Body), "state": issue.state(),
		"labels": each(issue.Labels, r.labelJSON), "locked": false, "assignee": nil, "milestone": nil,
		"created_at": issue.CreatedAt, "updated_at": issue.UpdatedAt, "closed_at": orNull(issue.closedAt),
	})
}

func (r *Repo) issueJSON(issue *Issue) object {
	api := r.apiURL("/issues/%d", issue.Number)
	o := r.commonJSON("I", api, issue).urls(api, "comments events labels").
		with(object{"repository_url": r.apiURL(""), "comments": len(r.commentsOn(issue.Number))})
	if issue.pull != nil {
		o["pull_request"] = object{
			"url": r.apiURL("/pulls/%d", issue.Number), "html_url": r.issueURL(issue), "merged_at": orNull(issue.pull.mergedAt),
		}.urls(r.issueURL(issue), "diff patch")
	}
	return o
}

func getIssue(c *call) *response { return ok(c.repo.issueJSON(c.issue)) }

func addLabels(c *call) *response {
	var asked struct{ Labels []string }
	if !c.decode(&asked) || len(asked.Labels) == 0 {
		return invalid("labels", "")
	}
	for _, label := range asked.Labels {
		c.repo.label(c.actor(), c.issue, label)
	}
	return ok(each(c.issue.Labels, c.repo.labelJSON))
}

func reactToIssue(c *call) *response { return c.react(&c.issue.Reactions) }

func (c *call) react(reactions *[]Reaction) *response {
	var asked struct{ Content string }
	if !c.decode(&asked) || !slices.Contains(strings.Fields("+1 -1 laugh confused heart hooray rocket eyes"), asked.Content) {
		return invalid("content", "")
	}
	id := c.newID()
	body := object{"id": id, "node_id": nodeID("REA", id), "user": c.userJSON(c.token.user), "content": asked.Content, "created_at": c.now()}
	reaction := Reaction{By: c.actor(), Content: asked.Content}
	if slices.Contains(*reactions, reaction) {
		return ok(body)
	}
	*reactions = append(*reactions, reaction)
	return created(body)
}
