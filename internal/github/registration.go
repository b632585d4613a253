package github

import (
	"context"
	"net/http"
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
