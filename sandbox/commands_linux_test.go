package sandbox_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/sandbox"
)

func TestCommandsReportStatusAndOutput(t *testing.T) {
	everywhere(t, func(t *testing.T, k kind) {
		box := k.box(t)
		got, exit := run(t, box, sandbox.Command{Script: "echo one; echo two >&2; echo three >/dev/stdout; exit 7"})
		if got != "one\ntwo\nthree" || exit != (sandbox.Exit{Code: 7}) {
			t.Errorf("got %q and %+v", got, exit)
		}
		var stderr bytes.Buffer
		if got, _ := run(t, box, sandbox.Command{Script: "echo out; echo err >&2", Stderr: &stderr}); got != "out" || stderr.String() != "err\n" {
			t.Errorf("got %q and %q apart", got, &stderr)
		}
		for script, want := range map[string]int{"": 0, "no-such-program": 127, "if": 2, "kill -TERM $$": 143, "true\x00": 0} {
			if _, exit := run(t, box, sandbox.Command{Script: script}); exit.Code != want {
				t.Errorf("%q exited with %d, want %d", script, exit.Code, want)
			}
		}
	})
}

func TestEachCommandGetsAFreshShellWithNobodyToAsk(t *testing.T) {
	everywhere(t, func(t *testing.T, k kind) {
		box := start(t, k.engine(t, config.Sandbox{}), sandbox.Spec{Env: []string{"A=spec", "B=spec", "PATH=/first:$PATH"}})
		expect(t, box, "cd /; export A=changed; set -e", "")
		expect(t, box, `[[ $PWD -ef $HOME && ! -t 0 && ! -t 1 ]] && cat && echo $A $GIT_PAGER $PAGER $GIT_EDITOR ${PATH%%:*}`, "spec cat cat true /first")
		if got, _ := run(t, box, sandbox.Command{Script: `echo "$A $B"`, Env: []string{"B=it's\n$(x)"}}); got != "spec it's\n$(x)" {
			t.Errorf("got %q", got)
		}
		if _, err := box.Exec(t.Context(), sandbox.Command{Env: []string{"A=x\x00\x00echo"}}); err == nil {
			t.Error("a NUL in a variable was accepted")
		}
	})
}

func TestScriptsAndInputMayBeLarge(t *testing.T) {
	everywhere(t, func(t *testing.T, k kind) {
		box := k.box(t)
		expect(t, box, "text='"+strings.Repeat("x", 1<<20)+"'; echo ${#text}", "1048576")

		data := make([]byte, 5<<20)
		_, _ = rand.NewChaCha8([32]byte{}).Read(data)
		var echoed bytes.Buffer
		run(t, box, sandbox.Command{Script: "cat", Stdin: bytes.NewReader(data), Stdout: &echoed})
		if !bytes.Equal(echoed.Bytes(), data) {
			t.Errorf("%d bytes came back changed, or as %d", len(data), echoed.Len())
		}
		if got, _ := run(t, box, sandbox.Command{Script: "echo unread", Stdin: bytes.NewReader(data)}); got != "unread" {
			t.Errorf("got %q", got)
		}
	})
}

func TestBackgroundProcessesLiveUntilClose(t *testing.T) {
	everywhere(t, func(t *testing.T, k kind) {
		box, sleep := k.box(t), sleeper()
		// It prints more than a pipe holds, after its command has ended.
		expect(t, box, "mkfifo go done; { read <go; head -c 300000 /dev/zero && echo survived >done; "+sleep+"; } & echo started", "started")
		expect(t, box, "echo >go; cat done", "survived")
		awaitProcesses(t, sleep, 1)
		must(t, box.Close())
		if k != "host" && len(hostProcesses(sleep)) > 0 {
			t.Error("Close returned before the process was gone")
		}
		awaitProcesses(t, sleep, 0)
		if _, err := box.Exec(t.Context(), sandbox.Command{}); !errors.Is(err, sandbox.ErrClosed) {
			t.Errorf("Exec after Close gave %v", err)
		}
	})
}

func TestAFloodEndsAtItsTimeoutAndReachesNoOtherCommand(t *testing.T) {
	everywhere(t, func(t *testing.T, k kind) {
		box := k.box(t)
		_, exit := run(t, box, sandbox.Command{Script: "yes", Stdout: io.Discard, Timeout: 100 * time.Millisecond})
		if !exit.TimedOut || exit.Code == 0 {
			t.Errorf("got %+v", exit)
		}
		run(t, box, sandbox.Command{Script: "yes '3 exited 0' &", Stdout: io.Discard})
		if got, exit := run(t, box, sandbox.Command{Script: "echo mine; exit 5"}); got != "mine" || exit.Code != 5 {
			t.Errorf("got %q and %+v", got, exit)
		}
	})
}

