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

	"github.com/cenkalti/backoff/v5"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
)

const (
	// outageRetryTime is how long one model call is retried.
	outageRetryTime = time.Hour
	// addressRetryTime is how long an address is retried at which nothing has answered yet.
	addressRetryTime = 10 * time.Second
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

// retryPolicy is the backoff.BackOff of one model call. The wait depends on the latest failure and on how long the call has been failing.
type retryPolicy struct {
	failure *llm.Error
	// retryTime is how long after the first failure the last try may begin.
	retryTime              time.Duration
	firstFailure           time.Time
	tries, faults, empties int
}

func (p *retryPolicy) Reset() { *p = retryPolicy{} }

func (p *retryPolicy) addFailure(failure *llm.Error, retryTime time.Duration) {
	if p.tries++; p.tries == 1 {
		p.firstFailure = time.Now()
	}
	p.failure, p.retryTime = failure, retryTime
	if errors.Is(failure, errEmptyReply) {
		p.empties++
	} else if !isOutage(failure) {
		p.faults++
	}
}

func (p *retryPolicy) NextBackOff() time.Duration {
	// Growing with the time that has passed, the wait overshoots a recovery by a quarter at most.
	// Jitter keeps turns that failed together from returning together.
	passed := time.Since(p.firstFailure)
	ours := min(max(passed/4, shortestBackoff), longestBackoff)
	ours -= rand.N(ours / 5)
	asked := p.failure.RetryAfter + rand.N(min(p.failure.RetryAfter/5, longestBackoff)+1)

	wait := cmp.Or(asked, ours)
	if isOutage(p.failure) {
		wait = max(asked, ours)
	}
	exhausted := passed+wait > p.retryTime || p.faults > faultRetries || p.empties > emptyRetries
	if p.failure.Action != llm.Retry || exhausted {
		return backoff.Stop
	}
	return wait
}

// problem explains why the call was given up.
func (p *retryPolicy) problem(model string) *task.Problem {
	reason := fmt.Sprintf("The call to the model %s failed", model)
	if p.tries > 1 {
		reason += fmt.Sprintf(" %d times in %s", p.tries, time.Since(p.firstFailure).Round(time.Second))
	}
	reason += ": " + strings.TrimRight(p.failure.Error(), ".") + "."
	if p.failure.RetryAfter > longestBackoff {
		reason += fmt.Sprintf(" The provider asks for a wait of %s.", p.failure.RetryAfter.Round(time.Second))
	}
	return &task.Problem{Reason: reason, Remedy: cmp.Or(p.failure.Remedy, "Try again once the provider has recovered.")}
}

// retry repeats call while it returns an *llm.Error that may pass, and waits off the turn's clock.
// When it gives up on one, it returns a *task.Problem.
func (s *Session) retry(ctx context.Context, call func() error) error {
	var policy retryPolicy
	var lastNote time.Time
	resumeClock := func() {}
	try := func() (struct{}, error) {
		resumeClock()
		err := call()
		failure, ok := errors.AsType[*llm.Error](err)
		switch {
		case !ok:
			err = backoff.Permanent(err)
		case s.Untried:
			policy.addFailure(failure, addressRetryTime)
		default:
			policy.addFailure(failure, outageRetryTime)
		}
		return struct{}{}, err
	}
	beforeWait := func(_ error, wait time.Duration) {
		if time.Since(lastNote) >= noteInterval {
			lastNote = time.Now()
			text := fmt.Sprintf("Waiting for the model's provider, since the call failed (%v). Trying again in %s, off the turn's clock.",
				policy.failure, wait.Round(time.Millisecond))
			s.Emit.Emit(task.Event{Kind: task.EventNote, Actor: s.Actor, Text: text, Outage: policy.failure.Error()})
		}
		resumeClock = s.Budget.Pause()
	}
	_, err := backoff.Retry(ctx, try, backoff.WithBackOff(&policy), backoff.WithNotify(beforeWait), backoff.WithMaxElapsedTime(0))
	resumeClock()
	if _, gaveUp := errors.AsType[*llm.Error](err); gaveUp {
		return policy.problem(s.Model.ID())
	}
	if err != nil && errors.Is(err, context.Cause(ctx)) {
		return ctx.Err() // Run promises this error, and the library gives the cause.
	}
	return err
}
