package sandbox

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// commandLine collects bubblewrap's arguments and what they refer to.
type commandLine struct {
	args  []string
	files []*os.File
	// staged is set when bubblewrap will run as a user who may not be able to
	// reach the sources by their own paths.
	staged  bool
	sources []string
}

func (l *commandLine) add(args ...string) { l.args = append(l.args, args...) }

// pass takes over a file and returns the number that bubblewrap will know it by.
func (l *commandLine) pass(file *os.File) string {
	l.files = append(l.files, file)
	return strconv.Itoa(2 + len(l.files))
}

func (l *commandLine) closeFiles() {
	for _, file := range l.files {
		_ = file.Close()
	}
	l.files = nil
}

// source returns the path by which bubblewrap reaches a path of the host.
func (l *commandLine) source(path string) string {
	if !l.staged {
		return path
	}
	l.sources = append(l.sources, path)
	return stagedPath(len(l.sources) - 1)
}

func (l *commandLine) addFile(path string, content []byte) error {
	fd, err := unix.MemfdCreate("file", unix.MFD_CLOEXEC)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), path)
	l.add("--perms", "0644", "--file", l.pass(file), path)
	_, writeErr := file.Write(content)
	_, seekErr := file.Seek(0, io.SeekStart)
	return errors.Join(writeErr, seekErr)
}

func (l *commandLine) command(program string) (*exec.Cmd, error) {
	cmd := &exec.Cmd{
		Path: program, Args: append([]string{program}, l.args...), Env: []string{}, Dir: "/", ExtraFiles: l.files,
		// A group of its own keeps a terminal's Ctrl-C from ending the sandbox before we do.
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	if l.staged {
		return cmd, throughStage(cmd, l.sources)
	}
	return cmd, nil
}
