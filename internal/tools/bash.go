// Package tools holds what a model works with: bash, edit and write.
//
// They act only through a sandbox. A model's mistake is answered in words and is
// never an error, and whatever they show the model is bounded, valid UTF-8.
package tools

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/internal/loop"
	"github.com/agentfix/agentfix/internal/outbuf"
	"github.com/agentfix/agentfix/sandbox"
)

const (
	defaultTimeout = 5 * time.Minute
	longestTimeout = time.Hour
)

// Bash is the tool that runs a command in the sandbox.
func Bash(box sandbox.Sandbox) loop.Tool {
	return loop.Tool{
		Tool: llm.Tool{
			Name: "bash",
			Description: "Run a command in a fresh shell at the repository's root, with no terminal or input. " +
				"Files in /tmp and background processes last between calls. Output over 32 KB is shortened.",
			Schema: json.RawMessage(`{"type":"object","properties":{"command":{"type":"string"},` +
				`"timeout_seconds":{"type":"integer","description":"Default 300"}},"required":["command"]}`),
		},
		Run: func(ctx context.Context, raw json.RawMessage) (loop.Reply, error) {
			var args struct {
				Command string `json:"command"`
				// A Number also takes the quoted digits that some models write.
				Timeout json.Number `json:"timeout_seconds"`
			}
			if complaint := loop.Decode(raw, &args); complaint != "" {
				return loop.Reply{Text: complaint}, nil
			}
			if strings.TrimSpace(args.Command) == "" || strings.ContainsRune(args.Command, 0) {
				return loop.Refuse(`"command" is required, and cannot hold a NUL character.`), nil
			}
			timeout := defaultTimeout
			if seconds, err := args.Timeout.Float64(); err == nil && seconds > 0 {
				timeout = time.Duration(min(seconds, longestTimeout.Seconds()) * float64(time.Second))
			}
			text, err := runCommand(ctx, box, args.Command, timeout)
			return loop.Reply{Text: text}, err
		},
	}
}

func runCommand(ctx context.Context, box sandbox.Sandbox, command string, timeout time.Duration) (string, error) {
	out := &output{end: outbuf.Tail{Max: tailBytes}}
	exit, err := box.Exec(ctx, sandbox.Command{Script: command, Stdout: out, Timeout: timeout})
	flooded := errors.Is(err, errFlood)
	if err != nil && !flooded {
		return "", fmt.Errorf("running a command: %w", err)
	}

	text, whole := out.whole()
	if !whole {
		text = out.shortened(saveOutput(ctx, box, command, out))
	}
	var status []string
	switch {
	case flooded:
		status = append(status, fmt.Sprintf("[Stopped after printing over %d MB.]", floodBytes>>20))
	case exit.TimedOut:
		status = append(status, fmt.Sprintf("[Timed out after %s. Raise timeout_seconds, or run it in the background.]", timeout))
	case exit.Code != 0:
		status = append(status, fmt.Sprintf("[exit code %d]", exit.Code))
	case text == "":
		status = append(status, "[no output; exit code 0]")
	}
	if exit.Limit != "" {
		status = append(status, "["+exit.Limit+"]")
	}
	if len(status) > 0 && text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text + strings.Join(status, "\n"), nil
}

// saveScript keeps only the newest few files, since /tmp is held in memory.
const saveScript = `mkdir -p "${FILE%/*}" && cd "${FILE%/*}" || exit
ls -t ????????.log | tail -n +8 | while read -r old; do rm -f -- "$old"; done
rm -f "$FILE" && cat > "$FILE"`

// saveOutput puts a long output in the sandbox, and says where. The name depends only
// on the command, so that a repeated command still gives the same result.
func saveOutput(ctx context.Context, box sandbox.Sandbox, command string, out *output) string {
	sum := sha256.Sum256([]byte(command))
	file := fmt.Sprintf("/tmp/agentfix-output/%x.log", sum[:4])
	exit, err := box.Exec(ctx, sandbox.Command{
		Script: saveScript, Env: []string{"FILE=" + file}, Stdin: bytes.NewReader(out.kept), Timeout: fileTimeout,
	})
	switch {
	case err != nil || exit.Code != 0 || exit.TimedOut:
		return "It could not be saved."
	case out.total > len(out.kept):
		return fmt.Sprintf("The first %d MB are in %s", keptBytes>>20, file)
	default:
		return "All of it is in " + file
	}
}
