package sandbox

import (
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// pipeCapacity is the most that an unprivileged process can make a pipe hold.
const pipeCapacity = 1 << 20

// outputPipe copies a command's output without waiting for the pipe's end,
// which a background process may put off for ever.
type outputPipe struct {
	reader *os.File
	// writer keeps the pipe from ending before the command has opened it.
	writer *os.File
	to     io.Writer
	copied chan struct{}
}

func (p *outputPipe) copyTo(to io.Writer) {
	p.to, p.copied = to, make(chan struct{})
	go func() {
		defer close(p.copied)
		_, _ = io.Copy(to, p.reader) // guardStreams reports a failure
	}()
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
