package github

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v5"
)

func TestWaitsBetweenTries(t *testing.T) {
	const ms = time.Millisecond
	doubling := []time.Duration{200 * ms, 400 * ms, 800 * ms}
	limited := Error{Status: 429, rateLimited: true, RetryAfter: 500 * ms}
	for name, c := range map[string]struct {
		req       request
		failure   Error
		tokenAge  time.Duration
		impatient bool
		want      []time.Duration
	}{
		"a read that fails":         {req: read("x"), failure: Error{Status: 502}, want: doubling},
		"a write that fails":        {req: post("x", nil), failure: Error{Status: 502}},
		"a short rate limit":        {req: post("x", nil), failure: limited, want: []time.Duration{500 * ms, 500 * ms, 800 * ms}},
		"a long rate limit":         {req: read("x"), failure: Error{Status: 429, rateLimited: true, RetryAfter: time.Minute}},
		"an impatient request":      {req: read("x"), failure: limited, impatient: true},
		"a 404 with a new token":    {req: read("x"), failure: Error{Status: 404}, want: doubling},
		"a 404 with an old token":   {req: read("x"), failure: Error{Status: 404}, tokenAge: time.Hour},
		"a 401 renews a token once": {req: post("x", nil), failure: Error{Status: 401}, tokenAge: time.Hour, want: []time.Duration{0}},
	} {
		policy := retryPolicy{req: c.req, timing: defaultTiming, waitsOutLimits: !c.impatient}
		var got []time.Duration
		for range 10 {
			wait, again := policy.next(&c.failure, &token{minted: time.Now().Add(-c.tokenAge)})
			if !again {
				break
			}
			got = append(got, wait)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: waits %v, want %v", name, got, c.want)
		}
	}
}

func TestCancelledRetryHidesTheCallersCause(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	_, err := retry(ctx, &backoff.ZeroBackOff{}, 0, func() (int, error) {
		cancel(errors.New("the caller's reason"))
		return 0, &Error{Status: 502}
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want %v", err, context.Canceled)
	}
}
