package github

import (
	"context"
	"io"
	"net/url"
	"strings"
)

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
	return strings.ToValidUTF8(string(tail(log)), ""), err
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
