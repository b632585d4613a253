package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/internal/localhub/hubtest"
)

// freshSettings leaves only an empty data directory, a free port, and the pairs of name and value.
func freshSettings(t *testing.T, pairs ...string) {
	t.Helper()
	ours := regexp.MustCompile(`^(GITHUB|AGENTFIX|ANTHROPIC|OPENAI|OPENROUTER|LLM)_\w+`)
	for _, variable := range os.Environ() {
		if name := ours.FindString(variable); name != "" {
			t.Setenv(name, "")
		}
	}
	pairs = append(pairs, "AGENTFIX_DATA_DIR", t.TempDir(), "AGENTFIX_LISTEN", "127.0.0.1:0")
	for i := 0; i < len(pairs); i += 2 {
		t.Setenv(pairs[i], pairs[i+1])
	}
}

func TestServeWithNoAppPrintsALinkToSetup(t *testing.T) {
	freshSettings(t, "GITHUB_SERVER_URL", hubtest.New(t).URL)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	printed, stderr := io.Pipe()
	status := make(chan int, 1)
	go func() {
		defer stderr.Close()
		status <- execute(ctx, []string{"serve"}, io.Discard, stderr)
	}()
	var address []string
	for lines := bufio.NewScanner(printed); address == nil && lines.Scan(); {
		address = regexp.MustCompile(`(http://\S+)/setup\?token=\w{20,}`).FindStringSubmatch(lines.Text())
	}
	if address == nil {
		t.Fatalf("no link was printed, and the status is %d", <-status)
	}
	go io.Copy(io.Discard, printed) //nolint:errcheck // it only keeps the pipe from filling
	resp, err := http.Get(address[1] + "/healthz")
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	stop()
	if code := <-status; code != 0 || resp.StatusCode != http.StatusServiceUnavailable {
		t.Errorf("/healthz answered %d, and the exit status is %d", resp.StatusCode, code)
	}
}

func TestServeWithPartOfAnAppDoesNotStart(t *testing.T) {
	hub := hubtest.New(t)
	key := strings.ReplaceAll(hub.Settings().PrivateKey, "\n", `\n`)
	for names, pairs := range map[string][]string{
		"GITHUB_WEBHOOK_SECRET is empty": {"GITHUB_APP_ID", "1", "GITHUB_APP_PRIVATE_KEY", key},
		"GITHUB_APP_ID is not set":       {"GITHUB_WEBHOOK_SECRET", "secret"},
		"GITHUB_APP_PRIVATE_KEY must be": {"GITHUB_APP_ID", "1", "GITHUB_WEBHOOK_SECRET", "secret", "GITHUB_APP_PRIVATE_KEY", key[:200]},
		"GITHUB_APP_ID is not set: it":   {"AGENTFIX_ROLE", "worker"},
	} {
		freshSettings(t, append(pairs, "GITHUB_SERVER_URL", hub.URL)...)
		var stderr strings.Builder
		if code := execute(t.Context(), []string{"serve"}, io.Discard, &stderr); code != 2 || !strings.Contains(stderr.String(), names) {
			t.Errorf("should exit 2 with %q, but exits %d with %q", names, code, &stderr)
		}
	}
}

func TestDoctorExitsOneAfterAllItsChecksAndTwoForABadName(t *testing.T) {
	freshSettings(t, "GITHUB_SERVER_URL", hubtest.New(t).URL, "AGENTFIX_WORKERS", "many", "AGENTFIX_SANDBOX", "bubblewrap")
	var stdout strings.Builder
	code := execute(t.Context(), []string{"doctor"}, &stdout, io.Discard)
	if lines := `(?s)^FAIL +settings .*\nFAIL +key .*\nok +database .*\nFAIL +model .*API_KEY`; code != 1 || !regexp.MustCompile(lines).MatchString(stdout.String()) {
		t.Errorf("exit %d with:\n%s", code, &stdout)
	}
	if code := execute(t.Context(), []string{"doctor", "project"}, io.Discard, io.Discard); code != 2 {
		t.Errorf("a name with no owner exits %d", code)
	}
}
