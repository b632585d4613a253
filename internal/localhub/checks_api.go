package localhub

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
)

const (
	maxSummaryBytes       = 65535
	maxAnnotationsPerCall = 50
)

// pullsAtJSON lists the open pull requests whose head is a commit. Those from forks are left out, as on GitHub.
func (r *Repo) pullsAtJSON(sha string) []object {
	pulls := filter(r.openPulls(), func(issue *Issue) bool { return issue.pull.HeadSHA == sha && issue.pull.HeadRepo == r })
	repo := object{"id": r.ID, "url": r.apiURL(""), "name": r.name}
	return each(pulls, func(issue *Issue) object {
		return object{
			"id": issue.ID, "number": issue.Number, "url": r.apiURL("/pulls/%d", issue.Number),
			"head": object{"ref": issue.pull.Head, "sha": sha, "repo": repo},
			"base": object{"ref": issue.pull.Base, "sha": issue.pull.baseSHA, "repo": repo},
		}
	})
}

// checkStateJSON gives the fields that a run and its suite share.
func (r *Repo) checkStateJSON(check *Check, conclusion string) object {
	status := "completed"
	if conclusion == "" {
		status = "in_progress"
	}
	return object{
		"status": status, "conclusion": orNull(conclusion), "head_sha": check.SHA,
		"app": r.hub.appJSON(check.App), "pull_requests": r.pullsAtJSON(check.SHA),
	}
}

// suiteJSON sums up the runs of one App on one commit.
func (r *Repo) suiteJSON(member *Check) object {
	ofApp := func(check *Check) bool { return check.App == member.App }
	conclusions := each(filter(r.latestChecks(member.SHA), ofApp), func(check *Check) string { return check.Conclusion })
	conclusion := "success"
	for _, worse := range []string{"cancelled", "timed_out", "failure", ""} {
		if slices.Contains(conclusions, worse) {
			conclusion = worse
		}
	}
	return r.checkStateJSON(member, conclusion).with(object{
		"id": find(r.checksOf(member.SHA), ofApp).ID, "head_branch": orNull(cmp.Or(r.branchesAt(member.SHA)...)),
	})
}

func (r *Repo) checkJSON(check *Check) object {
	api := r.apiURL("/check-runs/%d", check.ID)
	o := entity("CR", check.ID, api, r.webURL("/runs/%d", check.ID)).with(r.checkStateJSON(check, check.Conclusion)).with(object{
		"name": check.Name, "external_id": check.ExternalID, "details_url": orNull(check.DetailsURL),
		"started_at": check.startedAt, "completed_at": nil, "check_suite": r.suiteJSON(check),
		"output": object{
			"title": orNull(check.Title), "summary": orNull(check.Summary), "text": nil, "annotations_count": len(check.Annotations),
		}.urls(api, "annotations"),
	})
	if check.Conclusion != "" {
		o["completed_at"] = check.startedAt
	}
	return o
}

func (r *Repo) statusJSON(status *Status) object {
	return object{
		"id": status.id, "node_id": nodeID("SC", status.id), "url": r.apiURL("/statuses/%s", status.SHA),
		"context": status.Context, "state": status.State, "description": orNull(status.Description),
		"target_url": nil, "avatar_url": nil, "created_at": status.createdAt, "updated_at": status.createdAt,
	}
}

type checkRequest struct {
	Name       string `json:"name"`
	SHA        string `json:"head_sha"`
	Conclusion string `json:"conclusion"`
	ExternalID string `json:"external_id"`
	DetailsURL string `json:"details_url"`
	Output     struct {
		Title       string       `json:"title"`
		Summary     string       `json:"summary"`
		Annotations []Annotation `json:"annotations"`
	} `json:"output"`
}

// validate gives GitHub's refusal of an output that is too large, or nil.
func (asked checkRequest) validate() *response {
	switch {
	case len(asked.Output.Summary) > maxSummaryBytes:
		return invalid("summary", fmt.Sprintf("summary exceeds a maximum bytesize of %d", maxSummaryBytes))
	case len(asked.Output.Annotations) > maxAnnotationsPerCall:
		return invalid("annotations", fmt.Sprintf("No more than %d items are allowed", maxAnnotationsPerCall))
	}
	return nil
}

func noSuchCommit(rev string) *response {
	return unprocessable("No commit found for SHA: " + rev)
}

func createCheck(c *call, asked checkRequest) *response {
	if refusal := cmp.Or(asked.validate(), checkRequired("name", asked.Name, maxTitleChars)); refusal != nil {
		return refusal
	}
	if asked.SHA == "" || c.repo.resolve(asked.SHA) != asked.SHA {
		return noSuchCommit(asked.SHA)
	}
	check := &Check{
		App: AppSlug, Name: asked.Name, SHA: asked.SHA, Conclusion: asked.Conclusion, ExternalID: asked.ExternalID, DetailsURL: asked.DetailsURL,
		Title: asked.Output.Title, Summary: asked.Output.Summary, Annotations: asked.Output.Annotations,
	}
	c.repo.addCheck(check)
	return created(c.repo.checkJSON(check))
}

// updateCheck takes a new output, and adds its annotations to those that the run has.
func updateCheck(c *call, asked checkRequest) *response {
	check := find(c.repo.checks, func(check *Check) bool { return check.ID == c.id("id") && check.App == AppSlug })
	if check == nil {
		return notFound()
	}
	if refusal := asked.validate(); refusal != nil {
		return refusal
	}
	check.Title, check.Summary = cmp.Or(asked.Output.Title, check.Title), cmp.Or(asked.Output.Summary, check.Summary)
	check.Annotations = append(check.Annotations, asked.Output.Annotations...)
	return ok(c.repo.checkJSON(check))
}

func listChecks(c *call) *response {
	sha := c.repo.resolve(c.req.PathValue("ref"))
	if sha == "" {
		return noSuchCommit(c.req.PathValue("ref"))
	}
	checks := c.repo.latestChecks(sha)
	slices.Reverse(checks)
	return pageIn(c, object{}, "check_runs", checks, c.repo.checkJSON)
}

func getStatus(c *call) *response {
	r, sha := c.repo, c.repo.resolve(c.req.PathValue("ref"))
	if sha == "" {
		return notFound()
	}
	statuses := filter(r.statuses, func(status *Status) bool { return status.SHA == sha })
	states := each(statuses, func(status *Status) string { return status.State })
	state := "success"
	if slices.Contains(states, "failure") || slices.Contains(states, "error") {
		state = "failure"
	} else if len(states) == 0 || slices.Contains(states, "pending") {
		state = "pending"
	}
	commit := r.apiURL("/commits/%s", sha)
	combined := object{"state": state, "sha": sha, "repository": r.json(), "commit_url": commit, "url": commit + "/status"}
	return pageIn(c, combined, "statuses", statuses, r.statusJSON)
}

func getJobLog(c *call) *response {
	job := find(c.repo.checks, func(check *Check) bool { return check.ID == c.id("id") && check.App == Actions && check.Log != "" })
	if job == nil {
		return notFound()
	}
	return &response{status: http.StatusFound, header: http.Header{"Location": {c.store(downloadPath, download{data: []byte(job.Log)})}}}
}
