package github

import (
	"context"
	"fmt"
	"slices"
	"time"
)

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

// CheckInstallation has an installation issue a token, which it discards,
// and names the write permissions that agentfix needs and the token lacked.
func (a *App) CheckInstallation(ctx context.Context, id int64) (missing []string, err error) {
	minted, err := callAsApp[struct {
		Permissions map[string]string `json:"permissions"`
	}](ctx, a, post(fmt.Sprintf("app/installations/%d/access_tokens", id), struct{}{}))
	if err != nil {
		return nil, err
	}
	return lacking(minted.Permissions), nil
}

func lacking(permissions map[string]string) []string {
	return slices.DeleteFunc(slices.Clone(neededPermissions), func(name string) bool { return permissions[name] == "write" })
}
