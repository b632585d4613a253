package handlers_test

import (
	"bufio"
	"context"
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // the signature that must be refused
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/handlers"
	"github.com/agentfix/agentfix/internal/fuzztest"
	"github.com/agentfix/agentfix/internal/store"
)

const secret = "a webhook secret"

// The spacing and the text are odd on purpose, and the property is one that go-github cannot read.
const labelled = `{ "action" :"labeled", "label":{"name":"agent-fix"},
	"issue":{"number":7,"title":"café ☕","body":null}, "installation":{"id":3}, "sender":{"id":2,"login":"maintainer","type":"User"},
	"repository":{"id":1,"name":"r","owner":{"login":"o"},"custom_properties":{"teams":["a","b"]}}}  `

func newWebhook(tb testing.TB) (*handlers.Webhook, *store.Store) {
	tb.Helper()
	db, err := store.Open(tb.Context(), tb.TempDir(), "")
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = db.Close() })
	webhook, err := handlers.NewWebhook(config.GitHub{AppID: 9, WebhookSecret: secret}, db, zerolog.Nop())
	if err != nil {
		tb.Fatal(err)
	}
	return webhook, db
}

func sign(algorithm func() hash.Hash, key, body string) string {
	mac := hmac.New(algorithm, []byte(key))
	mac.Write([]byte(body))
	return fmt.Sprintf("%x", mac.Sum(nil))
}

func delivery(tb testing.TB, event, id, body string) *http.Request {
	tb.Helper()
	r := httptest.NewRequestWithContext(tb.Context(), http.MethodPost, handlers.Route, strings.NewReader(body))
	r.Header.Set("X-GitHub-Event", event)
	r.Header.Set("X-GitHub-Delivery", id)
	r.Header.Set("X-Hub-Signature-256", "sha256="+sign(sha256.New, secret, body))
	return r
}

func answer(webhook http.Handler, r *http.Request) (int, string) {
	w := httptest.NewRecorder()
	webhook.ServeHTTP(w, r)
	return w.Code, w.Body.String()
}

func TestDeliveriesGetTheirAnswers(t *testing.T) {
	header := func(name, value string) func(*http.Request) {
		return func(r *http.Request) { r.Header.Set(name, value) }
	}
	unsized := func(r *http.Request) { r.ContentLength, r.Body = -1, io.NopCloser(r.Body) }
	padded := func(size int) string { return labelled + strings.Repeat(" ", size-len(labelled)) }
	webhook, db := newWebhook(t)
	stored := 0
	for name, c := range map[string]struct {
		event, body string
		change      func(*http.Request)
		want        int
	}{
		"a trigger":              {"issues", labelled, nil, 202},
		"a trigger as a form":    {"issues", "payload=" + url.QueryEscape(labelled), header("Content-Type", "application/x-www-form-urlencoded"), 202},
		"the largest body":       {"issues", padded(handlers.MaxPayload), nil, 202},
		"a medium body":          {"issues", padded(100 << 10), nil, 202},
		"large, size not given":  {"issues", padded(300 << 10), unsized, 202},
		"another label":          {"issues", strings.Replace(labelled, "agent-fix", "bug", 1), nil, 200},
		"a ping":                 {"ping", `{"zen":"x"}`, nil, 200},
		"an event from later on": {"teleport", `{}`, nil, 200},
		"no signature":           {"issues", labelled, header("X-Hub-Signature-256", ""), 401},
		"another secret":         {"issues", labelled, header("X-Hub-Signature-256", "sha256="+sign(sha256.New, "other", labelled)), 401},
		"a SHA-1 signature":      {"issues", labelled, header("X-Hub-Signature-256", "sha1="+sign(sha1.New, secret, labelled)), 401},
		"cut-off JSON":           {"issues", labelled[:60], nil, 400},
		"an empty body":          {"ping", "", nil, 400},
		"null":                   {"issues", "null", nil, 400},
		"a list":                 {"issue_comment", "[]", nil, 400},
		"no event":               {"", labelled, nil, 400},
		"no repository":          {"issues", `{"action":"labeled","label":{"name":"agent-fix"}}`, nil, 400},
		"too large":              {"issues", padded(handlers.MaxPayload + 1), nil, 413},
		"too large, unannounced": {"issues", padded(handlers.MaxPayload + 1), unsized, 413},
	} {
		r := delivery(t, c.event, name, c.body)
		if c.change != nil {
			c.change(r)
		}
		if got, text := answer(webhook, r); got != c.want {
			t.Errorf("%s: got %d, want %d: %s", name, got, c.want, text)
		}
		if c.want == http.StatusAccepted {
			stored++
		}
	}
	if backlog, err := db.Backlog(t.Context()); err != nil || backlog.Requests != stored {
		t.Errorf("%d requests are stored, want %d (%v)", backlog.Requests, stored, err)
	}
}

