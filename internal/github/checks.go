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
	DetailsURL string      `json:"details_url"`
	ExternalID string      `json:"external_id"`
}

// CheckOutput is what a check run shows.
type CheckOutput struct {
	Title   string `json:"title"`
	Summary string `json:"summary"`
	Text    string `json:"text"`
}

// NewCheckRun describes a finished check. Summary may hold 65,535 bytes.
type NewCheckRun struct {
	Name, SHA, Conclusion  string
	Title, Summary         string
	ExternalID, DetailsURL string
	Annotations            []Annotation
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
	ID      int64  `json:"id"`
	Context string `json:"context"`
	// State is "pending", "success", "failure" or "error".
	State       string `json:"state"`
	Description string `json:"description"`
	URL         string `json:"target_url"`
}

type annotatedOutput struct {
	Title       string       `json:"title"`
	Summary     string       `json:"summary"`
	Annotations []Annotation `json:"annotations,omitempty"`
}

// CreateCheckRun publishes a finished check. Only an App may. If a later batch of annotations fails,
// the run is returned with the error.
func (r *Repo) CreateCheckRun(ctx context.Context, check NewCheckRun) (CheckRun, error) {
	first := min(len(check.Annotations), annotationsPerRequest)
	run, err := call[CheckRun](ctx, r.client, post(r.path("/check-runs"), struct {
		Name       string          `json:"name"`
		SHA        string          `json:"head_sha"`
		Status     string          `json:"status"`
		Conclusion string          `json:"conclusion"`
		ExternalID string          `json:"external_id,omitempty"`
		DetailsURL string          `json:"details_url,omitempty"`
		Output     annotatedOutput `json:"output"`
	}{
		check.Name, check.SHA, "completed", check.Conclusion, check.ExternalID, check.DetailsURL,
		annotatedOutput{check.Title, check.Summary, check.Annotations[:first]},
	}))
	if err != nil {
		return run, err
	}
	for batch := range slices.Chunk(check.Annotations[first:], annotationsPerRequest) {
		err := r.client.do(ctx, patch(r.path("/check-runs/%d", run.ID), struct {
			Output annotatedOutput `json:"output"`
		}{annotatedOutput{check.Title, check.Summary, batch}}))
		if err != nil {
			return run, err
		}
	}
	return run, nil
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
