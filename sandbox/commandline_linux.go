package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/agentfix/agentfix/sandbox/internal/reexec"
)

// commandLine collects bubblewrap's arguments and what they refer to.
type commandLine struct {
	args  []string
	files []*os.File
	// staged is set when bubblewrap will run as a user who may not be able to
	// reach the sources by their own paths.
	staged  bool
	sources []string
	// err is why a file could not be passed. The method command returns it.
	err error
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
	return reexec.StagedPath(len(l.sources) - 1)
}

// passData returns the number of a descriptor from which bubblewrap can read the data.
func (l *commandLine) passData(data []byte) string {
	fd, err := unix.MemfdCreate("data", unix.MFD_CLOEXEC)
	if err != nil {
		l.err = err
		return ""
	}
	file := os.NewFile(uintptr(fd), "data")
	_, err = file.WriteAt(data, 0)
	l.err = errors.Join(l.err, err)
	return l.pass(file)
}

// passPath is passData for the content of a file.
func (l *commandLine) passPath(path string) string {
	file, err := os.Open(path)
	if err != nil {
		l.err = err
		return ""
	}
	return l.pass(file)
}

// command finishes the line with the sandbox's first program. On the way there,
// this executable runs once to open the ports in the sandbox's network.
func (l *commandLine) command(bubblewrap string, ports []int, first []string) (*exec.Cmd, error) {
	// A group of its own keeps a terminal's Ctrl-C from ending the sandbox before we do.
	cmd := &exec.Cmd{Dir: "/", SysProcAttr: &syscall.SysProcAttr{Setpgid: true}}
	if !l.staged {
		l.add("--unshare-net", "--", "/proc/self/fd/"+l.passPath("/proc/self/exe"), reexec.Listen, joinPorts(ports), "--")
		cmd.Path, cmd.Args = bubblewrap, slices.Concat([]string{bubblewrap}, l.args, first)
		cmd.Env, cmd.ExtraFiles = []string{}, l.files
		return cmd, l.err
	}
	cmd.Path, cmd.ExtraFiles = "/proc/self/exe", l.files
	cmd.Args = slices.Concat([]string{"agentfix", reexec.Stage, joinPorts(ports)}, l.sources,
		[]string{"--", bubblewrap}, l.args, []string{"--"}, first)
	if mayMakeNamespaces() {
		cmd.SysProcAttr.Unshareflags = unix.CLONE_NEWNS | unix.CLONE_NEWNET
		return cmd, l.err
	}
	// A user namespace lets any root make the other two, but has Go copy this process's memory map.
	users, userErr := identityMap("/proc/self/uid_map")
	groups, groupErr := identityMap("/proc/self/gid_map")
	cmd.SysProcAttr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWNET
	cmd.SysProcAttr.UidMappings, cmd.SysProcAttr.GidMappings = users, groups
	cmd.SysProcAttr.GidMappingsEnableSetgroups = true
	return cmd, errors.Join(l.err, userErr, groupErr)
}

func mayMakeNamespaces() bool {
	const needed = 1<<unix.CAP_SYS_ADMIN | 1<<unix.CAP_NET_ADMIN
	var held [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &held[0])
	return err == nil && held[0].Effective&needed == needed
}

// identityMap maps every id that exists here to itself.
func identityMap(file string) ([]syscall.SysProcIDMap, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var ranges []syscall.SysProcIDMap
	for line := range strings.Lines(string(data)) {
		var first, outer, size int
		if _, err := fmt.Sscan(line, &first, &outer, &size); err != nil {
			return nil, fmt.Errorf("reading %s: %w", file, err)
		}
		ranges = append(ranges, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
	}
	return ranges, nil
}
