package sandbox

import (
	"bufio"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"strconv"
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
	// answerTimeout is how long the supervisor may take over a request.
	answerTimeout = time.Minute

	codeKilled   = 137
	codeTimedOut = 124
)

// ErrClosed is returned by Exec once the sandbox has ended.
var ErrClosed = errors.New("the sandbox has ended")

var errEndedEarly = errors.New("the sandbox ended as it started")

// pipeMaker makes the named pipes, in commandsDir, that carry the streams of commands.
type pipeMaker interface {
	// input must not be closed before the sandbox has opened it, unless the sandbox is done with it.
	input(name string) (io.WriteCloser, error)
	output(name string) (output, error)
}

// output is a pipe that a command writes to. Its methods are called once each, in this order.
type output interface {
	copyTo(io.Writer)
	// finish delivers what is written so far. What background processes write later is dropped.
	finish()
}

// supervisor is the host's side of supervisor.bash. Results travel apart from
// output, so nothing that a command prints can pass for one.
type supervisor struct {
	pipes pipeMaker
	env   []string
	// ended is closed by markEnded, when the supervisor's replies end or the sandbox is closed.
	ended     chan struct{}
	markEnded func()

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
func connectSupervisor(requests io.Writer, replies io.Reader, pipes pipeMaker, env []string) (*supervisor, error) {
	lines := bufio.NewScanner(replies)
	if !lines.Scan() || lines.Text() != "0 ready" {
		return nil, errEndedEarly
	}
	s := &supervisor{pipes: pipes, env: env, requests: requests, ended: make(chan struct{}), running: map[int]chan reply{}}
	s.markEnded = sync.OnceFunc(func() { close(s.ended) })
	go s.dispatch(lines)
	return s, nil
}

// supervisorCommand takes the limit on processes in the words of ulimit.
func supervisorCommand(maxProcesses string, maxFileSize int64) []string {
	return []string{supervisorPath, "-c", supervisorScript, "supervisor", commandsDir, maxProcesses, strconv.FormatInt(maxFileSize>>10, 10)}
}

func (s *supervisor) dispatch(lines *bufio.Scanner) {
	defer s.markEnded()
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

func (s *supervisor) hasEnded() bool {
	select {
	case <-s.ended:
		return true
	default:
		return false
	}
}

// send ignores a failed write, which shows as the end of the replies.
func (s *supervisor) send(words ...any) {
	if s.hasEnded() {
		return
	}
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
