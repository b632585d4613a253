package tools_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/loop"
	"github.com/agentfix/agentfix/internal/scripted"
	"github.com/agentfix/agentfix/internal/tools"
	"github.com/agentfix/agentfix/sandbox"
	"github.com/agentfix/agentfix/sandbox/sandboxtest"
)

type args map[string]any

func use(t *testing.T, tool loop.Tool, with args) string {
	t.Helper()
	raw, _ := json.Marshal(with)
	reply, err := tool.Run(t.Context(), raw)
	if err != nil {
		t.Fatalf("%s: %v", tool.Name, err)
	}
	return reply.Text
}

// shell runs a script that must succeed, and returns its exact output.
func shell(t *testing.T, box sandbox.Sandbox, script string) string {
	t.Helper()
	var out strings.Builder
	if exit, err := box.Exec(t.Context(), sandbox.Command{Script: script, Stdout: &out}); err != nil || exit.Code != 0 {
		t.Fatalf("%s: %v, %+v\n%s", script, err, exit, &out)
	}
	return out.String()
}

func newBox(t *testing.T) sandbox.Sandbox {
	t.Helper()
	box, err := sandboxtest.Engine(t).Start(t.Context(), sandbox.Spec{
		Dir: "/workspace", Volumes: []sandbox.Volume{{Target: "/workspace", Changes: sandboxtest.TempDir(t)}},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = box.Close() })
	return box
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %.2000q", part, text)
		}
	}
}

