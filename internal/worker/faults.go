package worker

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/publish"
)

const (
	maxCrashes  = 3
	firstWait   = 500 * time.Millisecond
	longestWait = time.Minute
	// outageWait is short, so that work that waited goes out soon after GitHub is back.
	outageWait = 3 * time.Second
	// A step is tried this often while GitHub answers other requests. Paid-for work gets more tries.
	triesBeforeWork = 3
	triesAfterWork  = 5
	// partialOutage is how long paid-for work waits for the one part of GitHub that it needs.
	partialOutage = time.Hour
)

// errNothingToDo ends a turn that has found no work and has shown no sign of itself.
var errNothingToDo = errors.New("nothing to do")

// postponed puts a request or turn back in the queue.
type postponed struct{ wait time.Duration }

func (p postponed) Error() string { return "postponed by " + p.wait.String() }

// passing reports whether the step that failed may work later.
func passing(err error) bool {
	return publish.IsPassing(err) || publish.IsPush(err, git.NotFastForward) || errors.As(err, &fetchError{})
}

// refusedForGood reports whether GitHub has answered, and would answer the same again.
func refusedForGood(err error) bool {
	return !passing(err) && errors.As(err, new(*github.Error))
}

var gitUnavailable = regexp.MustCompile(`(returned error:|HTTP) 50[234]`)

// unavailable reports whether a service of GitHub's is down, as opposed to failing on this one request.
func unavailable(err error) bool {
	status := github.Status(err)
	return status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout || gitUnavailable.MatchString(err.Error())
}

// backOff is the wait before another try at something that has failed since then.
func backOff(since time.Time) time.Duration {
	return min(max(firstWait, time.Since(since)/10), longestWait)
}

// patience returns how long to wait before a failed step is tried again, or zero to give it up.
// An outage or a rate limit is waited out, however long it lasts.
func (t *turn) patience(ctx context.Context, err error) time.Duration {
	if wait := github.RetryAfter(err); wait > 0 && passing(err) {
		return wait
	}
	if t.wasTransferred(ctx) {
		return soon
	}
	if !passing(err) {
		return 0
	}
	if _, probe := t.GitHub.Get(ctx); github.IsTransient(probe) {
		return max(github.RetryAfter(probe), min(max(outageWait, time.Since(t.Created)/100), longestWait))
	}
	if t.Result != nil && unavailable(err) && time.Since(t.Progress.Ended) < partialOutage {
		return backOff(t.Progress.Ended)
	}
	tries := triesBeforeWork
	if t.Result != nil {
		tries = triesAfterWork
	}
	if t.Progress.Faults++; t.Progress.Faults >= tries {
		return 0
	}
	return firstWait << (t.Progress.Faults - 1)
}

// explain says what went wrong in a way that a maintainer can act on.
func explain(err error) *task.Problem {
	var problem *task.Problem
	switch {
	case errors.As(err, &problem):
		return problem
	case errors.Is(err, github.ErrNoAccess), errors.Is(err, git.ErrNoAccess):
		return &task.Problem{
			Reason: "GitHub did not let agentfix read this repository.", Log: err.Error(),
			Remedy: "Check that the App is installed on it, and is not suspended.",
		}
	case errors.As(err, &fetchError{}):
		return &task.Problem{
			Reason: "The repository could not be cloned or fetched.", Log: err.Error(),
			Remedy: "Check that the server can reach GitHub over git, and has free disk space.",
		}
	case errors.As(err, new(*github.Error)):
		return &task.Problem{
			Reason: "A request to GitHub failed.", Log: err.Error(),
			Remedy: "Check GitHub's status and the App's permissions.",
		}
	default:
		return &task.Problem{
			Reason: "agentfix met an error of its own.", Log: err.Error(),
			Remedy: "Ask the server's operator to look at its log.",
		}
	}
}
