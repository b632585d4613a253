package server

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/store"
)

const (
	catchUpEvery = 30 * time.Second
	// deliveryWindow is the longest that any GitHub keeps deliveries.
	deliveryWindow = 7 * 24 * time.Hour
	// deliveryLag allows for attempts that GitHub lists late, and for the difference between the clocks.
	deliveryLag  = 10 * time.Minute
	caughtUpMark = "deliveries"
	// While nothing is missing, most looks go back only a short way, since a busy App's log is long.
	shortLag       = 2 * time.Minute
	looksPerSearch = 10
)

// redelivery has GitHub send again the webhooks that were not stored, since it never does so by itself.
type redelivery struct {
	app  *github.App
	db   *store.Store
	uses func(event, action string) bool
}

func (r redelivery) run(ctx context.Context) error {
	starting, failing := true, false
	// clean is when a look last found nothing missing, unless one has found something since.
	var clean time.Time
	for look := 0; ; look++ {
		if look%looksPerSearch == 0 {
			clean = time.Time{}
		}
		var err error
		if clean, err = r.catchUp(ctx, starting, clean); err != nil && !failing && ctx.Err() == nil {
			zerolog.Ctx(ctx).Warn().Err(err).Msg("looking for missed deliveries")
		}
		starting, failing = starting && err != nil, err != nil
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(catchUpEvery):
		}
	}
}

// catchUp goes back to the stored mark, or only to the last clean look if there is one. It returns the next such.
func (r redelivery) catchUp(ctx context.Context, starting bool, clean time.Time) (time.Time, error) {
	since, err := r.db.Mark(ctx, caughtUpMark)
	if err != nil {
		return time.Time{}, err
	}
	now := time.Now()
	since = slices.MaxFunc([]time.Time{since, now.Add(-deliveryWindow), clean.Add(-shortLag)}, time.Time.Compare)
	attempts, err := r.app.Deliveries(ctx, since)
	if err != nil {
		return time.Time{}, err
	}
	caughtUp, nextClean := now.Add(-deliveryLag), now
	for _, m := range missedAmong(attempts) {
		if !r.uses(m.last.Event, m.last.Action) {
			continue
		}
		if nextClean = (time.Time{}); m.first.Before(caughtUp) {
			caughtUp = m.first
		}
		// While the server cannot be reached from outside, asking again only fails again.
		if !starting && m.tries > 1 && now.Sub(m.last.At) < catchUpEvery<<min(m.tries-2, 7) {
			continue
		}
		zerolog.Ctx(ctx).Info().Str("delivery", m.last.GUID).Str("event", m.last.Event).Msg("asking for a missed delivery")
		if err := r.app.Redeliver(ctx, m.last.ID); github.IsTransient(err) || ctx.Err() != nil {
			return time.Time{}, err
		}
	}
	if !clean.IsZero() {
		return nextClean, nil
	}
	return nextClean, r.db.SetMark(ctx, caughtUpMark, caughtUp)
}

// missed is an event whose every delivery has failed.
type missed struct {
	last  github.Delivery
	first time.Time
	tries int
}

// missedAmong takes attempts newest first, and returns the missed events in the order in which they happened.
func missedAmong(attempts []github.Delivery) []*missed {
	var events []*missed
	byGUID, answered := map[string]*missed{}, map[string]bool{}
	for _, attempt := range slices.Backward(attempts) {
		// A body that was refused as broken or too large would be refused again.
		if s := attempt.Status; s/100 == 2 || s == http.StatusBadRequest || s == http.StatusRequestEntityTooLarge {
			answered[attempt.GUID] = true
			continue
		}
		if byGUID[attempt.GUID] == nil {
			byGUID[attempt.GUID] = &missed{first: attempt.At}
			events = append(events, byGUID[attempt.GUID])
		}
		byGUID[attempt.GUID].last = attempt
		byGUID[attempt.GUID].tries++
	}
	return slices.DeleteFunc(events, func(m *missed) bool { return answered[m.last.GUID] })
}
