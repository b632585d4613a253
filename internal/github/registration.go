package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// Registration is the App as its settings page has it.
type Registration struct {
	AppInfo
	Permissions map[string]string `json:"permissions"`
	Events      []string          `json:"events"`
}

// Registration reads the App's settings. now is GitHub's time, which a refusal carries too; it is zero if nothing did.
func (a *App) Registration(ctx context.Context) (registration Registration, now time.Time, err error) {
	registration, rep, err := callWithReply[Registration](ctx, a.client, read("app"))
	now, _ = http.ParseTime(rep.header.Get("Date"))
	return registration, now, err
}

// WebhookURL is where GitHub sends the App's webhooks. It is empty if they are switched off.
func (a *App) WebhookURL(ctx context.Context) (string, error) {
	hook, err := callAsApp[struct {
		URL string `json:"url"`
	}](ctx, a, read("app/hook/config"))
	if IsNotFound(err) {
		return "", nil
	}
	return hook.URL, err
}

// LatestDelivery returns GitHub's newest attempt to deliver a webhook, if it remembers any.
func (a *App) LatestDelivery(ctx context.Context) (latest Delivery, found bool, err error) {
	attempts, err := callAsApp[[]Delivery](ctx, a, read("app/hook/deliveries?per_page=1"))
	if len(attempts) == 0 {
		return latest, false, err
	}
	return attempts[0], true, nil
}

// Installation is the App on one account.
type Installation struct {
	ID      int64 `json:"id"`
	Account User  `json:"account"`
	// Selection is "all" or "selected" repositories.
	Selection   string            `json:"repository_selection"`
	SuspendedAt time.Time         `json:"suspended_at"`
	Permissions map[string]string `json:"permissions"`
	// URL is its settings page.
	URL string `json:"html_url"`
}

// Installations lists every installation of the App.
func (a *App) Installations(ctx context.Context) ([]Installation, error) {
	return list[Installation](ctx, a.client, "app/installations", nil)
}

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
