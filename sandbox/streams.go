package sandbox

import (
	"errors"
	"fmt"
	"io"
	"sync/atomic"
)

// guardStreams makes a failure of the caller's reader or writers abort the
// command, which would otherwise block on a full pipe or act on half its input.
// The returned command's Stdout is never nil.
func guardStreams(cmd Command, abort func(error)) (guarded Command, failure func() error) {
	var first atomic.Pointer[error]
	fail := func(err error) {
		first.CompareAndSwap(nil, &err)
		abort(err)
	}
	if cmd.Stdout == nil {
		cmd.Stdout = io.Discard
	}
	cmd.Stdout = guardedWriter{cmd.Stdout, fail}
	if cmd.Stderr != nil {
		cmd.Stderr = guardedWriter{cmd.Stderr, fail}
	}
	if cmd.Stdin != nil {
		cmd.Stdin = guardedReader{cmd.Stdin, fail}
	}
	return cmd, func() error {
		if err := first.Load(); err != nil {
			return *err
		}
		return nil
	}
}

type guardedWriter struct {
	to   io.Writer
	fail func(error)
}

func (w guardedWriter) Write(p []byte) (int, error) {
	n, err := w.to.Write(p)
	if err != nil {
		w.fail(fmt.Errorf("keeping the command's output: %w", err))
	}
	return n, err
}

type guardedReader struct {
	from io.Reader
	fail func(error)
}

func (r guardedReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		r.fail(fmt.Errorf("reading the command's input: %w", err))
	}
	return n, err
}
