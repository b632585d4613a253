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
	// While nothing is missing, most scans go back only to the one before, since a busy App's log is long.
	shortLag      = 2 * time.Minute
	fullScanEvery = 10
)

// redelivery has GitHub send again the webhooks that were not stored, since it never does so by itself.
type redelivery struct {
	app  *github.App
	db   *store.Store
	uses func(event, action string) bool
}

func (r redelivery) run(ctx context.Context) error {
	starting, failing := true, false
	// lastClean is the time of the previous scan if that found nothing missing. Zero asks for a full scan.
	var lastClean time.Time
	for scan := 0; ; scan++ {
		if scan%fullScanEvery == 0 {
			lastClean = time.Time{}
		}
		var err error
		if lastClean, err = r.catchUp(ctx, starting, lastClean); err != nil && !failing && ctx.Err() == nil {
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

// catchUp asks again for the deliveries missed since the stored mark or, if set, since lastClean. It returns the next scan's lastClean.
func (r redelivery) catchUp(ctx context.Context, starting bool, lastClean time.Time) (time.Time, error) {
	since, err := r.db.Mark(ctx, caughtUpMark)
	if err != nil {
		return time.Time{}, err
	}
	now := time.Now()
	since = slices.MaxFunc([]time.Time{since, now.Add(-deliveryWindow), lastClean.Add(-shortLag)}, time.Time.Compare)
	attempts, err := r.app.Deliveries(ctx, since)
	if err != nil {
		return time.Time{}, err
	}
	caughtUp, nextClean := now.Add(-deliveryLag), now
	for _, m := range missedEvents(attempts) {
		if !r.uses(m.last.Event, m.last.Action) {
			continue
		}
		nextClean = time.Time{}
		if m.first.Before(caughtUp) {
			caughtUp = m.first
		}
		// While the server cannot be reached from outside, asking again only fails again.
		triedRecently := m.tries > 1 && now.Sub(m.last.At) < catchUpEvery<<min(m.tries-2, 7)
		if triedRecently && !starting {
			continue
		}
		zerolog.Ctx(ctx).Info().Str("delivery", m.last.GUID).Str("event", m.last.Event).Msg("asking for a missed delivery")
		if err := r.app.Redeliver(ctx, m.last.ID); github.IsTransient(err) || ctx.Err() != nil {
			return time.Time{}, err
		}
	}
	if !lastClean.IsZero() {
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

// missedEvents takes attempts newest first, and returns the missed events in the order in which they happened.
func missedEvents(attempts []github.Delivery) []*missed {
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
