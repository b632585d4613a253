package main

import (
	"strings"
	"testing"
)

func TestUsageErrorsAreOneLineAndExitTwo(t *testing.T) {
	for line, want := range map[string]string{
		"frobnicate":     `agentfix: unknown command "frobnicate"; see agentfix --help`,
		"demmo":          `agentfix: unknown command "demmo"; did you mean demo?`,
		"db bakup file":  `agentfix: unknown command "bakup"; did you mean backup?`,
		"runs lst":       `agentfix: unknown command "lst"; did you mean list?`,
		"completion ksh": `agentfix: unknown command "ksh"; did you mean bash or fish or zsh?`,
		"db erase":       `agentfix: unknown command "erase"; see agentfix db --help`,
		"db backup":      "agentfix: FILE is missing; usage: agentfix db backup FILE [flags]",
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
