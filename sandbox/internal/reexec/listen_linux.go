package reexec

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func init() {
	if len(os.Args) > 2 && (os.Args[1] == Stage || os.Args[1] == Listen) && slices.Contains(os.Args[3:], "--") {
		fmt.Fprintln(os.Stderr, run(os.Args[1], os.Args[2], os.Args[3:]))
		os.Exit(1)
	}
}

// run returns only on failure.
func run(step, ports string, args []string) error {
	own, next := args[:slices.Index(args, "--")], args[slices.Index(args, "--")+1:]
	program := next[0]
	if step == Stage {
		var err error
		if program, err = stage(own, program); err != nil {
			return err
		}
	}
	if err := sendListeners(ports); err != nil {
		return fmt.Errorf("listening for the proxy: %w", err)
	}
	return fmt.Errorf("starting %s: %w", next[0], unix.Exec(program, next, nil))
}

// sendListeners opens sockets in the sandbox's network namespace, where they
// stay while the host accepts on them.
func sendListeners(ports string) error {
	var listeners []int
	for text := range strings.SplitSeq(ports, ",") {
		port, err := strconv.Atoi(text)
		if err != nil {
			return err
		}
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return err
		}
		if err := unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}); err != nil {
			return err
		}
		if err := unix.Listen(fd, unix.SOMAXCONN); err != nil {
			return err
		}
		listeners = append(listeners, fd)
	}
	return unix.Sendmsg(unix.Stdin, []byte{0}, unix.UnixRights(listeners...), nil, 0)
}
