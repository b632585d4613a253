package sandbox

import (
	"bufio"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"
)

//go:embed supervisor.bash
var supervisorScript string

const (
	// controlDir is where, inside a sandbox, the engine keeps its own files.
	controlDir  = "/run/agentfix"
	commandsDir = controlDir + "/commands"
	// supervisorPath is a copy of bash that cannot be read. A process of such a
	// program cannot be traced, which keeps commands from taking it over.
	supervisorPath = controlDir + "/bin/supervisor"
	// pollInterval bounds how long a command that killed its own waiter goes unnoticed.
	pollInterval = 200 * time.Millisecond
	// answerTimeout is how long the supervisor may take over a request.
	answerTimeout = time.Minute

	codeKilled   = 137
	codeTimedOut = 124
)

// ErrClosed is returned by Exec once the sandbox has ended.
var ErrClosed = errors.New("the sandbox has ended")

var errEndedEarly = errors.New("the sandbox ended as it started")

// plumber connects a command's streams to files that the supervisor can open.
type plumber interface {
	// plumb makes ID.job, ID.out and, as cmd needs them, ID.in and ID.err.
	plumb(id int, job []byte, cmd Command) (streams, error)
}

// streams are the connections of one command.
type streams interface {
	// started is called once the command has its ends open.
	started()
	// finish delivers the output written so far. What background processes
	// write later is dropped.
	finish()
}

// supervisor is the host's side of supervisor.bash. Results travel apart from
// output, so nothing that a command prints can pass for one.
type supervisor struct {
	plumber plumber
	env     []string
	// ended is closed when the supervisor's replies end.
	ended chan struct{}

	sending  sync.Mutex
	requests io.Writer

	mu      sync.Mutex
	lastID  int
	running map[int]chan reply
}

type reply struct {
	kind    string
	numbers [3]int64
}

// connectSupervisor waits until the script at the other end is ready.
func connectSupervisor(requests io.Writer, replies io.Reader, p plumber, env []string) (*supervisor, error) {
	lines := bufio.NewScanner(replies)
	if !lines.Scan() || lines.Text() != "0 ready" {
		return nil, errEndedEarly
	}
	s := &supervisor{plumber: p, env: env, requests: requests, ended: make(chan struct{}), running: map[int]chan reply{}}
	go s.dispatch(lines)
	return s, nil
}

// supervisorCommand takes the limit on processes in the words of ulimit.
func supervisorCommand(maxProcesses string, maxFileSize int64) []string {
	return []string{supervisorPath, "-c", supervisorScript, "supervisor", commandsDir, maxProcesses, strconv.FormatInt(maxFileSize>>10, 10)}
}

func (s *supervisor) dispatch(lines *bufio.Scanner) {
	defer close(s.ended)
	for lines.Scan() {
		var id int
		var r reply
		_, _ = fmt.Sscan(lines.Text(), &id, &r.kind, &r.numbers[0], &r.numbers[1], &r.numbers[2]) // most have fewer
		s.mu.Lock()
		select {
		case s.running[id] <- r:
		default: // a late reply about a command that is over
		}
		s.mu.Unlock()
	}
}

// send ignores a failed write, which shows as the end of the replies.
func (s *supervisor) send(words ...any) {
	s.sending.Lock()
	defer s.sending.Unlock()
	_, _ = fmt.Fprintln(s.requests, words...)
}

func (s *supervisor) register() (id int, replies <-chan reply, release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastID++
	id = s.lastID
	s.running[id] = make(chan reply, 64)
	return id, s.running[id], func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.running, id)
	}
}

func (s *supervisor) exec(ctx context.Context, cmd Command) (Exit, error) {
	select {
	case <-s.ended:
		return Exit{}, ErrClosed
	default:
	}
	if err := errors.Join(ctx.Err(), checkEnv(cmd.Env)); err != nil {
		return Exit{}, err
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	cmd, failure := guardStreams(cmd, abort)

	id, replies, release := s.register()
	defer release()
	streams, err := s.plumber.plumb(id, encodeJob(mergeEnv(s.env, cmd.Env), cmd.Script), cmd)
	if err != nil {
		return Exit{}, fmt.Errorf("connecting to the command: %w", err)
	}
	stdin, stderr := "/dev/null", "out"
	if cmd.Stdin != nil {
		stdin = "in"
	}
	if cmd.Stderr != nil {
		stderr = "err"
	}
	s.send("run", id, stdin, stderr)
	defer s.send("forget", id)
	exit, err := s.await(ctx, id, replies, streams, cmd.Timeout)
	streams.finish()
	if failure() != nil {
		return exit, failure()
	}
	return exit, err
}

func (s *supervisor) await(ctx context.Context, id int, replies <-chan reply, streams streams, timeout time.Duration) (Exit, error) {
	var deadline <-chan time.Time
	if timeout > 0 {
		deadline = time.After(timeout)
	}
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for {
		select {
		case r := <-replies:
			if r.kind == "exited" {
				return Exit{Code: int(r.numbers[0])}, nil
			}
			streams.started()
		case <-poll.C:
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

// kill ends a command and all that it started, and waits until that is done.
func (s *supervisor) kill(id int) error {
	if _, err := s.ask("kill", id); !errors.Is(err, ErrClosed) {
		return err
	}
	return nil
}

// ask sends a request and returns the numbers of its answer.
func (s *supervisor) ask(request string, args ...any) ([3]int64, error) {
	id, replies, release := s.register()
	defer release()
	s.send(append([]any{request, id}, args...)...)
	select {
	case r := <-replies:
		return r.numbers, nil
	case <-s.ended:
		return [3]int64{}, ErrClosed
	case <-time.After(answerTimeout):
		return [3]int64{}, fmt.Errorf("the sandbox does not answer a request to %s", request)
	}
}

func encodeJob(env []string, script string) []byte {
	return []byte(strings.Join(env, "\x00") + "\x00\x00" + withoutNUL(script))
}

// withoutNUL drops what bash cannot hold, as bash does in a script file.
func withoutNUL(script string) string { return strings.ReplaceAll(script, "\x00", "") }
