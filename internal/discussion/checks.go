package discussion

import (
	"context"
	"fmt"
	"slices"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/github"
)

// Failure is a CI check that failed on a pull request's head.
type Failure struct {
	task.FailedCheck
	// Items name this failure of this commit, and the way in which it failed.
	Items []string `json:"items"`
	// NotChased is the reason to report the failure and leave it alone, if there is one.
	NotChased string `json:"not_chased,omitempty"`
}

// check is a check run or a commit status.
type check struct {
	name, url string
	// job is zero for a commit status, which has no log.
	job             int64
	pending, failed bool
}

// Failures returns the failed checks of head that are not in handled. It returns
// none while any check is still running. The check named own is ours, and is left out.
func (r *Reader) Failures(ctx context.Context, head, base, own string, handled map[string]bool) ([]Failure, error) {
	checks, err := r.checks(ctx, head)
	if err != nil || slices.ContainsFunc(checks, func(c check) bool { return c.pending }) {
		return nil, err
	}
	item := func(c check) string { return "check/" + head + "/" + c.name }
	checks = slices.DeleteFunc(checks, func(c check) bool { return !c.failed || c.name == own || handled[item(c)] })
	if len(checks) == 0 {
		return nil, nil
	}
	onBase, err := r.checks(ctx, base)
	if err != nil {
		return nil, err
	}

	failures := make([]Failure, 0, len(checks))
	for _, c := range checks {
		failure := Failure{FailedCheck: task.FailedCheck{Name: c.name, URL: c.url}, Items: []string{item(c)}}
		if slices.ContainsFunc(onBase, func(b check) bool { return b.failed && b.name == c.name }) {
			failure.NotChased = "it also fails on the base branch"
		} else if err := r.attachLog(ctx, &failure, c.job, handled); err != nil {
			return nil, err
		}
		failures = append(failures, failure)
	}
	return failures, nil
}

func (r *Reader) attachLog(ctx context.Context, failure *Failure, job int64, handled map[string]bool) error {
	var log string
	if job != 0 {
		var err error
		// A refusal means that there is no log for us, as with a check from outside GitHub Actions.
		if log, err = r.github.JobLog(ctx, job); github.IsTransient(err) || ctx.Err() != nil {
			return fmt.Errorf("reading the log of %s: %w", failure.Name, err)
		}
	}
	var signature string
	if failure.Log, signature = excerpt(log); failure.Log == "" {
		failure.NotChased = "it has no log that agentfix can read"
		return nil
	}
	signatureItem := "failure/" + failure.Name + "/" + signature
	if handled[signatureItem] {
		failure.NotChased = "it failed the same way before"
	}
	failure.Items = append(failure.Items, signatureItem)
	return nil
}

func (r *Reader) checks(ctx context.Context, commit string) ([]check, error) {
	// A refusal is no error: an installation that may not read one kind of check still gets the other kind, and its reviews.
	runs, err := r.github.CheckRuns(ctx, commit)
	if err != nil && !github.IsRefusal(err) {
		return nil, fmt.Errorf("reading the checks: %w", err)
	}
	statuses, err := r.github.Statuses(ctx, commit)
	if github.IsTransient(err) || ctx.Err() != nil {
		return nil, fmt.Errorf("reading the commit statuses: %w", err)
	}
	checks := make([]check, 0, len(runs)+len(statuses))
	for _, run := range runs {
		checks = append(checks, check{
			name: run.Name, url: run.URL, job: run.ID,
			pending: run.Status != "completed", failed: run.Conclusion == "failure" || run.Conclusion == "timed_out",
		})
	}
	for _, status := range statuses {
		checks = append(checks, check{
			name: status.Context, url: status.URL,
			pending: status.State == "pending", failed: status.State == "failure" || status.State == "error",
		})
	}
	return checks, nil
}
