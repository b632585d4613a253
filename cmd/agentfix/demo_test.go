package main

import (
	"errors"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/server/servertest"
	"github.com/agentfix/agentfix/sandbox/sandboxtest"
)

// runBuiltDemo runs the binary in an empty directory, which it must leave empty.
func runBuiltDemo(t *testing.T, binary string, env ...string) (output string, code int) {
	t.Helper()
	dir := sandboxtest.TempDir(t)
	cmd := exec.CommandContext(t.Context(), binary, "demo")
	cmd.Dir = dir
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir}, env...)
	out, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("the demo left %v behind (%v)", left, err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

func TestDemo(t *testing.T) {
	sandboxtest.Require(t)
	binary := servertest.Binary(t)

	t.Run("replays a script with no key, whatever the GitHub settings", func(t *testing.T) {
		out, code := runBuiltDemo(t, binary, "GITHUB_APP_ID=wrong", "GITHUB_APP_PRIVATE_KEY_FILE=missing.pem", "AGENTFIX_DATABASE_URL=wrong")
		inOrder := regexp.MustCompile(`(?s)` + strings.Join([]string{
			"the model is a SCRIPT", "attempt 2", "Pull request #2 from agent-fix-1", "Fixes #1", "test_latest_compares_numbers",
			"agentfix/proof: success", "The maintainer reviews it", "Read zero-padded parts", "agentfix/proof: success",
			"The answers", "keeps these scripts to bash alone", `\(resolved\)`, "both turns ended as satisfied",
		}, ".*"))
		if code != 0 || !inOrder.MatchString(out) || strings.Count(out, "│ commit ") != 2 {
			t.Errorf("exit %d:\n%s", code, out)
		}
	})

	t.Run("uses the operator's model, and fails when that gives up", func(t *testing.T) {
		model := httptest.NewServer(scripted.New(scripted.Script{Coder: []scripted.Step{
			scripted.Finish(scripted.Finished{Outcome: "gave_up", Summary: "This is beyond me."}),
		}}))
		defer model.Close()
		out, code := runBuiltDemo(t, binary, "OPENAI_API_KEY=made-up-key", "OPENAI_MODEL=own-model", "OPENAI_BASE_URL="+model.URL)
		if code != 1 || strings.Contains(out, "SCRIPT") || !strings.Contains(out, "own-model") || !strings.Contains(out, "This is beyond me.") {
			t.Errorf("exit %d:\n%s", code, out)
		}
	})
}
