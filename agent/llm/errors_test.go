package llm

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/agentfix/agentfix/config"
)

func TestErrorsAreClassified(t *testing.T) {
	for _, c := range []struct {
		status     int
		retryAfter string
		body       string
		want       Action
	}{
		{400, "", `{"error":{"message":"Too long.","code":"context_length_exceeded"}}`, Shrink},
		{400, "", `{"error":{"message":"Your input exceeds the context window of this model."}}`, Shrink},
		{400, "", `{"type":"error","error":{"type":"invalid_request_error","message":"prompt is too long: 210000 tokens"}}`, Shrink},
		{400, "", `[{"error":{"message":"The input token count (9) exceeds the maximum number of tokens allowed (8)."}}]`, Shrink},
		{400, "", `{"error":{"code":400,"message":"request (9 tokens) exceeds the available context size"}}`, Shrink},
		{500, "", `{"error":{"message":"Provider returned error","metadata":{"raw":"Maximum context length is 8"}}}`, Shrink},
		{413, "", `<html>Too large</html>`, Shrink},
		{429, "", `{"error":{"code":"rate_limit_exceeded","message":"Too many tokens a minute."}}`, Retry},
		{429, "1", `{"error":{"code":"insufficient_quota"}}`, Stop},
		{429, "", `{"error":{"code":"project_spend_limit_exceeded"}}`, Stop},
		{429, "", `{"error":{"code":"organization_usage_limit_exceeded"}}`, Stop},
		{429, "", `{"error":{"type":"rate_limit_error","details":{"error_code":"enforced_spend_limit_reached"}}}`, Stop},
		{402, "", `{"error":{"code":402,"message":"No credit."}}`, Stop},
		{402, "2", `{"error":{"code":402,"message":"Wait for other requests."}}`, Retry},
		{200, "", `{"error":{"code":402,"message":"No credit."}}`, Stop},
		{200, "", `{"error":{"code":503,"message":"No provider."}}`, Retry},
		{529, "", ``, Retry},
		{408, "", ``, Retry},
		{404, "", `{"error":"model not found"}`, Stop},
		{422, "", `{"detail":[]}`, Stop},
	} {
		got := classifyError(c.status, http.Header{"Retry-After": {c.retryAfter}}, []byte(c.body))
		if got.Action != c.want || (got.Action == Stop && got.Remedy == "") {
			t.Errorf("%d %s: got %+v, want action %d", c.status, c.body, *got, c.want)
		}
	}
}

func TestRetryAfterTakesSecondsAndDates(t *testing.T) {
	inAnHour := time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)
	for value, want := range map[string]time.Duration{"120": 2 * time.Minute, inAnHour: time.Hour, "-600": 0, "soon": 0, "": 0} {
		if got := retryAfter(http.Header{"Retry-After": {value}}); got > want || got < want-time.Minute {
			t.Errorf("%q: got %s", value, got)
		}
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for want, settings := range map[string]config.Model{
		"unknown model API": {API: "soap"},
		"no model is named": {API: "chat", BaseURL: "http://127.0.0.1:1"},
		"base URL":          {API: "chat", ID: "m", BaseURL: "localhost:8080"},
	} {
		if _, err := New(settings); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v", settings, err)
		}
	}
}
