package repository

import (
	"context"
	"errors"
	"net/http"
	"regexp"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/git"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/publish"
	"github.com/agentfix/agentfix/internal/run"
)

// FetchError is a failure to read the remote with git, which is worth another try.
type FetchError struct{ error }

func (e FetchError) Unwrap() error { return e.error }

// IsTransient reports whether the step that failed may work later.
func IsTransient(err error) bool {
	return github.IsTransient(err) || publish.IsPush(err, git.Transient) || publish.IsPush(err, git.NotFastForward) || errors.As(err, &FetchError{})
}

// IsRefusal reports whether GitHub has answered, and would answer the same again.
func IsRefusal(err error) bool { return !IsTransient(err) && errors.As(err, new(*github.Error)) }

var gitUnavailable = regexp.MustCompile(`(returned error:|HTTP) 50[234]`)

// Diagnose finds out, by asking GitHub if need be, what kind of fault an error is.
func (c *Client) Diagnose(ctx context.Context, err error) run.Fault {
	switch wait := github.RetryAfter(err); {
	case wait > 0 && IsTransient(err):
		return run.Fault{Kind: run.RateLimited, RetryAfter: wait}
	case c.wasTransferred(ctx):
		return run.Fault{Kind: run.Transferred}
	case !IsTransient(err):
		return run.Fault{Kind: run.Permanent}
	}
	if _, probe := c.GitHub.Get(ctx); github.IsTransient(probe) {
		return run.Fault{Kind: run.Outage, RetryAfter: github.RetryAfter(probe)}
	}
	status := github.Status(err)
	if status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout || gitUnavailable.MatchString(err.Error()) {
		return run.Fault{Kind: run.ServiceDown}
	}
	return run.Fault{Kind: run.Transient}
}

// wasTransferred reports whether the client belongs to an installation that the repository has left.
// It then drops the client's token, so that the next client finds the new installation.
func (c *Client) wasTransferred(ctx context.Context) bool {
	if moved, _ := c.connector.HasMoved(ctx, c.Repo); !moved {
		return false
	}
	_, err := c.GitHub.Token(ctx, true)
	return errors.Is(err, github.ErrNoAccess)
}

// Explain says what went wrong in a way that a maintainer can act on.
func Explain(err error) task.Problem {
	var problem *task.Problem
	switch {
	case errors.As(err, &problem):
		return *problem
	case errors.Is(err, github.ErrNoAccess), errors.Is(err, git.ErrNoAccess):
		return task.Problem{
			Reason: "GitHub did not let agentfix read this repository.", Log: err.Error(),
			Remedy: "Check that the App is installed on it, and is not suspended.",
		}
	case errors.As(err, &FetchError{}):
		return task.Problem{
			Reason: "The repository could not be cloned or fetched.", Log: err.Error(),
			Remedy: "Check that the server can reach GitHub over git, and has free disk space.",
		}
	case errors.As(err, new(*github.Error)):
		return task.Problem{Reason: "A request to GitHub failed.", Log: err.Error(), Remedy: "Check GitHub's status and the App's permissions."}
	default:
		return task.Problem{Reason: "agentfix met an error of its own.", Log: err.Error(), Remedy: "Ask the server's operator to look at its log."}
	}
}