func TestModelWorksInTheSandbox(t *testing.T) {
	box := newBox(t)
	script := scripted.New(scripted.Script{Coder: []scripted.Step{
		scripted.Write("src/a.txt", "one\ntwo\n"), scripted.Edit("src/a.txt", "two", "2"), scripted.Bash("cat src/a.txt; exit 3"),
		scripted.Finish(scripted.Finished{Summary: "Done."}),
	}})
	server := httptest.NewServer(script)
	defer server.Close()
	model, err := llm.New(config.Model{API: config.APIChat, ID: "scripted", BaseURL: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	finish := loop.Tool{
		Tool: llm.Tool{Name: "finish", Schema: json.RawMessage(`{"type":"object"}`)}, Ends: true,
		Run: func(context.Context, json.RawMessage) (loop.Reply, error) { return loop.Reply{Done: true}, nil },
	}
	err = loop.Run(t.Context(), loop.Options{
		Model: model, Prompt: "Change a file.", Budget: loop.NewBudget(config.Limits{}, nil),
		Tools: []loop.Tool{tools.Bash(box), tools.Edit(box), tools.Write(box), finish},
	})
	if err != nil {
		t.Fatal(err)
	}
	if got := script.Requests()[3].Last().Text; got != "one\n2\n[exit code 3]" {
		t.Errorf("the model was shown %q", got)
	}
}

func TestBashReports(t *testing.T) {
	bash := tools.Bash(newBox(t))
	for name, c := range map[string]struct {
		with args
		want string
	}{
		"silence":            {args{"command": "true"}, "no output"},
		"both streams":       {args{"command": "echo a; echo b >&2; echo c"}, "a\nb\nc\n"},
		"no input":           {args{"command": "cat; echo read to the end"}, "read to the end"},
		"no pager or editor": {args{"command": "git init -q && git commit -q --allow-empty -m first && git log && git commit --allow-empty"}, "empty commit message"},
		"timeout":            {args{"command": "sleep 600", "timeout_seconds": 1}, "Timed out after 1s"},
		"quoted timeout":     {args{"command": "echo ran", "timeout_seconds": "30"}, "ran"},
		"huge timeout":       {args{"command": "echo ran", "timeout_seconds": 1e30}, "ran"},
		"long command":       {args{"command": "# " + strings.Repeat("x", 200<<10) + "\necho ran"}, "ran"},
		"no command":         {args{}, `"command" is required`},
		"wrong type":         {args{"command": []string{"ls"}}, `"command" cannot be a JSON array`},
	} {
		t.Run(name, func(t *testing.T) { wantIn(t, use(t, bash, c.with), c.want) })
	}
}

func TestOrdinaryFileIsShownWhole(t *testing.T) {
	box := newBox(t)
	want := shell(t, box, "seq 100000 | head -c 31000 | tee file")
	if got := use(t, tools.Bash(box), args{"command": "cat file"}); got != want {
		t.Errorf("shown %d of %d bytes", len(got), len(want))
	}
}

func TestLongOutputKeepsItsEndsAndErrorsAndIsSaved(t *testing.T) {
	box := newBox(t)
	const command = `echo FIRST; seq -f 'test_error_%g handles an error: ok' 20000; echo 'ValueError: the needle'; printf -- '--- PASS: Test%sError\n' {a..z}; seq -f 'line %g' 50000; echo LAST`
	got := use(t, tools.Bash(box), args{"command": command})
	wantIn(t, got, "FIRST", "20002: ValueError: the needle", "LAST")
	if len(got) < 16<<10 || len(got) > 17<<10 || strings.Contains(got, "PASS") {
		t.Errorf("shown %d bytes", len(got))
	}
	file := regexp.MustCompile(`All of it is in (\S+)`).FindStringSubmatch(got)
	if file == nil {
		t.Fatal("no file is named")
	}
	shell(t, box, "{ "+command+"; } | cmp - "+file[1])
}

func TestBothEndsOfALongOutputAreShownUnchanged(t *testing.T) {
	box := newBox(t)
	printed := shell(t, box, "seq 50000")
	got := use(t, tools.Bash(box), args{"command": "seq 50000"})
	if !strings.HasPrefix(got, printed[:6<<10]) || !strings.HasSuffix(got, printed[len(printed)-10<<10:]) {
		t.Errorf("shown %d bytes: %.100q", len(got), got)
	}
}

func TestOutputIsBoundedText(t *testing.T) {
	box := newBox(t)
	for name, c := range map[string]struct {
		with args
		want string
	}{
		"endless":       {args{"command": "yes", "timeout_seconds": 1}, "y\ny\n"},
		"one long line": {args{"command": "head -c 5000000 /dev/zero | tr '\\0' x"}, "5000000 bytes"},
		"too much":      {args{"command": "head -c 9000000 /dev/zero | tr '\\0' x"}, "The first 8 MB are in"},
		"binary":        {args{"command": `printf '\x89PNG\0\xff'; head -c 30000 /dev/zero`}, "\uFFFDPNG"},
		"wide runes":    {args{"command": "echo; yes 世界 | head -n 20000"}, "世界"},
	} {
		t.Run(name, func(t *testing.T) {
			got := use(t, tools.Bash(box), c.with)
			wantIn(t, got, c.want)
			if len(got) > 32<<10 || !utf8.ValidString(got) || strings.Contains(got, "\x00") {
				t.Errorf("shown %d bytes: %.100q", len(got), got)
			}
		})
	}
}

func TestOnlyTheNewestLongOutputsAreKept(t *testing.T) {
	box := newBox(t)
	for i := range 10 {
		use(t, tools.Bash(box), args{"command": "seq 10000" + strings.Repeat(" ", i)})
	}
	if got := shell(t, box, "ls /tmp/agentfix-output | wc -l"); got != "8\n" {
		t.Errorf("%q files are kept", got)
	}
}

func TestCancelInterruptsACommand(t *testing.T) {
	box := newBox(t)
	shell(t, box, "mkfifo started")
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = box.Exec(ctx, sandbox.Command{Script: "cat started"})
		cancel()
	}()
	_, err := tools.Bash(box).Run(ctx, json.RawMessage(`{"command":"echo > started; sleep 600"}`))
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestEdit(t *testing.T) {
	box := newBox(t)
	for name, c := range map[string]struct{ before, old, replacement, after, reply string }{
		"keeps bytes that are not UTF-8": {`caf\xe9\nx = 1\n`, "x = 1", "x = 2", "caf\xe9\nx = 2\n", "line 2"},
		"explains such bytes":            {`caf\xe9\n`, "caf\uFFFD", "tea", "caf\xe9\n", "not UTF-8"},
		"matches LF to CRLF":             {`a\r\nb\r\nc\r\n`, "a\nb\n", "a\nx\ny\n", "a\r\nx\r\ny\r\nc\r\n", "Edited"},
		"adds lines as CRLF":             {`a\r\nb`, "b", "b\nc", "a\r\nb\r\nc", "Edited"},
		"keeps LF":                       {`a\nb\n`, "a\r\nb", "x\r\ny", "x\ny\n", "Edited"},
		"keeps mixed endings":            {`a\r\nb\nc\r\nd\n`, "a\nb\nc\nd", "x\nb\nc\ny", "x\r\nb\nc\r\ny\n", "Edited"},
		"keeps a byte-order mark":        {`\xef\xbb\xbfa\n`, "a", "b", "\xef\xbb\xbfb\n", "Edited"},
		"deletes":                        {`a\nb\n`, "a\n", "", "b\n", "Edited"},
		"lists several matches":          {`x = 1\ny\nz = x = 1\n`, "x = 1", "x = 2", "x = 1\ny\nz = x = 1\n", "line 1: x = 1\nline 3: z = x = 1"},
		"counts overlapping matches":     {`aaa`, "aa", "b", "aaa", "matches 2 places"},
		"is never fuzzy":                 {`a\nb\nc\n`, "a\nB\nc", "x", "a\nb\nc\n", "not found"},
		"points at whitespace":           {`\tif a {\n`, "  if a {", "x", "\tif a {\n", "different whitespace"},
		"needs something to find":        {`a`, "", "x", "a", "cannot be empty"},
	} {
		t.Run(name, func(t *testing.T) {
			shell(t, box, "printf '"+c.before+"' > file")
			wantIn(t, use(t, tools.Edit(box), args{"path": "file", "old": c.old, "new": c.replacement}), c.reply)
			if got := shell(t, box, "cat file"); got != c.after {
				t.Errorf("the file holds %q, want %q", got, c.after)
			}
		})
	}
}

func TestFileToolsKeepModesAndLinks(t *testing.T) {
	box := newBox(t)
	shell(t, box, "echo old > run.sh; chmod 555 run.sh; ln -s run.sh link")
	use(t, tools.Write(box), args{"path": "link", "content": "new\n"})
	use(t, tools.Edit(box), args{"path": "/workspace/link", "old": "new", "new": "newer"})
	if got := shell(t, box, "stat -c %a run.sh; readlink link; cat run.sh; ls -A"); got != "555\nrun.sh\nnewer\nlink\nrun.sh\n" {
		t.Errorf("got %q", got)
	}
}

func TestWriteTakesAnyNameAndSize(t *testing.T) {
	box := newBox(t)
	content := strings.Repeat("'$(x)'\r\n", 40<<10)
	use(t, tools.Write(box), args{"path": "-d/$(touch oops) 'é'.txt", "content": content})
	use(t, tools.Write(box), args{"path": "empty", "content": ""})
	if got := shell(t, box, "cat empty ./-d/*.txt; test ! -e oops"); got != content {
		t.Errorf("the file holds %d bytes, want %d", len(got), len(content))
	}
}

func TestFileToolsRefuseClearly(t *testing.T) {
	box := newBox(t)
	shell(t, box, "mkdir dir; mkfifo pipe; echo kept > file; truncate -s 17M big")
	edit, write := tools.Edit(box), tools.Write(box)
	wantIn(t, use(t, edit, args{"path": "absent", "old": "a", "new": "b"}), "no such file")
	wantIn(t, use(t, edit, args{"path": "pipe", "old": "a", "new": "b"}), "not a regular file")
	wantIn(t, use(t, edit, args{"path": "big", "old": "a", "new": "b"}), "over 16 MB")
	wantIn(t, use(t, edit, args{"path": "file", "old": "kept"}), `"new" are required`)
	wantIn(t, use(t, write, args{"path": "file"}), `"content" is required`)
	wantIn(t, use(t, write, args{"path": "dir", "content": ""}), "not a regular file")
	wantIn(t, use(t, write, args{"path": "/usr/new", "content": ""}), "cannot write")
	wantIn(t, use(t, write, args{"path": "a\x00b", "content": ""}), `"path" is required`)
	if got := shell(t, box, "cat file"); got != "kept\n" {
		t.Errorf("the file holds %q", got)
	}
}
