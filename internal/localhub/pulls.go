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

var closingKeyword = regexp.MustCompile(`(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#(\d+)`)

// Pull is a pull request.
type Pull struct {
	Issue
	PullDetails
}

// PullDetails is what a pull request has beyond an issue.
type PullDetails struct {
	// Head and Base are branches.
	Head, Base string
	HeadSHA    string
	HeadRepo   *Repo
	Draft      bool
	Merged     bool
	// Reviewers are those who were asked to review.
	Reviewers []string

	baseSHA  string
	mergedAt time.Time
}

// PullSpec describes a new pull request.
type PullSpec struct {
	Title string `json:"title"`
	Body  string `json:"body"`
	Head  string `json:"head"`
	// Base defaults, for a person, to the default branch.
	Base  string `json:"base"`
	Draft bool   `json:"draft"`
	// Fork holds Head, if the repository itself does not.
	Fork *Repo `json:"-"`
}

// OpenPull opens a pull request and returns its number.
func (r *Repo) OpenPull(by string, spec PullSpec) int {
	defer r.hub.lockToChange()()
	spec.Base, spec.Title = cmp.Or(spec.Base, r.defaultBranch), cmp.Or(spec.Title, "Merge "+spec.Head)
	issue, refusal := r.openPull(by, spec)
	if refusal != nil {
		r.hub.fatalf("opening a pull request: %s", encode(refusal.body))
	}
	return issue.Number
}

// Merge merges a pull request. Into the default branch, that closes the issues that its body says it fixes.
func (r *Repo) Merge(by string, number int) {
	defer r.hub.lockToChange()()
	issue := r.mustPull(number)
	pull := issue.pull
	tree, clean := r.mergeTree(pull)
	if !clean || issue.Closed {
		r.hub.fatalf("#%d is closed or has conflicts", number)
	}
	merge := r.Git("commit-tree", tree, "-p", r.branches[pull.Base], "-p", pull.HeadSHA, "-m", fmt.Sprintf("Merge pull request #%d", number))
	r.Git("update-ref", "refs/heads/"+pull.Base, merge)
	pull.Merged, pull.mergedAt = true, r.hub.now()
	r.close(by, issue)
	r.recordPushes(by)
	for _, match := range closingKeyword.FindAllStringSubmatch(issue.Body, -1) {
		fixed, _ := strconv.Atoi(match[1])
		if other := r.findIssue(fixed); other != nil && pull.Base == r.defaultBranch {
			r.close(by, other)
		}
	}
}

// SetDraft turns a pull request into a draft, or makes it ready for review.
func (r *Repo) SetDraft(by string, number int, draft bool) {
	defer r.hub.lockToChange()()
	r.setDraft(by, r.mustPull(number), draft)
}

// Pull reads a pull request.
func (r *Repo) Pull(number int) Pull {
	defer r.hub.lock()()
	return r.copyPull(r.mustPull(number))
}

// Pulls lists the pull requests, open or not, oldest first.
func (r *Repo) Pulls() []Pull {
	defer r.hub.lock()()
	return each(r.pulls(), r.copyPull)
}

func (r *Repo) copyPull(issue *Issue) Pull {
	pull := Pull{r.copyIssue(issue), *issue.pull}
	pull.Reviewers = slices.Clone(pull.Reviewers)
	return pull
}

func (r *Repo) pulls() []*Issue {
	return filter(r.issues, func(issue *Issue) bool { return issue.pull != nil })
}

func (r *Repo) openPulls() []*Issue {
	return filter(r.pulls(), func(issue *Issue) bool { return !issue.Closed })
}

func (r *Repo) findPull(number int) *Issue {
	return find(r.pulls(), func(issue *Issue) bool { return issue.Number == number })
}

func (r *Repo) mustPull(number int) *Issue {
	return must(r, r.findPull(number), "pull request #%d", number)
}

