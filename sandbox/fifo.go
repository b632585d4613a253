package sandbox

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// pipeCapacity is the most that an unprivileged process can make a pipe hold.
const pipeCapacity = 1 << 20

// fifoDir plumbs commands through named pipes in a host directory that the
// sandbox sees read-only.
type fifoDir struct {
	path  string
	owner owner
}

type fifoStreams struct {
	stem    string
	owner   owner
	stdin   io.Reader
	input   *os.File
	outputs []*outputPipe
}

func (d fifoDir) plumb(id int, job []byte, cmd Command) (streams, error) {
	s := &fifoStreams{stem: filepath.Join(d.path, strconv.Itoa(id)), owner: d.owner, stdin: cmd.Stdin}
	err := errors.Join(os.WriteFile(s.stem+".job", job, 0o600), d.owner.take(s.stem+".job"), s.addOutput(".out", cmd.Stdout))
	if err == nil && cmd.Stderr != nil {
		err = s.addOutput(".err", cmd.Stderr)
	}
	if err == nil && cmd.Stdin != nil {
		s.input, err = s.open(".in", os.O_RDWR)
	}
	if err != nil {
		s.finish()
		return nil, err
	}
	return s, nil
}

func (s *fifoStreams) open(suffix string, flag int) (*os.File, error) {
	path := s.stem + suffix
	if err := errors.Join(unix.Mkfifo(path, 0o600), s.owner.take(path)); err != nil {
		return nil, err
	}
	return os.OpenFile(path, flag|unix.O_NONBLOCK, 0)
}

func (s *fifoStreams) addOutput(suffix string, to io.Writer) error {
	reader, err := s.open(suffix, os.O_RDONLY)
	if err != nil {
		return err
	}
	writer, err := os.OpenFile(reader.Name(), os.O_WRONLY, 0)
	if err != nil {
		return errors.Join(err, reader.Close())
	}
	s.outputs = append(s.outputs, newOutputPipe(reader, writer, to))
	return nil
}

func (s *fifoStreams) started() {
	if s.input == nil {
		return
	}
	go func() {
		_, _ = io.Copy(s.input, s.stdin) // a command need not read all its input
		_ = s.input.Close()
	}()
}

func (s *fifoStreams) finish() {
	if s.input != nil {
		_ = s.input.Close()
	}
	for _, output := range s.outputs {
		output.finish()
	}
	for _, suffix := range []string{".job", ".in", ".out", ".err"} {
		_ = os.Remove(s.stem + suffix)
	}
}

// outputPipe copies a command's output without waiting for the pipe's end,
// which a background process may put off for ever.
type outputPipe struct {
	reader *os.File
	// writer keeps the pipe from ending before the command has opened it.
	writer *os.File
	to     io.Writer
	copied chan struct{}
}

func newOutputPipe(reader, writer *os.File, to io.Writer) *outputPipe {
	p := &outputPipe{reader: reader, writer: writer, to: to, copied: make(chan struct{})}
	go func() {
		defer close(p.copied)
		_, _ = io.Copy(to, reader) // guardStreams reports a failure
	}()
	return p
}

func (p *outputPipe) finish() {
	_ = p.reader.SetReadDeadline(time.Now())
	_ = p.writer.Close()
	<-p.copied
	_ = p.reader.SetReadDeadline(time.Time{})
	_, _ = io.CopyN(p.to, bufferedOnly{p.reader}, pipeCapacity)
	go func() {
		// Reading on spares background processes a SIGPIPE. The pause keeps one
		// that floods from costing the host a core.
		defer p.reader.Close()
		for {
			if _, err := io.CopyN(io.Discard, p.reader, 64<<10); err != nil {
				return
			}
			time.Sleep(10 * time.Millisecond)
		}
	}()
}

// bufferedOnly reads what a pipe holds and ends instead of waiting for more.
type bufferedOnly struct{ pipe *os.File }

func (b bufferedOnly) Read(p []byte) (n int, err error) {
	raw, err := b.pipe.SyscallConn()
	if err != nil {
		return 0, err
	}
	if err := raw.Control(func(fd uintptr) { n, _ = unix.Read(int(fd), p) }); err != nil || n <= 0 {
		return 0, io.EOF
	}
	return n, nil
}
