package github

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"time"
)

const downloadTimeout = 2 * time.Minute

// download reads a URL with no credential, following only the redirects that are allowed.
func (c *client) download(ctx context.Context, target *url.URL, allowed func(*url.URL) bool, keep keeper) ([]byte, error) {
	anonymous := &http.Client{Timeout: downloadTimeout, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) > maxRedirects || !allowed(next.URL) {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	for faults := 0; ; faults++ {
		data, err := downloadOnce(ctx, anonymous, target, keep)
		if !IsTransient(err) || RetryAfter(err) > 0 || faults == maxRetries {
			return data, err
		}
		if err := pause(ctx, c.pace.backoff<<faults); err != nil {
			return nil, err
		}
	}
}

// keeper reads a body, and keeps a bounded part of it.
type keeper func(io.Reader) ([]byte, error)

func downloadOnce(ctx context.Context, client *http.Client, target *url.URL, keep keeper) ([]byte, error) {
	name := "GET " + target.Host + target.Path
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, unanswered(name, err)
	}
	req.Header.Set("User-Agent", userAgent)
	resp, err := client.Do(req)
	if err != nil {
		return nil, interrupted(ctx, name, err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, refused(name, resp, nil)
	}
	data, err := keep(resp.Body)
	if err != nil {
		return nil, interrupted(ctx, name, err)
	}
	return data, nil
}
