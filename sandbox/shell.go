package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// pollInterval bounds how long a command that killed its own waiter goes unnoticed.
const pollInterval = 200 * time.Millisecond

// shell is a fresh bash in the sandbox, for one command. It can start before that command is known.
type shell struct {
	supervisor *supervisor
	id         int
	replies    <-chan reply
	release    func()
	start      func()

	// job takes what the shell is still to read. It is closed if there is nothing.
	job chan io.Reader
	// opened is closed once the shell has its pipes open, or never will.
	opened chan struct{}
	input  io.WriteCloser
	stdout output
}

// ending is how a command ended. It is quiet if it left no process behind, and no limit on them can have been hit.
type ending struct {
	Exit
	quiet bool
}

// newShell makes the pipes of a shell that is not started yet.
func (s *supervisor) newShell() (*shell, error) {
	sh := &shell{supervisor: s, job: make(chan io.Reader, 1), opened: make(chan struct{})}
	sh.id, sh.replies, sh.release = s.register()
	var err error
	if sh.input, err = s.plumber.input(sh.file("in")); err == nil {
		if sh.stdout, err = s.plumber.output(sh.file("out")); err != nil {
			_ = sh.input.Close()
		}
	}
	if err != nil {
		sh.release()
		return nil, s.explain(err)
	}
	sh.start = sync.OnceFunc(func() { s.send("run", sh.id) })
	go sh.feed()
	return sh, nil
}

func (s *supervisor) explain(err error) error {
	if s.hasEnded() {
		return ErrClosed
	}
	return fmt.Errorf("connecting to the command: %w", err)
}

func (sh *shell) file(stream string) string { return strconv.Itoa(sh.id) + "." + stream }

// feed ignores failed writes, since a command need not read all its input.
func (sh *shell) feed() {
	_, _ = sh.input.Write(sh.supervisor.early.frame)
	if job, given := <-sh.job; given {
		_, _ = io.Copy(sh.input, job)
		<-sh.opened
		_ = sh.input.Close()
	}
}

// alive reports whether a shell that has been waiting is still there. The kernel may have needed its memory.
func (sh *shell) alive() bool {
	for len(sh.replies) > 0 {
		if (<-sh.replies).kind == "exited" {
			return false
		}
		sh.markOpened()
	}
	return true
}

func (sh *shell) markOpened() {
	select {
	case <-sh.opened:
	default:
		close(sh.opened)
	}
}

// run has the shell run the command, and closes it.
func (sh *shell) run(ctx context.Context, cmd Command) (ending, error) {
	sh.start()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	cmd, failure := guardStreams(cmd, abort)
	sh.stdout.copyTo(cmd.Stdout)
	outputs := []output{sh.stdout}
	if cmd.Stderr != nil {
		stderr, err := sh.supervisor.plumber.output(sh.file("err"))
		if err != nil {
			sh.close(outputs...)
			return ending{}, sh.supervisor.explain(err)
		}
		stderr.copyTo(cmd.Stderr)
		outputs = append(outputs, stderr)
	}
	sh.job <- sh.jobFor(cmd)
	end, err := sh.await(ctx, cmd.Timeout)
	sh.close(outputs...)
	if failure() != nil {
		return end, failure()
	}
	return end, err
}

// earlyEnv is what every shell starts with. A startup file has to wait, since it is part of the command.
type earlyEnv struct {
	pairs []string
	frame []byte
}

func newEarlyEnv(env []string) earlyEnv {
	pairs := slices.DeleteFunc(slices.Clone(env), namesStartupFile)
	return earlyEnv{pairs, frame(exports(pairs))}
}

func namesStartupFile(pair string) bool { return strings.HasPrefix(pair, "BASH_ENV=") }

// jobFor is the frames that leave the script in REPLY, and then the command's input.
func (sh *shell) jobFor(cmd Command) io.Reader {
	early := sh.supervisor.early.pairs
	late := slices.DeleteFunc(mergeEnv(sh.supervisor.env, cmd.Env), func(pair string) bool { return slices.Contains(early, pair) })
	stderr := "&1"
	if cmd.Stderr != nil {
		stderr = commandsDir + "/" + sh.file("err")
	}
	code := exports(late) + "exec 2>" + stderr + "; "
	var frames []byte
	if slices.ContainsFunc(late, namesStartupFile) { // only a bash that is starting reads it
		frames, code = frame(code+`exec -a bash /bin/bash -c "$BASH_EXECUTION_STRING"`), ""
	}
	code += "SECONDS=0 REPLY=" + quote(withoutNUL(cmd.Script))
	if cmd.Stdin == nil {
		return bytes.NewReader(append(frames, frame(code+"; exec 3<&-")...))
	}
	return io.MultiReader(bytes.NewReader(append(frames, frame(code+"; exec <&3 3<&-")...)), cmd.Stdin)
}

func (sh *shell) await(ctx context.Context, timeout time.Duration) (ending, error) {
	var deadline <-chan time.Time
	if timeout > 0 {
		deadline = time.After(timeout)
	}
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for s := sh.supervisor; ; {
		select {
		case r := <-sh.replies:
			if r.kind == "exited" {
				return ending{Exit{Code: int(r.numbers[0])}, r.numbers[1] == 1}, nil
			}
			sh.markOpened()
		case <-poll.C:
			s.send("poll", sh.id)
		case <-deadline:
			return ending{Exit: Exit{Code: codeTimedOut, TimedOut: true}}, s.kill(sh.id)
		case <-ctx.Done():
			return ending{Exit: Exit{Code: codeKilled}}, errors.Join(ctx.Err(), s.kill(sh.id))
		case <-s.ended:
			return ending{}, ErrClosed
		}
	}
}

// discard closes a shell that was given no command. At the end of its input, it exits.
func (sh *shell) discard() {
	sh.stdout.copyTo(io.Discard)
	sh.close(sh.stdout)
}

func (sh *shell) close(outputs ...output) {
	close(sh.job)
	sh.markOpened()
	_ = sh.input.Close()
	for _, o := range outputs {
		o.finish()
	}
	sh.release()
	sh.supervisor.send("forget", sh.id)
}

// frame gives the length first, so that bash can read the code in blocks and still leave what follows.
func frame(code string) []byte { return fmt.Appendf(nil, "%d\n%s", len(code), code) }

func exports(env []string) string {
	if len(env) == 0 {
		return ""
	}
	var code strings.Builder
	for _, pair := range env {
		code.WriteString(" " + quote(pair))
	}
	return "export --" + code.String() + "; "
}

// quote writes text as a word for bash in printable ASCII, whose length is the same in every locale.
func quote(text string) string {
	word := append(make([]byte, 0, len(text)+3), "$'"...)
	for _, b := range []byte(text) {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' {
			word = append(word, '\\', '0'+b>>6, '0'+b>>3&7, '0'+b&7)
		} else {
			word = append(word, b)
		}
	}
	return string(word) + "'"
}

// withoutNUL drops what bash cannot hold, as bash does in a script file.
func withoutNUL(script string) string { return strings.ReplaceAll(script, "\x00", "") }
