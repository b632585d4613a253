package reexec

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// StagedPath is where Stage shows the path with that index.
func StagedPath(index int) string { return "/tmp/" + strconv.Itoa(index) }

// stage shows the sources where an unprivileged user can reach them, and becomes
// that user. Started by root, bubblewrap would leave its commands root on the host.
// It returns a path by which that user can run the program.
func stage(sources []string, program string) (string, error) {
	if err := showSources(slices.Concat(sources, []string{program})); err != nil {
		return "", err
	}
	if err := raiseLoopback(); err != nil {
		return "", fmt.Errorf("starting the loopback interface: %w", err)
	}
	if err := errors.Join(syscall.Setgroups(nil), syscall.Setgid(SpareID), syscall.Setuid(SpareID)); err != nil {
		return "", fmt.Errorf("becoming user %d: %w", SpareID, err)
	}
	// Its own path is better, since AppArmor picks a profile by that.
	if unix.Access(program, unix.X_OK) == nil {
		return program, nil
	}
	return StagedPath(len(sources)), nil
}

func showSources(sources []string) error {
	// They are opened first, since they may lie under the /tmp that is about to be covered.
	opened := make([]string, len(sources))
	for i, source := range sources {
		fd, err := unix.Open(source, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return fmt.Errorf("opening %s: %w", source, err)
		}
		opened[i] = "/proc/self/fd/" + strconv.Itoa(fd)
	}
	if err := unix.Mount("tmpfs", "/tmp", "tmpfs", 0, "mode=0755"); err != nil {
		return fmt.Errorf("mounting a private /tmp: %w", err)
	}
	for i, source := range opened {
		var err error
		if info, _ := os.Stat(source); info != nil && info.IsDir() {
			err = os.Mkdir(StagedPath(i), 0o700)
		} else {
			err = os.WriteFile(StagedPath(i), nil, 0o600)
		}
		if err := errors.Join(err, unix.Mount(source, StagedPath(i), "", unix.MS_BIND|unix.MS_REC, "")); err != nil {
			return fmt.Errorf("mounting %s: %w", sources[i], err)
		}
	}
	return nil
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}
