package github

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	// maxRetries bounds each kind of repetition of one call.
	maxRetries = 3
	// longestWait is the longest Retry-After that a call waits out instead of failing.
	longestWait = 10 * time.Second
)

// retryPolicy decides whether one request is sent again after a failure.
type retryPolicy struct {
	req            request
	timing         timing
	waitsOutLimits bool

	faults, newTokenRefusals int
	// renewNext asks for a new token before the next try, which happens only once.
	renewNext, renewed bool
}

func (p *retryPolicy) next(failure *Error, token *token) (wait time.Duration, again bool) {
	unauthorized := failure.Status == http.StatusUnauthorized
	looksLikeBadToken := unauthorized || failure.Status == http.StatusNotFound && !p.req.oftenAbsent
	safeToRepeat := failure.rateLimited && p.waitsOutLimits || !failure.rateLimited && p.req.repeatable && IsTransient(failure)
	p.renewNext = false
	switch {
	case looksLikeBadToken && token.mayBeUnknown(p.timing.tokenPropagation) && p.newTokenRefusals < maxRetries:
		wait = p.timing.backoff << p.newTokenRefusals
		p.newTokenRefusals++
	case unauthorized && token.renewable() && !p.renewed:
		p.renewNext, p.renewed = true, true
	case safeToRepeat && failure.RetryAfter <= longestWait && p.faults < maxRetries:
		wait = max(failure.RetryAfter, p.timing.backoff<<p.faults)
		p.faults++
	default:
		return 0, false
	}
	return wait, true
}

// retry is backoff.Retry with no time limit, and with no limit on the tries if maxTries is zero.
func retry[T any](ctx context.Context, waits backoff.BackOff, maxTries uint, try backoff.Operation[T]) (T, error) {
	var last error
	value, err := backoff.Retry(ctx, func() (value T, _ error) {
		value, last = try()
		return value, last
	}, backoff.WithBackOff(waits), backoff.WithMaxTries(maxTries), backoff.WithMaxElapsedTime(0))
	if ctx.Err() != nil && !errors.Is(last, err) {
		err = ctx.Err() // It gave the context's cause, which is the caller's own and no failure of GitHub.
	}
	return value, err
}
