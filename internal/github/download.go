package github

import (
	"bytes"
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
	var log tail
	rep, err := r.client.send(ctx, read(r.path("/actions/jobs/%d/logs", jobID)))
	if location := rep.header.Get("Location"); err != nil && location != "" {
		var target *url.URL
		if target, err = resolve(r.client.root, location); err == nil {
			err = download(ctx, target, func(*url.URL) bool { return true }, func(body io.Reader) error {
				_, err := io.Copy(&log, body)
				return err
			})
		}
	} else {
		log.kept = rep.body
	}
	if err != nil {
		return "", err
	}
	return strings.ToValidUTF8(string(log.last()), ""), nil
}

// DownloadImage fetches an image that someone attached to an issue. Anyone can write such a URL, so it
// and each redirect must lead to GitHub's attachments, or the error is [ErrNotAttachment].
func (r *Repo) DownloadImage(ctx context.Context, rawURL string) (task.Image, error) {
	target, err := url.Parse(rawURL)
	if err != nil || !r.isAttachment(target) {
		return task.Image{}, ErrNotAttachment
	}
	var data bytes.Buffer
	err = download(ctx, target, r.isAttachment, func(body io.Reader) error {
		_, err := data.ReadFrom(io.LimitReader(body, maxImageBytes+1))
		return err
	})
	mediaType := http.DetectContentType(data.Bytes())
	switch {
	case Status(err)/100 == 3:
		return task.Image{}, fmt.Errorf("following a redirect: %w", ErrNotAttachment)
	case err != nil:
		return task.Image{}, err
	case data.Len() > maxImageBytes:
		return task.Image{}, fmt.Errorf("the attachment is larger than %d bytes", maxImageBytes)
	case !slices.Contains(imageTypes, mediaType):
		return task.Image{}, fmt.Errorf("the attachment is %s, not a PNG, JPEG, GIF or WebP image", mediaType)
	}
	return task.Image{MediaType: mediaType, Data: data.Bytes()}, nil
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
func download(ctx context.Context, target *url.URL, allowed func(*url.URL) bool, consume func(io.Reader) error) error {
	name := "GET " + target.Host + target.Path
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return unanswered(name, err)
	}
	req.Header.Set("User-Agent", userAgent)
	anonymous := http.Client{Timeout: downloadTimeout, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) > maxRedirects || !allowed(next.URL) {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	resp, err := anonymous.Do(req)
	if err != nil {
		return interrupted(ctx, name, err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return refused(name, resp, nil)
	}
	if err := consume(resp.Body); err != nil {
		return interrupted(ctx, name, err)
	}
	return nil
}

func resolve(base, reference string) (*url.URL, error) {
	u, err := url.Parse(base)
	if err != nil {
		return nil, err
	}
	return u.Parse(reference)
}

// tail is a writer that keeps only the end of what it is given.
type tail struct{ kept []byte }

func (t *tail) Write(p []byte) (int, error) {
	if t.kept = append(t.kept, p...); len(t.kept) > 2*maxLogBytes {
		t.kept = append(t.kept[:0], t.last()...)
	}
	return len(p), nil
}

func (t *tail) last() []byte { return t.kept[max(0, len(t.kept)-maxLogBytes):] }
