package config

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/fuzztest"
)

func FuzzPolicyIsSafeOrAProblemWithARemedy(f *testing.F) {
	fuzztest.Seed(f, "test_command: make test\ntest_timeout: 30m\nmax_iterations: 3\ncheck_commands: [make lint]\n",
		"protected_paths: &paths ['docs/**']\ntest_paths: *paths\nrules_glob: .ai/rules/*.md\nallow_hosts: ['*.example.com']\n",
		"pull_request: {draft: true, labels: [bot], trailer: Co-authored-by}\nautofix:\n  bots:\n    - linter\n  max_turns: 10\n")
	f.Fuzz(func(t *testing.T, text string) {
		policy, err := LoadPolicy(fstest.MapFS{".ai/config.yaml": {Data: []byte(text)}, ".ai/workflows/mine.md": {Data: []byte(text)}})
		if problem, ok := errors.AsType[*task.Problem](err); ok && problem.Reason != "" && problem.Remedy != "" {
			return
		}
		if err != nil || !policy.Protected(".ai/config.yaml") || !policy.Protected(".github/workflows/ci.yml") || policy.TestTimeout <= 0 {
			t.Errorf("got %+v, %v", policy, err)
		}
	})
}

func FuzzEnvFileIsReadOrNamesALineAndNoSecret(f *testing.F) {
	fuzztest.Seed(f, "# keys\nexport OPENAI_API_KEY=hunter2$HOME # ours\nAGENTFIX_WORKERS='4'\n", "KEY=\"-----BEGIN\nhunter2\\n-----END\"\nEMPTY=\n")
	path := filepath.Join(f.TempDir(), ".env")
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := readEnvFile(path); err != nil && (!strings.Contains(err.Error(), ", line ") || strings.Contains(err.Error(), "hunter2")) {
			t.Error(err)
		}
	})
}
