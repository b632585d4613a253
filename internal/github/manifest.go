package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"go.yaml.in/yaml/v3"

	"github.com/agentfix/agentfix"
	"github.com/agentfix/agentfix/config"
)

// Manifest describes an App for GitHub to create.
type Manifest struct {
	Name        string            `json:"name"                yaml:"name"`
	Description string            `json:"description"         yaml:"description"`
	Public      bool              `json:"public"              yaml:"public"`
	Permissions map[string]string `json:"default_permissions" yaml:"default_permissions"`
	Events      []string          `json:"default_events"      yaml:"default_events"`

	// The addresses depend on the server, so those of app.yml are not read.
	URL  string `json:"url" yaml:"-"`
	Hook struct {
		URL string `json:"url"`
	} `json:"hook_attributes" yaml:"-"`
	// People come back to RedirectURL from creating the App, to SetupURL from installing it,
	// and to CallbackURLs from signing in.
	RedirectURL  string   `json:"redirect_url"  yaml:"-"`
	SetupURL     string   `json:"setup_url"     yaml:"-"`
	CallbackURLs []string `json:"callback_urls" yaml:"-"`
}

// OurManifest reads app.yml.
func OurManifest() (manifest Manifest, err error) {
	if err := yaml.Unmarshal([]byte(agentfix.Manifest), &manifest); err != nil {
		return manifest, fmt.Errorf("reading app.yml: %w", err)
	}
	return manifest, nil
}

// ManifestURL is where a browser posts a manifest. With no organisation, the App is the person's own.
func ManifestURL(settings config.GitHub, organisation, state string) string {
	account := settings.ServerURL
	if organisation != "" {
		account += "/organizations/" + url.PathEscape(organisation)
	}
	return account + "/settings/apps/new?state=" + url.QueryEscape(state)
}

// CreatedApp is a new App with its credentials, which GitHub shows only this once.
type CreatedApp struct {
	AppInfo
	PrivateKey    string `json:"pem"`
	WebhookSecret string `json:"webhook_secret"`
	ClientID      string `json:"client_id"`
	ClientSecret  string `json:"client_secret"`
}

// ConvertManifest trades the code that GitHub gave a browser for the App. For a used or expired code, the error is [IsNotFound].
func ConvertManifest(ctx context.Context, settings config.GitHub, code string) (CreatedApp, error) {
	c := newClient(settings, http.DefaultTransport, fixedToken(""), defaultTiming)
	req := post("app-manifests/CODE/conversions", nil) // the code is a secret, and errors quote the path
	req.url = c.root + "app-manifests/" + url.PathEscape(code) + "/conversions"
	return call[CreatedApp](ctx, c, req)
}