func TestOversizedBodyIsAnsweredWhetherOrNotItIsSentFirst(t *testing.T) {
	webhook, _ := newWebhook(t)
	server := httptest.NewServer(webhook)
	defer server.Close()
	const size = handlers.MaxPayload + 1
	for _, sent := range []int{0, size} {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", server.Listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		_, err = fmt.Fprintf(conn, "POST / HTTP/1.1\r\nHost: test\r\nContent-Length: %d\r\n\r\n%s", size, strings.Repeat(" ", sent))
		line, _ := bufio.NewReader(conn).ReadString('\n')
		if err != nil || !strings.Contains(line, " 413 ") {
			t.Errorf("after %d bytes: got %q (%v)", sent, line, err)
		}
		_ = conn.Close()
	}
}

func TestDeliveryThatCannotBeStoredIsNotAcknowledged(t *testing.T) {
	webhook, db := newWebhook(t)
	_ = db.Close()
	if got, _ := answer(webhook, delivery(t, "issues", "1", labelled)); got != http.StatusServiceUnavailable {
		t.Errorf("got %d", got)
	}
}

func TestEmptySecretIsRefused(t *testing.T) {
	if _, err := handlers.NewWebhook(config.GitHub{}, nil, zerolog.Nop()); err == nil {
		t.Error("a webhook that anyone can sign was set up")
	}
}

func TestEverySamplePayloadIsAccepted(t *testing.T) {
	samples, _ := filepath.Glob("../../shared/webhooks/*/*.json")
	if len(samples) == 0 {
		t.Skip("the sample payloads are absent")
	}
	webhook, _ := newWebhook(t)
	for _, sample := range samples {
		body, err := os.ReadFile(sample)
		if err != nil {
			t.Fatal(err)
		}
		if got, text := answer(webhook, delivery(t, filepath.Base(filepath.Dir(sample)), sample, string(body))); got != 200 && got != 202 {
			t.Errorf("%s: got %d: %s", sample, got, text)
		}
	}
}

func FuzzSignedPayloadIsStoredIgnoredOrRefused(f *testing.F) {
	with := func(action, fields string) string {
		return strings.Replace(labelled, `"labeled"`, `"`+action+`",`+fields, 1)
	}
	fuzztest.Seed(f, labelled, `{"ref":"refs/heads/main"}`,
		with("created", `"comment":{"id":1,"body":"/fix --base x \u0000"},"pull_request":{"number":8}`),
		with("submitted", `"review":{"id":1,"body":"/fix"},"pull_request":{"number":8,"user":{"id":5}}`),
		with("completed", `"check_run":{"head_sha":"abc"},"check_suite":{"head_sha":"abc"},"sha":"abc","state":"failure"`))
	webhook, _ := newWebhook(f)
	f.Fuzz(func(t *testing.T, body string) {
		for _, event := range []string{
			"issues", "issue_comment", "pull_request", "pull_request_review", "pull_request_review_comment",
			"check_run", "check_suite", "status", "push", "installation", "installation_repositories", "repository",
		} {
			if got, text := answer(webhook, delivery(t, event, "", body)); got != 200 && got != 202 && got != 400 {
				t.Errorf("%s: got %d: %s", event, got, text)
			}
		}
	})
}

func TestVerifiedDeliveryIsStoredThoughItsSenderHasGone(t *testing.T) {
	webhook, db := newWebhook(t)
	gone, hangUp := context.WithCancel(t.Context())
	hangUp()
	got, text := answer(webhook, delivery(t, "issues", "1", labelled).WithContext(gone))
	if backlog, err := db.Backlog(t.Context()); err != nil || got != http.StatusAccepted || backlog.Requests != 1 {
		t.Errorf("answered %d (%s), and %d requests are stored (%v)", got, text, backlog.Requests, err)
	}
}
