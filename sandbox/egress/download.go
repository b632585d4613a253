package egress

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

var errNotDownload = errors.New("only downloads are allowed")

// passedHeaders are all that a download needs. Credentials, cookies, upgrades
// and method overrides are not among them.
var passedHeaders = []string{
	"Accept", "Accept-Encoding", "Cache-Control", "Git-Protocol", "If-Match", "If-Modified-Since",
	"If-None-Match", "If-Range", "If-Unmodified-Since", "Pragma", "Range", "User-Agent",
}

const (
	gitFetchType = "application/x-git-upload-pack-request"
	maxGitFetch  = 4 << 20
)

// gitFetchLine matches what git says when it asks for objects, in protocols 0 and 2.
var gitFetchLine = regexp.MustCompile(`^(` +
	`(want|have|shallow) [0-9a-f]{40,64}( [ -~]{0,300})?|` +
	`(command|agent|object-format)=[!-~]{1,100}|` +
	`(ref-prefix|want-ref|deepen|deepen-since|deepen-not|filter) \S{1,255}|` +
	`done|peel|symrefs|unborn|thin-pack|no-progress|include-tag|ofs-delta|deepen-relative|sideband-all|wait-for-done` +
	`)\n?$`)

// asDownload builds the request to send on, from only those parts of r that a download has.
func asDownload(r *http.Request, scheme string, to endpoint) (*http.Request, error) {
	var body []byte
	switch {
	case r.Header.Get("Upgrade") != "" && r.Header.Get("Upgrade") != "h2c": // Java offers h2c unasked
		return nil, errNotDownload
	case r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/git-upload-pack"):
		var err error
		if body, err = readGitFetch(r); err != nil {
			return nil, errNotDownload
		}
	case r.Method != http.MethodGet && r.Method != http.MethodHead, r.ContentLength != 0:
		return nil, errNotDownload
	}
	// The Host header is ours too, so a shared front end cannot be steered to another site.
	host := strings.TrimSuffix(to.address(), ":"+defaultPort(scheme))
	out, err := http.NewRequestWithContext(r.Context(), r.Method, scheme+"://"+host, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	out.URL.Path, out.URL.RawPath, out.URL.RawQuery = r.URL.Path, r.URL.RawPath, r.URL.RawQuery
	for _, name := range passedHeaders {
		if values := r.Header[name]; values != nil {
			out.Header[name] = values
		}
	}
	if body != nil {
		out.Header.Set("Content-Type", gitFetchType)
	}
	return out, nil
}

// readGitFetch allows the one POST that is a download: git asking for objects.
func readGitFetch(r *http.Request) ([]byte, error) {
	reader := r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		var err error
		if reader, err = gzip.NewReader(reader); err != nil {
			return nil, err
		}
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, reader, maxGitFetch))
	if err != nil || r.Header.Get("Content-Type") != gitFetchType || !isGitFetch(body) {
		return nil, errNotDownload
	}
	return body, nil
}

// isGitFetch reads git's packet lines: four hex digits of length, then the text.
func isGitFetch(body []byte) bool {
	for len(body) >= 4 {
		size, err := strconv.ParseUint(string(body[:4]), 16, 16)
		if err != nil || int(size) > len(body) || size >= 4 && !gitFetchLine.Match(body[4:size]) {
			return false
		}
		body = body[max(size, 4):] // lengths below four are separators
	}
	return len(body) == 0
}
