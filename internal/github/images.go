package github

import (
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
)

// maxImageBytes makes 5 MB of base64, the most that Anthropic takes.
const maxImageBytes = 3_750_000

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
	imageSource    = regexp.MustCompile(`<img[^>]* src="([^"]+)"`)
)

// DownloadImage fetches an image that someone attached to an issue. Anyone can write such a URL, so it
// and each redirect must lead to GitHub's attachments, or the error is [ErrNotAttachment].
func (r *Repo) DownloadImage(ctx context.Context, rawURL string) (task.Image, error) {
	data, err := r.downloadAttachment(ctx, rawURL)
	if IsNotFound(err) {
		if signed := r.signAttachment(ctx, rawURL); signed != "" {
			data, err = r.downloadAttachment(ctx, signed)
		}
	}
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

func (r *Repo) downloadAttachment(ctx context.Context, rawURL string) ([]byte, error) {
	allowed := func(u *url.URL) bool { return isAttachment(r.settings.ServerURL, u) }
	target, err := url.Parse(rawURL)
	if err != nil || !allowed(target) {
		return nil, ErrNotAttachment
	}
	return r.client.download(ctx, target, allowed, func(body io.Reader) ([]byte, error) {
		return io.ReadAll(io.LimitReader(body, maxImageBytes+1))
	})
}

// signAttachment gives a URL that opens a private attachment for some minutes, or nothing.
// No token opens one directly, but GitHub signs the images in Markdown that it renders for a reader with access.
func (r *Repo) signAttachment(ctx context.Context, rawURL string) string {
	req := post("markdown", struct {
		Text    string `json:"text"`
		Mode    string `json:"mode"`
		Context string `json:"context"`
	}{"![](" + rawURL + ")", "gfm", r.Owner + "/" + r.Name})
	req.repeatable = true
	rep, err := r.client.send(ctx, req)
	match := imageSource.FindSubmatch(rep.body)
	if err != nil || match == nil {
		return ""
	}
	return html.UnescapeString(string(match[1]))
}

func isAttachment(serverURL string, u *url.URL) bool {
	if u.User != nil || path.Clean(u.Path) != u.Path {
		return false
	}
	if server, err := url.Parse(serverURL); err == nil && sameOrigin(u, server) {
		return attachmentPath.MatchString(strings.TrimPrefix(u.Path, strings.TrimRight(server.Path, "/")))
	}
	return u.Scheme == "https" && slices.Contains(attachmentHosts, strings.ToLower(u.Host))
}