func (r *Repo) openPull(by string, spec PullSpec) (*Issue, *response) {
	pull := &PullDetails{Head: spec.Head, Base: spec.Base, HeadRepo: cmp.Or(spec.Fork, r), Draft: spec.Draft}
	if refusal := cmp.Or(checkRequired("title", spec.Title, maxTitleChars), checkLength("body", spec.Body, maxBodyChars)); refusal != nil {
		return nil, refusal
	}
	head := pull.HeadRepo.branches[pull.Head]
	switch {
	case r.branches[pull.Base] == "":
		return nil, invalid("base", "")
	case head == "":
		return nil, invalid("head", "")
	case slices.ContainsFunc(r.openPulls(), func(i *Issue) bool { return i.pull.label() == pull.label() && i.pull.Base == pull.Base }):
		return nil, invalid("base", "A pull request already exists for "+pull.label()+".")
	case r.isAncestor(head, r.branches[pull.Base]):
		return nil, invalid("base", fmt.Sprintf("No commits between %s and %s", pull.Base, pull.Head))
	case pull.Draft && r.noDrafts:
		return nil, invalid("draft", noDraftsMessage)
	}
	issue := r.addIssue(by, spec.Title, spec.Body)
	issue.pull = pull
	r.trackHead(issue)
	r.emitIssue("opened", by, issue, nil)
	return issue, nil
}

const noDraftsMessage = "Draft pull requests are not supported in this repository."

func (p *PullDetails) label() string { return p.HeadRepo.owner.Login + ":" + p.Head }

// trackHead brings a pull request up to date with its head branch. As on GitHub, the base's commit
// is noted only now, and so goes stale.
func (r *Repo) trackHead(issue *Issue) {
	pull := issue.pull
	pull.HeadSHA, pull.baseSHA = pull.HeadRepo.branches[pull.Head], r.branches[pull.Base]
	ref := fmt.Sprintf("refs/pull/%d/head", issue.Number)
	if pull.HeadRepo == r {
		r.Git("update-ref", ref, pull.HeadSHA)
	} else {
		r.Git("fetch", "--", pull.HeadRepo.Dir, "+"+pull.HeadSHA+":"+ref)
	}
	r.moveReviewComments(issue)
}

// updatePulls updates the pull requests that a push to source, which is r or a fork of it, bears on.
func (r *Repo) updatePulls(source *Repo, push Push) {
	for _, issue := range r.openPulls() {
		isHead := issue.pull.HeadRepo == source && issue.pull.Head == push.Branch
		isBase := source == r && issue.pull.Base == push.Branch
		switch {
		case push.After == "" && (isHead || isBase):
			r.close(push.By, issue)
		case isHead:
			r.trackHead(issue)
			r.emitIssue("synchronize", push.By, issue, object{"before": push.Before, "after": push.After})
		}
	}
}

func (r *Repo) setDraft(by string, issue *Issue, draft bool) {
	if issue.pull.Draft == draft {
		return
	}
	action := "ready_for_review"
	if issue.pull.Draft = draft; draft {
		action = "converted_to_draft"
	}
	r.emitIssue(action, by, issue, nil)
}

func (r *Repo) mergeTree(pull *PullDetails) (tree string, clean bool) {
	out, err := r.tryGit(nil, "merge-tree", "--write-tree", r.branches[pull.Base], pull.HeadSHA)
	return strings.TrimSpace(out), err == nil
}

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

func getPull(c *call) *response {
	o := c.repo.pullJSON(c.issue)
	if !c.issue.Closed {
		_, clean := c.repo.mergeTree(c.issue.pull)
		if o["mergeable"], o["mergeable_state"] = clean, "dirty"; clean {
			o["mergeable_state"] = "clean"
		}
	}
	return ok(o)
}

func listPulls(c *call) *response {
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
	return page(c, pulls, c.repo.listedPullJSON)
}

func createPull(c *call, spec PullSpec) *response {
	spec.Head = strings.TrimPrefix(spec.Head, c.repo.owner.Login+":")
	issue, refusal := c.repo.openPull(c.actor(), spec)
	if refusal != nil {
		return refusal
	}
	return created(c.repo.pullJSON(issue))
}

func editPull(c *call) *response {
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

func requestReview(c *call, asked struct{ Reviewers []string }) *response {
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
