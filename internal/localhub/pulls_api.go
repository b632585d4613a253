package localhub

import (
	"cmp"
	"slices"
	"strings"
)

// listedPullJSON is a pull request as lists show it: without "merged" and "mergeable".
func (r *Repo) listedPullJSON(issue *Issue) object {
	pull, api := issue.pull, r.apiURL("/pulls/%d", issue.Number)
	end := func(repo *Repo, branch, sha string) object {
		return object{"label": repo.owner.Login + ":" + branch, "ref": branch, "sha": sha, "repo": repo.json(), "user": r.hub.userJSON(repo.owner)}
	}
	return r.commonJSON("PR", api, issue).with(object{
		"head": end(pull.HeadRepo, pull.Head, pull.HeadSHA), "base": end(r, pull.Base, pull.baseSHA),
		"draft": pull.Draft, "merged_at": orNull(pull.mergedAt), "merge_commit_sha": nil, "auto_merge": nil,
		"requested_reviewers": each(pull.Reviewers, r.hub.loginJSON),
		"_links":              links(api, "comments commits statuses html issue review_comments review_comment self"),
	}).urls(api, "comments commits diff issue patch review_comment review_comments statuses")
}

func (r *Repo) pullJSON(issue *Issue) object {
	return r.listedPullJSON(issue).with(object{
		"merged": issue.pull.Merged, "merged_by": nil, "mergeable": nil, "mergeable_state": "unknown", "maintainer_can_modify": false,
		"comments": len(r.commentsOn(issue.Number)), "review_comments": len(r.reviewCommentsOn(issue.Number)),
	}).set(0, "additions deletions changed_files commits")
}

func (c *call) getPull() *answer {
	o := c.repo.pullJSON(c.issue)
	if !c.issue.Closed {
		_, clean := c.repo.mergeTree(c.issue.pull)
		if o["mergeable"], o["mergeable_state"] = clean, "dirty"; clean {
			o["mergeable_state"] = "clean"
		}
	}
	return ok(o)
}

func (c *call) listPulls() *answer {
	query := c.req.URL.Query()
	state, head, base := cmp.Or(query.Get("state"), "open"), query.Get("head"), query.Get("base")
	pulls := filter(c.repo.pulls(), func(issue *Issue) bool {
		owner, branch, filtered := strings.Cut(head, ":") // GitHub ignores a head without its owner
		return (state == "all" || state == issue.state()) && (base == "" || base == issue.pull.Base) &&
			(!filtered || strings.EqualFold(owner, issue.pull.HeadRepo.owner.Login) && branch == issue.pull.Head)
	})
	direction := cmp.Or(query.Get("direction"), "desc")
	if query.Get("sort") == "updated" {
		slices.SortStableFunc(pulls, func(a, b *Issue) int { return a.UpdatedAt.Compare(b.UpdatedAt) })
		direction = cmp.Or(query.Get("direction"), "asc")
	}
	if direction == "desc" {
		slices.Reverse(pulls)
	}
	return page(c, pulls, c.repo.listedPullJSON, nil)
}

func (c *call) createPull(spec PullSpec) *answer {
	spec.Head = strings.TrimPrefix(spec.Head, c.repo.owner.Login+":")
	issue, refusal := c.repo.openPull(c.actor(), spec)
	if refusal != nil {
		return refusal
	}
	return created(c.repo.pullJSON(issue))
}

func (c *call) editPull() *answer {
	asked := struct{ Title, Body, State string }{Title: c.issue.Title, Body: c.issue.Body}
	if !c.decode(&asked) {
		return badJSON()
	}
	if refusal := cmp.Or(checkRequired("title", asked.Title, maxTitleChars), checkLength("body", asked.Body, maxBodyChars)); refusal != nil {
		return refusal
	}
	c.repo.edit(c.actor(), c.issue, asked.Title, asked.Body)
	if asked.State == "closed" {
		c.repo.close(c.actor(), c.issue)
	}
	return ok(c.repo.pullJSON(c.issue))
}

func (c *call) requestReview(asked struct{ Reviewers []string }) *answer {
	for _, login := range asked.Reviewers {
		if strings.EqualFold(login, c.issue.Author) {
			return unprocessable("Review cannot be requested from pull request author.")
		}
		if c.repo.role(c.users[strings.ToLower(login)]) == None {
			return unprocessable("Reviews may only be requested from collaborators.")
		}
	}
	for _, login := range asked.Reviewers {
		if pull := c.issue.pull; !slices.Contains(pull.Reviewers, login) {
			pull.Reviewers = append(pull.Reviewers, login)
			c.repo.emitIssue("review_requested", c.actor(), c.issue, object{"requested_reviewer": c.loginJSON(login)})
		}
	}
	return created(c.repo.listedPullJSON(c.issue))
}
