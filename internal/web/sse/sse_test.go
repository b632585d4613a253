package sse_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/agentfix/agentfix/internal/web/sse"
)

func TestAStreamOutlastsTheServersTimeouts(t *testing.T) {
	const timeout = 500 * time.Millisecond
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		stream := sse.Start(w)
		if err := stream.KeepAlive(); err != nil {
			t.Error(err)
		}
		select {
		case <-r.Context().Done():
		case <-time.After(2 * timeout):
			if err := stream.Send("message", 7, "two\n\nlines"); err != nil {
				t.Error(err)
			}
		}
	}))
	server.Config.ReadHeaderTimeout, server.Config.ReadTimeout, server.Config.WriteTimeout = time.Minute, timeout, timeout
	server.Start()
	defer server.Close()

	response, err := server.Client().Get(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if want := ":\n\nid: 7\nevent: message\ndata: \"two\\n\\nlines\"\n\n"; string(body) != want || err != nil {
		t.Errorf("read %q (%v), want %q", body, err, want)
	}
}
