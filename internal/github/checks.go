package github

import (
	"context"
	"net/url"
	"slices"
)

const annotationsPerRequest = 50

// CheckRun is one check of a commit.
type CheckRun struct {
	// ID is also the job's id when GitHub Actions made the run.
	ID   int64  `json:"id"`
	Name string `json:"name"`
	// Status is "completed" once Conclusion is set.
	Status     string      `json:"status"`
	Conclusion string      `json:"conclusion"`
	App        AppInfo     `json:"app"`
	Output     CheckOutput `json:"output"`
	URL        string      `json:"html_url"`
	ExternalID string      `json:"external_id"`
}

// CheckOutput is what a check run shows. Summary may hold 65,535 bytes.
type CheckOutput struct {
	Title       string       `json:"title"`
	Summary     string       `json:"summary"`
	Annotations []Annotation `json:"annotations,omitempty"`
}

// NewCheckRun describes a finished check.
type NewCheckRun struct {
	Name       string      `json:"name"`
	SHA        string      `json:"head_sha"`
	Conclusion string      `json:"conclusion"`
	ExternalID string      `json:"external_id,omitempty"`
	DetailsURL string      `json:"details_url,omitempty"`
	Output     CheckOutput `json:"output"`
}

// Annotation ties a message to lines of a file.
type Annotation struct {
	Path      string `json:"path"`
	StartLine int    `json:"start_line"`
	EndLine   int    `json:"end_line"`
	// Level is "notice", "warning" or "failure".
	Level   string `json:"annotation_level"`
	Title   string `json:"title,omitempty"`
	Message string `json:"message"`
}

// CommitStatus is the latest result that one context reported for a commit.
type CommitStatus struct {
	Context string `json:"context"`
	// State is "pending", "success", "failure" or "error".
	State string `json:"state"`
	URL   string `json:"target_url"`
}

// CreateCheckRun publishes a finished check. Only an App may. If a later batch of annotations fails,
// the run is returned with the error.
func (r *Repo) CreateCheckRun(ctx context.Context, check NewCheckRun) (CheckRun, error) {
	all := check.Output.Annotations
	first := min(len(all), annotationsPerRequest)
	check.Output.Annotations = all[:first]
	run, err := call[CheckRun](ctx, r.client, post(r.path("/check-runs"), struct {
		NewCheckRun
		Status string `json:"status"`
	}{check, "completed"}))
	for batch := range slices.Chunk(all[first:], annotationsPerRequest) {
		if check.Output.Annotations = batch; err == nil {
			err = r.client.do(ctx, patch(r.path("/check-runs/%d", run.ID), struct {
				Output CheckOutput `json:"output"`
			}{check.Output}))
		}
	}
	return run, err
}

// CheckRuns lists the latest run of each check of a commit.
func (r *Repo) CheckRuns(ctx context.Context, sha string) ([]CheckRun, error) {
	type page struct {
		Runs []CheckRun `json:"check_runs"`
	}
	return listPages(ctx, r.client, r.path("/commits/%s/check-runs", url.PathEscape(sha)), nil,
		func(p page) ([]CheckRun, bool) { return p.Runs, true })
}

// Statuses lists the latest status of each context of a commit.
func (r *Repo) Statuses(ctx context.Context, sha string) ([]CommitStatus, error) {
	type page struct {
		Statuses []CommitStatus `json:"statuses"`
	}
	return listPages(ctx, r.client, r.path("/commits/%s/status", url.PathEscape(sha)), nil,
		func(p page) ([]CommitStatus, bool) { return p.Statuses, true })
}
