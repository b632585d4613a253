package github

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"
)

const (
	// GitHub allows 80 new things a minute, and about twice as many writes of any kind.
	writeWindow = time.Minute
	writeBudget = 160
	createCost  = 2
	// reserve is the part of the hourly limit that optional requests leave alone.
	reserve = 200
)

type urgency int

const (
	normal urgency = iota
	impatient
	optional
)

type urgencyKey struct{}

// Impatient marks requests that fail at once, with a RetryAfter, where others would wait out a rate limit.
func Impatient(ctx context.Context) context.Context {
	return context.WithValue(ctx, urgencyKey{}, impatient)
}

// Optional marks impatient requests that give way to results: they fail well before a limit is reached.
func Optional(ctx context.Context) context.Context {
	return context.WithValue(ctx, urgencyKey{}, optional)
}

func urgencyOf(ctx context.Context) urgency {
	u, _ := ctx.Value(urgencyKey{}).(urgency)
	return u
}

// throttle keeps all the requests of one account within GitHub's rate limits.
type throttle struct {
	mu sync.Mutex
	// blockedUntil is when GitHub may be asked again, after it has told any request to wait.
	blockedUntil time.Time
	// left is how many requests remain until reset, if reset is ahead.
	left  int
	reset time.Time
	// spent holds one time for each unit of the write budget that is in use, oldest first.
	spent []time.Time
}

// take returns zero once the request may go, and otherwise how long to wait before asking again.
func (t *throttle) take(req request, u urgency, now time.Time) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if now.Before(t.blockedUntil) {
		return t.blockedUntil.Sub(now)
	}
	budget, floor := writeBudget, 0
	if u == optional {
		budget, floor = writeBudget/2, reserve
	}
	if t.left <= floor && now.Before(t.reset) {
		return t.reset.Sub(now)
	}
	if req.repeatable {
		return 0
	}
	cost := 1
	if req.method == http.MethodPost && req.url == "" {
		cost = createCost
	}
	t.spent = slices.DeleteFunc(t.spent, func(at time.Time) bool { return now.Sub(at) >= writeWindow })
	if over := len(t.spent) + cost - budget; over > 0 {
		return t.spent[over-1].Add(writeWindow).Sub(now)
	}
	for range cost {
		t.spent = append(t.spent, now)
	}
	return 0
}

// wait returns once the request may go, or an error that says how long that would take.
func (t *throttle) wait(ctx context.Context, req request) error {
	u, began := urgencyOf(ctx), time.Now()
	for {
		wait := t.take(req, u, time.Now())
		if wait == 0 {
			return nil
		}
		if u != normal || time.Since(began)+wait > longestWait+time.Second {
			return &Error{
				Request: req.String(), Status: http.StatusTooManyRequests, RetryAfter: wait, rateLimited: true, unsent: true,
			}
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// observe takes note of what an answer says about the limits.
func (t *throttle) observe(header http.Header, failure *Error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if failure != nil && failure.rateLimited {
		if until := time.Now().Add(failure.RetryAfter); until.After(t.blockedUntil) {
			t.blockedUntil = until
		}
	}
	left, leftErr := strconv.Atoi(header.Get("X-Ratelimit-Remaining"))
	reset, resetErr := strconv.ParseInt(header.Get("X-Ratelimit-Reset"), 10, 64)
	if resource := header.Get("X-Ratelimit-Resource"); leftErr == nil && resetErr == nil && (resource == "" || resource == "core") {
		t.left, t.reset = left, time.Unix(reset, 0)
	}
}

// RequestsLeft returns, by installation, what remains of the hourly limit where GitHub has said.
func (a *App) RequestsLeft() map[int64]int {
	a.mu.Lock()
	defer a.mu.Unlock()
	left := map[int64]int{}
	for id, t := range a.throttles {
		t.mu.Lock()
		if time.Now().Before(t.reset) {
			left[id] = t.left
		}
		t.mu.Unlock()
	}
	return left
}
