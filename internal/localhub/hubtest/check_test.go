package hubtest

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/internal/localhub"
)

func needDescription(t *testing.T) {
	t.Helper()
	if _, err := readDescription(); unchecked(err) {
		t.Skip(err)
	}
}

func TestCheckCatchesEachKindOfMistake(t *testing.T) {
	needDescription(t)
	const check = `{"name":"n","head_sha":"s","output":{"title":"t","summary":"s"%s}}`
	for _, c := range []struct {
		method, target, body string
		status               int
		reply, complaint     string
	}{
		{"GET", "/pulls?state=all&per_page=100", "", 200, `[]`, ""},
		{"POST", "/check-runs", fmt.Sprintf(check, ""), 422, `{}`, ""},
		{"GET", "/pull-requests", "", 200, `[]`, "no such path"},
		{"DELETE", "/pulls", "", 200, `[]`, "no such method"},
		{"GET", "/pulls?branch=fix", "", 200, `[]`, `no query parameter "branch"`},
		{"GET", "/pulls?state=merged", "", 200, `[]`, "allowed values"},
		{"GET", "/pulls/seven", "", 404, `{}`, "pull_number"},
		{"POST", "/pulls", `{"title":"t","head":"h"}`, 403, `{}`, `"base" is missing`},
		{"PATCH", "/pulls/7", `{"draft":false}`, 403, `{}`, `"draft" is unsupported`},
		{"POST", "/check-runs", fmt.Sprintf(check, `,"details":"d"`), 422, `{}`, `"details" is unsupported`},
		{"POST", "/issues/7/reactions", `{"content":"wave"}`, 404, `{}`, "allowed values"},
		{"GET", "/pulls", "", 200, `[{"number":7}]`, "the reply (200)"},
		{"GET", "/pulls", "", 201, `[]`, "the reply (201)"},
	} {
		target, err := url.Parse(localhub.APIPath + "/repos/owner/name" + c.target)
		if err != nil {
			t.Fatal(err)
		}
		header := http.Header{"Content-Type": {"application/json"}}
		err = Check(localhub.Request{
			Method: c.method, Path: target.Path, Query: target.Query(), Header: header, Body: []byte(c.body),
			Status: c.status, ReplyHeader: header, Reply: []byte(c.reply),
		})
		if (err == nil) != (c.complaint == "") || err != nil && !strings.Contains(err.Error(), c.complaint) {
			t.Errorf("%s %s %s: got %v, want %q", c.method, c.target, c.body, err, c.complaint)
		}
	}
}

// watched keeps a test's complaints instead of failing it.
type watched struct {
	*testing.T
	complaints []string
}

func (w *watched) Error(args ...any) { w.complaints = append(w.complaints, fmt.Sprint(args...)) }

func TestWrongRequestFailsTheTestThatSentIt(t *testing.T) {
	needDescription(t)
	var w watched
	t.Run("sender", func(t *testing.T) {
		w.T = t
		hub := New(&w)
		hub.CreateRepo(localhub.RepoSpec{})
		for _, path := range []string{"/pulls", "/pulls?limit=5", "/tags"} {
			req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, hub.Settings().APIURL+"/repos/example/project"+path, nil)
			if err != nil {
				t.Fatal(err)
			}
			resp, err := http.DefaultClient.Do(req)
			if err != nil {
				t.Fatal(err)
			}
			_ = resp.Body.Close()
		}
		WaitFor(t, hub, "the requests", func() bool { return len(hub.Requests()) == 3 })
	})
	if len(w.complaints) != 2 || !strings.Contains(w.complaints[0], `"limit"`) || !strings.Contains(w.complaints[1], "does not have it") {
		t.Errorf("got complaints %q, want one for each of the two wrong requests", w.complaints)
	}
}
