package sandbox

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// fifoDir makes commands' named pipes in a host directory that the sandbox sees read-only.
type fifoDir struct {
	path  string
	owner owner
}

type fifoInput struct{ *os.File }

type fifoOutput struct{ *outputPipe }

func (d fifoDir) input(name string) (io.WriteCloser, error) {
	file, err := d.open(name, os.O_RDWR)
	return fifoInput{file}, err
}

func (in fifoInput) Close() error { return errors.Join(in.File.Close(), os.Remove(in.Name())) }

func (d fifoDir) output(name string) (output, error) {
	reader, err := d.open(name, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	writer, err := os.OpenFile(reader.Name(), os.O_WRONLY, 0)
	if err != nil {
		return nil, errors.Join(err, reader.Close())
	}
	return fifoOutput{&outputPipe{reader: reader, writer: writer}}, nil
}

func (out fifoOutput) finish() {
	out.outputPipe.finish()
	_ = os.Remove(out.reader.Name())
}

func (d fifoDir) open(name string, flag int) (*os.File, error) {
	path := filepath.Join(d.path, name)
	if err := errors.Join(unix.Mkfifo(path, 0o600), d.owner.chown(path)); err != nil {
		return nil, err
	}
	return os.OpenFile(path, flag|unix.O_NONBLOCK, 0)
}
