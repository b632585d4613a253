package github

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/agentfix/agentfix/agent/task"
)

const (
	downloadTimeout = 2 * time.Minute
	maxLogBytes     = 1 << 20
	// maxImageBytes is, once in base64, the most that every model provider takes.
	maxImageBytes = 3_750_000
)

// ErrNotAttachment means that an image lives somewhere else than among GitHub's attachments.
var ErrNotAttachment = errors.New("not a GitHub attachment")

var (
	imageTypes      = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}
	attachmentHosts = []string{
		"user-images.githubusercontent.com",
		"private-user-images.githubusercontent.com",
		"github-production-user-asset-6210df.s3.amazonaws.com",
	}
	attachmentPath = regexp.MustCompile(`^/(user-attachments/(assets|files)|storage/user|[^/]+/[^/]+/assets/\d+)/`)
)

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
	return strings.ToValidUTF8(string(tail(log)), ""), err
}

// DownloadImage fetches an image that someone attached to an issue. Anyone can write such a URL, so it
// and each redirect must lead to GitHub's attachments, or the error is [ErrNotAttachment].
func (r *Repo) DownloadImage(ctx context.Context, rawURL string) (task.Image, error) {
	target, err := url.Parse(rawURL)
	if err != nil || !r.isAttachment(target) {
		return task.Image{}, ErrNotAttachment
	}
	data, err := r.client.download(ctx, target, r.isAttachment, func(body io.Reader) ([]byte, error) {
		return io.ReadAll(io.LimitReader(body, maxImageBytes+1))
	})
	mediaType := http.DetectContentType(data)
	switch {
	case Status(err)/100 == 3:
		return task.Image{}, fmt.Errorf("following a redirect: %w", ErrNotAttachment)
	case err != nil:
		return task.Image{}, err
	case len(data) > maxImageBytes:
		return task.Image{}, fmt.Errorf("the attachment is larger than %d bytes", maxImageBytes)
	case !slices.Contains(imageTypes, mediaType):
		return task.Image{}, fmt.Errorf("the attachment is %s, not a PNG, JPEG, GIF or WebP image", mediaType)
	}
	return task.Image{MediaType: mediaType, Data: data}, nil
}

func (r *Repo) isAttachment(u *url.URL) bool {
	if u.User != nil || path.Clean(u.Path) != u.Path {
		return false
	}
	if server, err := url.Parse(r.settings.ServerURL); err == nil && sameOrigin(u, server) {
		return attachmentPath.MatchString(strings.TrimPrefix(u.Path, strings.TrimRight(server.Path, "/")))
	}
	return u.Scheme == "https" && slices.Contains(attachmentHosts, strings.ToLower(u.Host))
}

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

func resolve(base, reference string) (*url.URL, error) {
	u, err := url.Parse(base)
	if err != nil {
		return nil, err
	}
	return u.Parse(reference)
}

func readTail(body io.Reader) ([]byte, error) {
	var kept []byte
	for {
		chunk, err := io.ReadAll(io.LimitReader(body, maxLogBytes))
		if len(chunk) == 0 || err != nil {
			return kept, err
		}
		kept = tail(append(kept, chunk...))
	}
}

func tail(log []byte) []byte { return log[max(0, len(log)-maxLogBytes):] }
