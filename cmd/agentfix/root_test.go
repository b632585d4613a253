package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func buildBinary(t *testing.T) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "agentfix")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", binary, ".").CombinedOutput(); err != nil {
		t.Fatalf("building: %v\n%s", err, out)
	}
	return binary
}

func TestUsageErrorsAreOneLineAndExitTwo(t *testing.T) {
	for line, want := range map[string]string{
		"frobnicate":     `agentfix: unknown command "frobnicate"; see agentfix --help`,
		"demmo":          `agentfix: unknown command "demmo"; did you mean demo?`,
		"--no-such-flag": "agentfix: unknown flag: --no-such-flag; see agentfix --help",
	} {
		var stdout, stderr strings.Builder
		code := execute(t.Context(), strings.Fields(line), &stdout, &stderr)
		if code != 2 || stdout.String() != "" || stderr.String() != want+"\n" {
			t.Errorf("%s: exit %d, stdout %q, stderr %q", line, code, &stdout, &stderr)
		}
	}
}

func TestVersionAndHelpGoToStandardOutput(t *testing.T) {
	for line, want := range map[string]string{"--version": "agentfix version ", "--help": "--env-file FILE"} {
		var stdout, stderr strings.Builder
		if code := execute(t.Context(), []string{line}, &stdout, &stderr); code != 0 || !strings.Contains(stdout.String(), want) {
			t.Errorf("%s: exit %d, stdout %q, stderr %q", line, code, &stdout, &stderr)
		}
	}
}
