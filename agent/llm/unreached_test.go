package llm_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/config"
)

func TestAWrongAddressIsNotTakenForAnOutage(t *testing.T) {
	serve := func(start func(http.Handler) *httptest.Server, handler http.HandlerFunc) *httptest.Server {
		server := start(handler)
		t.Cleanup(server.Close)
		return server
	}
	page := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>Welcome</html>\n") }
	site := serve(httptest.NewServer, page).URL
	resets := serve(httptest.NewServer, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }).URL
	untrusted := serve(httptest.NewTLSServer, page).URL
	closed := httptest.NewServer(nil)
	closed.Close()

	for address, unreached := range map[string]bool{
		closed.URL: true, site: true, strings.Replace(site, "http", "https", 1): true, untrusted: true, resets: false,
	} {
		for _, api := range []string{"chat", "responses", "anthropic"} {
			model, err := llm.New(config.Model{API: api, ID: "test-model", APIKey: "made-up-key", BaseURL: address})
			if err != nil {
				t.Fatal(err)
			}
			_, err = model.Complete(t.Context(), llm.Request{Messages: []llm.Message{{Role: llm.RoleUser, Text: "Hello."}}})
			if failure, ok := errors.AsType[*llm.Error](err); !ok || failure.Action != llm.Retry || failure.Unreached != unreached {
				t.Errorf("%s at %s: %#v", api, address, err)
			}
		}
	}
}
