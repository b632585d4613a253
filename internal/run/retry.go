package run

import (
	"time"
)

const (
	// MaxCrashes is how often a turn may take its server down before it is given up.
	MaxCrashes = 3
	// RetryWindow is how long a request, or the writing of an outcome, outlasts an outage.
	RetryWindow = 72 * time.Hour
	// ShortWait is for something that is about to happen.
	ShortWait = 50 * time.Millisecond
	// OutageWait is short, so that work that waited goes out soon after GitHub is back.
	OutageWait = 3 * time.Second

	firstWait   = 500 * time.Millisecond
	longestWait = time.Minute
	// A stage is tried this often while GitHub answers other requests. Paid-for work gets more tries.
	triesBeforeWork = 3
	triesAfterWork  = 5
	// partialOutage is how long paid-for work waits for the one part of GitHub that it needs.
	partialOutage = time.Hour
)

// FaultKind says why a step failed, as far as that bears on trying it again.
type FaultKind int

// The kinds of fault.
const (
	// Permanent would fail in the same way again.
	Permanent FaultKind = iota
	// Transient failed although GitHub answers other requests.
	Transient
	// ServiceDown is Transient, from one service of GitHub's that is unavailable.
	ServiceDown
	// Outage is when GitHub answers nothing.
	Outage
	// RateLimited comes with the time to wait.
	RateLimited
	// Transferred is when the repository has moved to another installation.
	Transferred
)

// Fault is a failed step. RetryAfter is the wait that GitHub asked for, if it did.
type Fault struct {
	Kind       FaultKind
	RetryAfter time.Duration
}

// Retry counts a fault against the turn's stage, and returns the wait before another try, or zero to give up.
// An outage or a rate limit is waited out, however long it lasts.
func (t *Turn) Retry(fault Fault, now time.Time) time.Duration {
	worked, sinceWork := t.Result != nil, now.Sub(t.Work.Ended)
	switch {
	case fault.Kind == Permanent:
		return 0
	case fault.Kind == RateLimited:
		return fault.RetryAfter
	case fault.Kind == Transferred:
		return ShortWait
	case fault.Kind == Outage:
		return max(fault.RetryAfter, min(max(OutageWait, now.Sub(t.Created)/100), longestWait))
	case fault.Kind == ServiceDown && worked && sinceWork < partialOutage:
		return OutcomeBackoff(sinceWork)
	}
	tries := triesBeforeWork
	if worked {
		tries = triesAfterWork
	}
	if t.Faults++; t.Faults >= tries {
		return 0
	}
	return firstWait << (t.Faults - 1)
}

// OutcomeBackoff is the wait before another try at publishing a result of this age.
func OutcomeBackoff(age time.Duration) time.Duration { return min(max(firstWait, age/10), longestWait) }

// RequestBackoff is the wait before another try at a request of this age.
func RequestBackoff(age time.Duration) time.Duration { return min(max(ShortWait, age/4), longestWait) }