func TestCancellingKillsTheCommandsTreeAndNothingElse(t *testing.T) {
	everywhere(t, func(t *testing.T, k kind) {
		box, earlier := k.box(t), sleeper()
		expect(t, box, earlier+" &", "")
		sleep := sleeper()
		script, count := sleep+" & "+sleep, 2
		if k != "host" { // an orphan in a session of its own, with no environment
			script, count = `(env -i perl -MPOSIX -e 'setsid; exec @ARGV' `+sleep+" &); "+script, 3
		}
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan error)
		go func() {
			_, err := box.Exec(ctx, sandbox.Command{Script: script})
			ended <- err
		}()
		awaitProcesses(t, sleep, count)
		cancel()
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		awaitProcesses(t, sleep, 0)
		awaitProcesses(t, earlier, 1)
		expect(t, box, "echo still here", "still here")
	})
}

func TestCloseEndsARunningCommand(t *testing.T) {
	confined(t, func(t *testing.T, k kind) {
		box := k.box(t)
		closeSoon := onFirstWrite(func() { go box.Close() })
		if exit, err := box.Exec(t.Context(), sandbox.Command{Script: "echo; sleep 300", Stdout: closeSoon}); !errors.Is(err, sandbox.ErrClosed) {
			t.Errorf("got %+v and %v", exit, err)
		}
	})
}

type failingWriter struct{ err error }

func (w failingWriter) Write([]byte) (int, error) { return 0, w.err }

func TestACallersBrokenStreamStopsTheCommand(t *testing.T) {
	everywhere(t, func(t *testing.T, k kind) {
		box, broken := k.box(t), errors.New("broken")
		for _, cmd := range []sandbox.Command{
			{Script: "yes", Stdout: failingWriter{broken}},
			{Script: "cat; sleep 300", Stdin: iotest.ErrReader(broken)},
		} {
			if _, err := box.Exec(t.Context(), cmd); !errors.Is(err, broken) {
				t.Errorf("%s gave %v", cmd.Script, err)
			}
		}
	})
}

func TestCommandsRunSideBySide(t *testing.T) {
	everywhere(t, func(t *testing.T, k kind) {
		box := k.box(t)
		var group sync.WaitGroup
		for i := range 8 {
			group.Go(func() {
				var output bytes.Buffer
				script := fmt.Sprintf("touch %d.here; until set -- *.here; (($# == 8)); do sleep 0.05; done; echo %[1]d; exit %[1]d", i)
				exit, err := box.Exec(t.Context(), sandbox.Command{Script: script, Stdout: &output, Timeout: patience})
				if err != nil || exit.Code != i || output.String() != fmt.Sprintln(i) {
					t.Errorf("command %d gave %+v, %q and %v", i, exit, &output, err)
				}
			})
		}
		group.Wait()
	})
}

func TestKillingEverythingLeavesTheSandboxUsable(t *testing.T) {
	confined(t, func(t *testing.T, k kind) {
		box := k.box(t)
		for _, script := range []string{
			"kill -KILL -1; kill -KILL $$",
			"kill -KILL 0",
			"for signal in {1..64}; do kill -$signal 1; done; exit 1",
		} {
			// The guard keeps a broken engine from passing these on to the host.
			_, exit := run(t, box, sandbox.Command{Script: `[[ $(</proc/1/comm) == supervisor ]] || exit 0; ` + script})
			if exit.Code == 0 {
				t.Errorf("%s counted as a success", script)
			}
			expect(t, box, "echo usable", "usable")
		}
	})
}

func TestAnyBytesReachTheShellUnchanged(t *testing.T) {
	everywhere(t, func(t *testing.T, k kind) {
		box, random := k.box(t), rand.New(rand.NewPCG(1, 2))
		for range 30 {
			text := make([]byte, random.IntN(300))
			for i := range text {
				text[i] = []byte{byte(1 + random.IntN(255)), '\'', '\\', '\n', '7', 1, 0x7f, 0xe2}[random.IntN(8)]
			}
			var got bytes.Buffer
			run(t, box, sandbox.Command{Script: `printf %s "$TEXT"; cat`, Env: []string{"TEXT=" + string(text)}, Stdin: bytes.NewReader(text), Stdout: &got})
			if want := string(text) + string(text); got.String() != want {
				t.Fatalf("got %q, want %q", &got, want)
			}
		}
		expect(t, box, "word='né\x01 \\ ✓'; echo ${#word} $LINENO\necho $LINENO", "7 1\n2")
	})
}
