package github

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestNoMinuteHoldsMoreThanEightyNewThings(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var limits throttle
		var sent []time.Time
		now := time.Unix(1e9, 0)
		for _, gap := range rapid.SliceOfN(rapid.IntRange(0, 900), 100, 300).Draw(t, "gaps") {
			now = now.Add(time.Duration(gap) * time.Millisecond)
			if wait := limits.take(post("x", nil), normal, now); wait > 0 {
				if len(sent) < 80 {
					t.Fatalf("write %d had to wait", len(sent)+1)
				}
				if now = now.Add(wait); limits.take(post("x", nil), normal, now) != 0 {
					t.Fatal("the stated wait was too short")
				}
			}
			if sent = append(sent, now); len(sent) > 80 && now.Sub(sent[len(sent)-81]) < time.Minute {
				t.Fatal("81 writes within a minute")
			}
		}
	})
}

func TestOptionalRequestsGiveWayBeforeALimit(t *testing.T) {
	now := time.Now()
	remaining := func(left int) http.Header {
		return http.Header{"X-Ratelimit-Remaining": {strconv.Itoa(left)}, "X-Ratelimit-Reset": {strconv.FormatInt(now.Unix()+600, 10)}}
	}
	for name, c := range map[string]struct {
		before      func(*throttle)
		resultWaits bool
	}{
		"half the minute's writes are used": {func(limits *throttle) {
			for range 40 {
				limits.take(post("x", nil), normal, now)
			}
		}, false},
		"little of the hour is left": {func(limits *throttle) { limits.observe(remaining(50), nil) }, false},
		"none of the hour is left":   {func(limits *throttle) { limits.observe(remaining(0), nil) }, true},
		"GitHub said to wait":        {func(limits *throttle) { limits.observe(nil, &Error{rateLimited: true, RetryAfter: time.Hour}) }, true},
	} {
		var limits throttle
		c.before(&limits)
		if limits.take(patch("x", nil), optional, now) == 0 {
			t.Errorf("%s: a progress edit went ahead", name)
		}
		if waits := limits.take(post("x", nil), normal, now) > 0; waits != c.resultWaits {
			t.Errorf("%s: a result waits: %t", name, waits)
		}
	}
}
