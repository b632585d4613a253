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
)

// stageName is the name under which this executable starts itself to prepare for bubblewrap.
const stageName = "agentfix-sandbox-stage"

// This hook, unlike a subcommand, also works in a library caller's program.
func init() {
	if len(os.Args) > 0 && os.Args[0] == stageName {
		fmt.Fprintln(os.Stderr, "preparing for bubblewrap:", stage(os.Args[1:]))
		os.Exit(1)
	}
}

// throughStage makes root's command start as the stage, in namespaces of its
// own. The user namespace lets a root without CAP_SYS_ADMIN mount.
func throughStage(cmd *exec.Cmd, sources []string) error {
	users, userErr := identityMap("/proc/self/uid_map")
	groups, groupErr := identityMap("/proc/self/gid_map")
	cmd.Path = "/proc/self/exe"
	cmd.Args = slices.Concat([]string{stageName}, sources, []string{"--"}, cmd.Args)
	cmd.SysProcAttr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS
	cmd.SysProcAttr.UidMappings, cmd.SysProcAttr.GidMappings = users, groups
	cmd.SysProcAttr.GidMappingsEnableSetgroups = true
	return errors.Join(userErr, groupErr)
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

func stagedPath(index int) string { return "/tmp/" + strconv.Itoa(index) }

// stage shows the sources where an unprivileged user can reach them, becomes
// that user, and turns into bubblewrap. Started by root, bubblewrap would leave
// its commands root on the host. It returns only on failure.
func stage(args []string) error {
	split := slices.Index(args, "--")
	if err := showSources(args[:split]); err != nil {
		return err
	}
	if err := errors.Join(syscall.Setgroups(nil), syscall.Setgid(spareID), syscall.Setuid(spareID)); err != nil {
		return fmt.Errorf("becoming user %d: %w", spareID, err)
	}
	return syscall.Exec(args[split+1], args[split+1:], nil)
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
		if isDir(source + "/.") {
			err = os.Mkdir(stagedPath(i), 0o700)
		} else {
			err = os.WriteFile(stagedPath(i), nil, 0o600)
		}
		if err := errors.Join(err, unix.Mount(source, stagedPath(i), "", unix.MS_BIND|unix.MS_REC, "")); err != nil {
			return fmt.Errorf("mounting %s: %w", sources[i], err)
		}
	}
	return nil
}
