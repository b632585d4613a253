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

func (r *Repo) mustPull(number int) *Issue {
	issue := r.mustIssue(number)
	if issue.pull == nil {
		r.hub.fatalf("#%d is not a pull request", number)
	}
	return issue
}

func (r *Repo) openPull(by string, spec PullSpec) (*Issue, *answer) {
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
