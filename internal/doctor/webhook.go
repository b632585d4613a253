package doctor

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/agentfix/agentfix/handlers"
)

// pingTimeout is how long GitHub itself waits.
const pingTimeout = 10 * time.Second

var errOtherSecret = errors.New("it refuses the signature")

// checkWebhook needs two pieces of evidence. A ping from here shows that the server is up now,
// but only GitHub's own log shows that GitHub can reach it and has the same secret.
func (c *checker) checkWebhook(ctx context.Context) Finding {
	const setSecret = "Give GITHUB_WEBHOOK_SECRET and the App's webhook secret the same value, and restart the server."
	if c.Settings.GitHub.WebhookSecret == "" {
		return fail("There is no webhook secret. %s", setSecret)
	}
	address, err := c.app.WebhookURL(ctx)
	if err != nil {
		return c.failure(err, networkRemedy)
	}
	if address == "" {
		return fail("The App has no webhook. In its settings, make it active with this server's address and the path %s.", handlers.Route)
	}
	latest, tried, err := c.app.LatestDelivery(ctx)
	if err != nil {
		return c.failure(err, networkRemedy)
	}
	when := latest.At.Local().Format(time.DateTime)
	switch err := ping(ctx, address, c.Settings.GitHub.WebhookSecret); {
	case errors.Is(err, errOtherSecret):
		return fail("The server at %s has another secret than these settings. %s", address, setSecret)
	case err != nil:
		return fail("%s did not take a ping: %v. Check that `agentfix serve` and any tunnel are running, and that the App's webhook URL leads to its %s.",
			address, err, handlers.Route)
	case !tried:
		return warn("%s takes a ping from here, but GitHub has sent nothing lately. Comment on an issue, and check again.", address)
	case latest.Status == http.StatusUnauthorized:
		return fail("The server refused the signature of GitHub's latest delivery, at %s. %s", when, setSecret)
	case latest.Status/100 != 2:
		return fail("%s takes a ping from here, but GitHub's latest delivery failed, at %s. "+
			"Check that the address is public, then redeliver it under Advanced in the App's settings.", address, when)
	}
	return pass("%s takes a signed ping, and took GitHub's latest delivery.", address)
}

func ping(ctx context.Context, address, secret string) error {
	const payload = `{"zen":"Sent by agentfix doctor."}`
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(payload))
	if err != nil {
		return err
	}
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(payload))
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("X-GitHub-Event", "ping")
	req.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	resp, err := http.DefaultTransport.RoundTrip(req) // like GitHub, it follows no redirect
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusOK:
		return nil
	case http.StatusUnauthorized:
		return errOtherSecret
	}
	return fmt.Errorf("it answered %s", resp.Status)
}
