package github

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"time"
)

// Delivery is one attempt to deliver a webhook. All attempts for one event share a GUID.
type Delivery struct {
	ID     int64     `json:"id"`
	GUID   string    `json:"guid"`
	At     time.Time `json:"delivered_at"`
	Event  string    `json:"event"`
	Action string    `json:"action"`
	// Status is our answer, or zero if there was none.
	Status     int  `json:"status_code"`
	Redelivery bool `json:"redelivery"`
}

// maxDeliveryPages only ends a listing that would not end. An outage can fill far more pages than any other list has.
const maxDeliveryPages = 50_000

// Deliveries lists the attempts made since a time, newest first, but for first attempts that succeeded.
// It reads them all, because GitHub's filter for failures leaves out those that got no answer.
func (a *App) Deliveries(ctx context.Context, since time.Time) ([]Delivery, error) {
	var all []Delivery
	query := url.Values{"per_page": {strconv.Itoa(pageSize)}}
	for range maxDeliveryPages {
		page, rep, err := callWithReply[[]Delivery](ctx, a.client, read("app/hook/deliveries?"+query.Encode()))
		if err != nil {
			return nil, err
		}
		for _, delivery := range page {
			if delivery.At.Before(since) {
				return all, nil
			}
			if delivery.Redelivery || delivery.Status/100 != 2 {
				all = append(all, delivery)
			}
		}
		if rep.cursor == "" {
			break
		}
		query.Set("cursor", rep.cursor)
	}
	return all, nil
}

// Redeliver asks GitHub to send a webhook again, which it does a little later.
func (a *App) Redeliver(ctx context.Context, id int64) error {
	req := post(fmt.Sprintf("app/hook/deliveries/%d/attempts", id), nil)
	req.repeatable = true
	return a.client.do(ctx, req)
}
