package github

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/agentfix/agentfix/internal/outbuf"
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

const maxLogBytes = 1 << 20

// JobLog returns the last mebibyte of the log of a GitHub Actions job.
// For a check that has no log, or whose log has expired, the error is [IsNotFound].
func (r *Repo) JobLog(ctx context.Context, jobID int64) (string, error) {
	rep, err := r.client.send(ctx, read(r.path("/actions/jobs/%d/logs", jobID)))
	log := rep.body
	if location := rep.header.Get("Location"); err != nil && location != "" {
		var target *url.URL
		if target, err = resolve(r.client.root, location); err == nil {
			log, err = r.client.download(ctx, target, func(*url.URL) bool { return true }, readTail)
		}
	}
	return strings.ToValidUTF8(string(log[max(0, len(log)-maxLogBytes):]), ""), err
}

func resolve(base, reference string) (*url.URL, error) {
	u, err := url.Parse(base)
	if err != nil {
		return nil, err
	}
	return u.Parse(reference)
}

func readTail(body io.Reader) ([]byte, error) {
	kept := outbuf.Tail{Max: maxLogBytes}
	_, err := io.Copy(&kept, body)
	return kept.Last(maxLogBytes), err
}
