package sandbox

import (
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

// pollInterval bounds how long it goes unnoticed that a command has killed the process that reports its exit.
const pollInterval = 200 * time.Millisecond

// exec runs one command in a fresh shell.
func (s *supervisor) exec(ctx context.Context, cmd Command) (Exit, error) {
	if s.hasEnded() {
		return Exit{}, ErrClosed
	}
	if err := errors.Join(ctx.Err(), checkEnv(cmd.Env)); err != nil {
		return Exit{}, err
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	cmd, streamErr := guardStreams(cmd, abort)
	cmd.Env = mergeEnv(s.env, cmd.Env)

	id, replies, release := s.register()
	defer release()
	pipes, err := connectPipes(s.pipes, id, cmd)
	if err != nil && s.hasEnded() {
		return Exit{}, ErrClosed
	} else if err != nil {
		return Exit{}, fmt.Errorf("connecting to the command: %w", err)
	}
	s.send("run", id)
	defer s.send("forget", id)
	exit, err := s.await(ctx, id, replies, pipes.markOpened, cmd.Timeout)
	pipes.close()
	if streamErr() != nil {
		return exit, streamErr()
	}
	return exit, err
}

// await waits for a command to exit, and kills it at its timeout or when ctx ends.
func (s *supervisor) await(ctx context.Context, id int, replies <-chan reply, onStart func(), timeout time.Duration) (Exit, error) {
	var deadline <-chan time.Time
	if timeout > 0 {
		deadline = time.After(timeout)
	}
	for poll := time.Tick(pollInterval); ; {
		select {
		case r := <-replies:
			if r.kind == "exited" {
				return Exit{Code: int(r.numbers[0])}, nil
			}
			onStart()
		case <-poll:
			s.send("poll", id)
		case <-deadline:
			return Exit{Code: codeTimedOut, TimedOut: true}, s.kill(id)
		case <-ctx.Done():
			return Exit{Code: codeKilled}, errors.Join(ctx.Err(), s.kill(id))
		case <-s.ended:
			return Exit{}, ErrClosed
		}
	}
}

// commandPipes are the host's ends of one command's named pipes.
type commandPipes struct {
	input   io.WriteCloser
	outputs []output
	// markOpened says that the sandbox has opened the input, or never will. Closing it any earlier would lose its content.
	markOpened func()
}

// connectPipes makes a command's pipes and starts copying through them.
func connectPipes(maker pipeMaker, id int, cmd Command) (*commandPipes, error) {
	input, err := maker.input(pipeName(id, "in"))
	if err != nil {
		return nil, err
	}
	opened := make(chan struct{})
	p := &commandPipes{input: input, markOpened: sync.OnceFunc(func() { close(opened) })}
	for stream, to := range map[string]io.Writer{"out": cmd.Stdout, "err": cmd.Stderr} {
		if to == nil {
			continue
		}
		out, err := maker.output(pipeName(id, stream))
		if err != nil {
			p.close()
			return nil, err
		}
		out.copyTo(to)
		p.outputs = append(p.outputs, out)
	}
	go func() {
		_, _ = io.Copy(input, shellInput(id, cmd)) // a command need not read all its input
		<-opened
		_ = input.Close()
	}()
	return p, nil
}

func (p *commandPipes) close() {
	p.markOpened()
	_ = p.input.Close()
	for _, out := range p.outputs {
		out.finish()
	}
}

func pipeName(id int, stream string) string { return strconv.Itoa(id) + "." + stream }

// shellInput is what supervisor.bash reads from ID.in: a frame that sets the environment before the
// command's shell starts, a frame that gives that shell its script, and then the command's own input.
func shellInput(id int, cmd Command) io.Reader {
	connectStderr := "exec 2>&1; "
	if cmd.Stderr != nil {
		connectStderr = "exec 2>" + commandsDir + "/" + pipeName(id, "err") + "; "
	}
	before := exports(cmd.Env)
	// Bash's own warnings at start are dropped, but a startup file's errors are part of the command's output.
	if slices.ContainsFunc(cmd.Env, func(pair string) bool { return strings.HasPrefix(pair, "BASH_ENV=") }) {
		before += connectStderr
	}
	script := connectStderr + "REPLY=" + quote(withoutNUL(cmd.Script))
	if cmd.Stdin == nil {
		return strings.NewReader(frame(before) + frame(script+"; exec 3<&-"))
	}
	return io.MultiReader(strings.NewReader(frame(before)+frame(script+"; exec <&3 3<&-")), cmd.Stdin)
}

// frame gives the length first, so that bash can read the code in blocks and still leave what follows.
func frame(code string) string { return fmt.Sprintf("%d\n%s", len(code), code) }

func exports(env []string) string {
	var code strings.Builder
	for _, pair := range env {
		code.WriteString("export -- " + quote(pair) + "; ")
	}
	return code.String()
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
