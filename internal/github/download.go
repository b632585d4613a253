package github

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const downloadTimeout = 2 * time.Minute

// download reads a URL with no credential, following only the redirects that are allowed.
func (c *client) download(ctx context.Context, target *url.URL, allowed func(*url.URL) bool, readBody bodyReader) ([]byte, error) {
	anonymous := &http.Client{Timeout: downloadTimeout, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) > maxRedirects || !allowed(next.URL) {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	waits := &backoff.ExponentialBackOff{InitialInterval: c.timing.backoff, Multiplier: 2, MaxInterval: longestWait}
	return retry(ctx, waits, 1+maxRetries, func() ([]byte, error) {
		data, err := downloadOnce(ctx, anonymous, target, readBody)
		if !IsTransient(err) || RetryAfter(err) > 0 {
			err = backoff.Permanent(err)
		}
		return data, err
	})
}

// bodyReader reads a body, and keeps a bounded part of it.
type bodyReader func(io.Reader) ([]byte, error)

func downloadOnce(ctx context.Context, client *http.Client, target *url.URL, readBody bodyReader) ([]byte, error) {
	name := "GET " + target.Host + target.Path
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, networkError(name, err)
	}
	req.Header.Set("User-Agent", userAgent)
	resp, err := client.Do(req)
	if err != nil {
		return nil, cancelledOrNetworkError(ctx, name, err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, refusalError(name, resp, nil)
	}
	data, err := readBody(resp.Body)
	if err != nil {
		return nil, cancelledOrNetworkError(ctx, name, err)
	}
	return data, nil
}
