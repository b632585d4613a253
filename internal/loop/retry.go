package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
)

const (
	// outagePatience is how long one model call is retried.
	outagePatience = time.Hour
	// addressPatience is how long an address is retried at which nothing has answered yet.
	addressPatience = 10 * time.Second
	// faultRetries bounds the retries after errors that the request itself may cause. They take about 8 minutes.
	faultRetries = 40
	emptyRetries = 3

	shortestBackoff = 250 * time.Millisecond
	longestBackoff  = 30 * time.Second
	noteInterval    = time.Minute
)

// isOutage reports a provider that is away or busy, as opposed to one that may be failing on this one request.
func isOutage(failure *llm.Error) bool {
	switch failure.Status {
	case 0: // The connection or the stream broke.
		return !errors.Is(failure, errEmptyReply)
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusPaymentRequired:
		return true
	default:
		return failure.Status >= http.StatusBadGateway
	}
}

// retrier decides whether, and when, a failed model call is made again.
type retrier struct {
	// began is the time of the first failure, and noted that of the last note.
	began, noted           time.Time
	tries, faults, empties int
}

// next counts a failure, and returns the wait before the next try. It reports false to give up.
func (r *retrier) next(failure *llm.Error, patience time.Duration) (time.Duration, bool) {
	if r.tries++; r.tries == 1 {
		r.began = time.Now()
	}
	// Growing with the time that has passed, the wait overshoots a recovery by a quarter at most.
	// Jitter keeps turns that failed together from returning together.
	passed := time.Since(r.began)
	backoff := min(max(passed/4, shortestBackoff), longestBackoff)
	backoff -= rand.N(backoff / 5)
	asked := failure.RetryAfter + rand.N(min(failure.RetryAfter/5, longestBackoff)+1)

	wait := cmp.Or(asked, backoff)
	switch {
	case failure.Action != llm.Retry:
		return 0, false
	case isOutage(failure):
		wait = max(asked, backoff)
	case errors.Is(failure, errEmptyReply):
		r.empties++
	default:
		r.faults++
	}
	return wait, passed+wait <= patience && r.faults <= faultRetries && r.empties <= emptyRetries
}

// awaitRetry waits, off the turn's clock, until the call may be made again. It returns a *task.Problem to give up.
func (r *run) awaitRetry(ctx context.Context, retries *retrier, failure *llm.Error) error {
	patience := outagePatience
	if r.Untried {
		patience = addressPatience
	}
	wait, ok := retries.next(failure, patience)
	if !ok {
		return r.problem(failure, retries)
	}
	if time.Since(retries.noted) >= noteInterval {
		retries.noted = time.Now()
		text := fmt.Sprintf("Waiting for the model's provider, since the call failed (%v). Trying again in %s, off the turn's clock.",
			failure, wait.Round(time.Millisecond))
		r.Emit.Emit(task.Event{Kind: task.EventNote, Actor: r.Actor, Text: text, Outage: failure.Error()})
	}
	defer r.Budget.Pause()()
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *run) problem(failure *llm.Error, retries *retrier) *task.Problem {
	reason := fmt.Sprintf("The call to the model %s failed", r.Model.ID())
	if retries.tries > 1 {
		reason += fmt.Sprintf(" %d times in %s", retries.tries, time.Since(retries.began).Round(time.Second))
	}
	reason += ": " + strings.TrimRight(failure.Error(), ".") + "."
	if failure.RetryAfter > longestBackoff {
		reason += fmt.Sprintf(" The provider asks for a wait of %s.", failure.RetryAfter.Round(time.Second))
	}
	return &task.Problem{Reason: reason, Remedy: cmp.Or(failure.Remedy, "Try again once the provider has recovered.")}
}
