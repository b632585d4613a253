package sandbox

import (
	"errors"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

func socketPair() (ours *net.UnixConn, theirs *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	file, theirs := os.NewFile(uintptr(fds[0]), "control"), os.NewFile(uintptr(fds[1]), "control")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return conn.(*net.UnixConn), theirs, nil
}

// serveListeners receives the sockets that were opened inside the sandbox, and
// hands their connections to its proxy.
func serveListeners(b *box, control *net.UnixConn) error {
	rights := make([]byte, unix.CmsgSpace(4*len(b.ports)))
	_, size, _, _, err := control.ReadMsgUnix(make([]byte, 1), rights)
	if err != nil || size == 0 {
		return errEndedEarly
	}
	messages, err := unix.ParseSocketControlMessage(rights[:size])
	if err != nil {
		return err
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	for i, fd := range fds {
		file := os.NewFile(uintptr(fd), "listener")
		listener, listenErr := net.FileListener(file)
		if err = errors.Join(err, listenErr, file.Close()); listenErr == nil {
			b.onClose(listener.Close)
			go accept(listener, func(conn net.Conn) { b.egress.Serve(conn, b.ports[i]) })
		}
	}
	return err
}

func accept(listener net.Listener, serve func(net.Conn)) {
	for {
		switch conn, err := listener.Accept(); {
		case err == nil:
			serve(conn)
		case errors.Is(err, net.ErrClosed):
			return
		default:
			time.Sleep(100 * time.Millisecond) // out of descriptors, for now
		}
	}
}
