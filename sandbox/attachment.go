package sandbox

import (
	"bytes"
	"fmt"
	"io"
	"sync"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/client"
)

// attachment is the connection to one process in a container.
type attachment struct {
	client.HijackedResponse
	stdout *io.PipeReader
	// readStderr waits for the connection's end and returns the start of standard error.
	readStderr func() string
}

func newAttachment(b *box, response client.HijackedResponse) *attachment {
	stdout, stdoutEnd := io.Pipe()
	var stderr bytes.Buffer
	var copying sync.WaitGroup
	copying.Go(func() {
		_, err := stdcopy.StdCopy(stdoutEnd, &headWriter{&stderr}, response.Reader)
		stdoutEnd.CloseWithError(err)
	})
	a := &attachment{HijackedResponse: response, stdout: stdout, readStderr: func() string { copying.Wait(); return stderr.String() }}
	b.onClose(func() error { a.Close(); return nil })
	return a
}

func (a *attachment) Close() {
	_, _ = a.Conn.Close(), a.stdout.Close()
}

// explain ends the connection and adds the process's standard error to an error.
func (a *attachment) explain(err error) error {
	a.Close()
	return fmt.Errorf("%w\n%s", err, a.readStderr())
}

// headWriter keeps the first few kilobytes.
type headWriter struct{ head *bytes.Buffer }

func (w *headWriter) Write(p []byte) (int, error) {
	if w.head.Len() < 4<<10 {
		w.head.Write(p)
	}
	return len(p), nil
}
