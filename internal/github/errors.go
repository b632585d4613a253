package github

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	gogithub "github.com/google/go-github/v62/github"
)

// Refusals that callers act on. Test for them with errors.Is.
var (
	ErrPullExists       = errors.New("the branch already has an open pull request")
	ErrNoCommits        = errors.New("the branch has no commit that the base lacks")
	ErrDraftUnsupported = errors.New("the repository does not offer draft pull requests")
	ErrInvalidBase      = errors.New("the base branch does not exist")
	// ErrNoAccess means that the installation is gone or suspended, or no longer covers the repository.
	ErrNoAccess = errors.New("the installation has no access to the repository")
)

// defaultRateLimitWait is how long GitHub asks clients to wait when a rate limit names no time.
const defaultRateLimitWait = time.Minute

// Error is a request that GitHub refused or never answered.
type Error struct {
	// Request is the method and path.
	Request string
	// Status is zero when no answer arrived.
	Status int
	// Message is GitHub's own explanation, or the network's.
	Message string
	// RetryAfter is how long GitHub asked us to wait, if it did.
	RetryAfter time.Duration

	kind        error
	rateLimited bool
	// unsent means that we held the request back ourselves.
	unsent bool
}

func (e *Error) Error() string {
	if e.unsent {
		return fmt.Sprintf("%s was held back to stay within GitHub's rate limit", e.Request)
	}
	if e.Status == 0 {
		return fmt.Sprintf("GitHub did not answer %s: %s", e.Request, e.Message)
	}
	return fmt.Sprintf("GitHub answered %d to %s: %s", e.Status, e.Request, e.Message)
}

// Unwrap gives the known refusal that e is, if any.
func (e *Error) Unwrap() error { return e.kind }

// Status is the HTTP status behind err, or zero.
func Status(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Status
	}
	return 0
}

// IsNotFound reports whether the thing asked for does not exist, or was deleted.
func IsNotFound(err error) bool {
	status := Status(err)
	return (status == http.StatusNotFound || status == http.StatusGone) && !errors.Is(err, ErrNoAccess)
}

// IsTransient reports whether the same request may succeed later.
func IsTransient(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && (e.rateLimited || e.Status == 0 || e.Status == http.StatusRequestTimeout || e.Status >= 500)
}

// IsRefusal reports whether GitHub has answered no, and would do so again.
func IsRefusal(err error) bool { return Status(err) != 0 && !IsTransient(err) }

// RetryAfter is how long GitHub asked us to wait, or zero.
func RetryAfter(err error) time.Duration {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.RetryAfter
	}
	return 0
}

// networkError leaves out the URL, whose query may be a signature.
func networkError(request string, err error) *Error {
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err
	}
	return &Error{Request: request, Message: err.Error()}
}

// refusalError reads an answer that go-github has turned into err.
func refusalError(request string, resp *http.Response, err error) *Error {
	e := &Error{Request: request, Status: resp.StatusCode}
	var reset time.Time
	if primary, ok := errors.AsType[*gogithub.RateLimitError](err); ok {
		e.Message, e.rateLimited, reset = primary.Message, true, primary.Rate.Reset.Time
	} else if secondary, ok := errors.AsType[*gogithub.AbuseRateLimitError](err); ok {
		e.Message, e.rateLimited = secondary.Message, true
		e.RetryAfter = secondary.GetRetryAfter()
	} else if plain, ok := errors.AsType[*gogithub.ErrorResponse](err); ok {
		e.Message = errorMessage(plain)
	}
	if e.Message == "" {
		e.Message = http.StatusText(e.Status)
	}
	if e.Status == http.StatusUnprocessableEntity {
		e.kind = knownRefusal(e.Message)
	}

	seconds, headerErr := strconv.Atoi(resp.Header.Get("Retry-After"))
	if e.Status == http.StatusTooManyRequests ||
		e.Status == http.StatusForbidden && (headerErr == nil || strings.Contains(e.Message, "rate limit")) {
		e.rateLimited = true
	}
	if reset.IsZero() {
		reset = exhaustedUntil(resp.Header)
	}
	switch {
	case headerErr == nil:
		e.RetryAfter = time.Duration(seconds) * time.Second
	case e.rateLimited && !reset.IsZero():
		e.RetryAfter = max(time.Until(reset), time.Second)
	case e.rateLimited && e.RetryAfter <= 0:
		e.RetryAfter = defaultRateLimitWait
	}
	return e
}

// exhaustedUntil is when a spent primary rate limit fills again; zero if it is not spent.
func exhaustedUntil(header http.Header) time.Time {
	reset, err := strconv.ParseInt(header.Get("X-Ratelimit-Reset"), 10, 64)
	if err != nil || header.Get("X-Ratelimit-Remaining") != "0" {
		return time.Time{}
	}
	return time.Unix(reset, 0)
}

func errorMessage(reply *gogithub.ErrorResponse) string {
	parts := []string{reply.Message}
	for _, detail := range reply.Errors {
		if detail.Message != "" {
			parts = append(parts, detail.Message)
		} else {
			parts = append(parts, detail.Field+" is "+detail.Code)
		}
	}
	return strings.Join(parts, ": ")
}

// knownRefusal tells 422s apart, which GitHub does by their words alone.
func knownRefusal(message string) error {
	message = strings.ToLower(message)
	switch {
	case strings.Contains(message, "pull request already exists"):
		return ErrPullExists
	case strings.Contains(message, "base is invalid"), strings.Contains(message, "base ref must be a branch"):
		return ErrInvalidBase
	case strings.Contains(message, "no commits between"):
		return ErrNoCommits
	case strings.Contains(message, "draft pull requests are not supported"):
		return ErrDraftUnsupported
	}
	return nil
}

func isUnprocessable(err error, words string) bool {
	return Status(err) == http.StatusUnprocessableEntity && strings.Contains(err.Error(), words)
}
