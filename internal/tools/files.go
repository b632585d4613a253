package tools

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/internal/loop"
	"github.com/agentfix/agentfix/sandbox"
)

const (
	fileTimeout  = time.Minute
	largestEdit  = 16 << 20
	longestPath  = 4096
	badPathReply = `"path" is required, and must be the name of a file.`
)

const readScript = `[ -e "$FILE" ] || { echo "no such file" >&2; exit 1; }
[ -f "$FILE" ] || { echo "not a regular file" >&2; exit 1; }
exec head -c "$MOST" -- "$FILE"`

// writeScript replaces a file in one step, so that a crash or a full disk
// cannot leave half of it. It writes through a link and keeps the mode.
const writeScript = `if [ -L "$FILE" ]; then FILE=$(readlink -f -- "$FILE") || { echo "broken link" >&2; exit 1; }; fi
dir=${FILE%/*}/
if [ ! -e "$FILE" ]; then
  [ -d "$dir" ] || mkdir -p -- "$dir" || exit
  exec cat > "$FILE"
fi
[ -f "$FILE" ] || { echo "not a regular file" >&2; exit 1; }
new=$dir.agentfix-new
mode=$(stat -c %a "$FILE" 2>/dev/null || stat -f %Lp "$FILE") &&
  cat > "$new" && chmod "$mode" "$new" && exec mv -f "$new" "$FILE"
rm -f "$new"
exit 1`

// Write is the tool that creates or replaces a file in the sandbox.
func Write(box sandbox.Sandbox) loop.Tool {
	return loop.Tool{
		Tool: llm.Tool{
			Name:        "write",
			Description: "Create or replace a file, and any missing directories.",
			Schema: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"},` +
				`"content":{"type":"string"}},"required":["path","content"]}`),
		},
		Repeatable: func(json.RawMessage) bool { return true },
		Run: func(ctx context.Context, raw json.RawMessage) (loop.Reply, error) {
			var args struct {
				Path    string  `json:"path"`
				Content *string `json:"content"`
			}
			switch complaint := loop.Decode(raw, &args); {
			case complaint != "":
				return loop.Reply{Text: complaint}, nil
			case !usablePath(args.Path):
				return loop.Refuse(badPathReply), nil
			case args.Content == nil:
				return loop.Refuse(`"content" is required. Nothing was written.`), nil
			}
			return writeFile(ctx, box, args.Path, *args.Content, fmt.Sprintf("Wrote %d bytes to %s.", len(*args.Content), args.Path))
		},
	}
}

// Edit is the tool that replaces one piece of a file in the sandbox.
func Edit(box sandbox.Sandbox) loop.Tool {
	return loop.Tool{
		Tool: llm.Tool{
			Name:        "edit",
			Description: `Replace "old" with "new" in a file. "old" must match exactly one place, whitespace included.`,
			Schema: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"},` +
				`"old":{"type":"string"},"new":{"type":"string"}},"required":["path","old","new"]}`),
		},
		Repeatable: func(raw json.RawMessage) bool {
			var args struct{ Old, New string }
			// An edit that keeps the text it replaces, as one that adds a line does, would match again.
			return json.Unmarshal(raw, &args) == nil && !strings.Contains(args.New, args.Old)
		},
		Run: func(ctx context.Context, raw json.RawMessage) (loop.Reply, error) {
			var args struct {
				Path string  `json:"path"`
				Old  string  `json:"old"`
				New  *string `json:"new"`
			}
			switch complaint := loop.Decode(raw, &args); {
			case complaint != "":
				return loop.Reply{Text: complaint}, nil
			case !usablePath(args.Path):
				return loop.Refuse(badPathReply), nil
			case args.Old == "" || args.New == nil:
				return loop.Refuse(`"old" and "new" are required, and "old" cannot be empty. To create a file, use write.`), nil
			}
			return editFile(ctx, box, args.Path, args.Old, *args.New)
		},
	}
}

func usablePath(path string) bool {
	return path != "" && len(path) <= longestPath && !strings.HasSuffix(path, "/") && !strings.ContainsRune(path, 0)
}

func editFile(ctx context.Context, box sandbox.Sandbox, path, old, replacement string) (loop.Reply, error) {
	var content bytes.Buffer
	read := sandbox.Command{Script: readScript, Env: []string{fmt.Sprint("MOST=", largestEdit+1)}, Stdout: &content}
	switch failure, err := runOnFile(ctx, box, path, read); {
	case err != nil:
		return loop.Reply{}, err
	case failure != "":
		return loop.Refuse("cannot read %s: %s", path, failure), nil
	case content.Len() > largestEdit:
		return loop.Refuse("%s is over %d MB. Change it with bash.", path, largestEdit>>20), nil
	}
	edited, line, err := replaceOnce(content.String(), old, replacement)
	if err != nil {
		return loop.Refuse("%s was not changed: %v", path, err), nil
	}
	return writeFile(ctx, box, path, edited, fmt.Sprintf("Edited %s at line %d.", path, line))
}

func writeFile(ctx context.Context, box sandbox.Sandbox, path, content, success string) (loop.Reply, error) {
	failure, err := runOnFile(ctx, box, path, sandbox.Command{Script: writeScript, Stdin: strings.NewReader(content)})
	if failure != "" {
		return loop.Refuse("cannot write %s: %s", path, failure), nil
	}
	return loop.Reply{Text: success}, err
}

// runOnFile runs a script with the path in $FILE, and returns its words if it fails.
func runOnFile(ctx context.Context, box sandbox.Sandbox, path string, cmd sandbox.Command) (failure string, err error) {
	if !strings.HasPrefix(path, "/") {
		path = "./" + path
	}
	var stderr bytes.Buffer
	cmd.Env, cmd.Stderr, cmd.Timeout = append(cmd.Env, "FILE="+path), &stderr, fileTimeout
	exit, err := box.Exec(ctx, cmd)
	switch {
	case err != nil:
		return "", fmt.Errorf("running a file tool: %w", err)
	case exit.TimedOut:
		return "timed out", nil
	case exit.Code != 0:
		return cmp.Or(strings.TrimSpace(loop.Clip(readable(stderr.Bytes()), 1000)+exit.Limit), fmt.Sprint("exit code ", exit.Code)), nil
	default:
		return "", nil
	}
}
