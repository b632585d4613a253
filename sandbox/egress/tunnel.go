package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"sync"
)

const (
	// maxConnections keeps one sandbox from using up the host's descriptors.
	maxConnections = 512
	// tlsHandshake is the first byte of every TLS connection.
	tlsHandshake = 22
)

// Serve takes over a connection that a sandbox made to one of Proxy.Ports. It
// does not wait for the client.
func (s *Session) Serve(conn net.Conn, port int) {
	conn, ok := s.intake.admit(conn)
	if !ok {
		return
	}
	if port == Port {
		s.intake.offer(conn)
		return
	}
	for _, entry := range s.proxy.operator {
		if mirrored, ok := entry.mirroredPort(); ok && mirrored == port {
			go s.enter(conn, bufio.NewReader(conn), endpoint(entry))
			return
		}
	}
	_ = conn.Close()
}

// connect answers a CONNECT. The tunnel leads back into this proxy, never to the host itself.
func (s *Session) connect(w http.ResponseWriter, to endpoint) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n") // a dead connection fails again in enter
	s.enter(conn, buffered.Reader, to)
}

// enter reads the requests on a connection, with or without TLS, as meant for one endpoint.
func (s *Session) enter(conn net.Conn, buffered *bufio.Reader, to endpoint) {
	first, err := buffered.Peek(1)
	if err != nil {
		_ = conn.Close()
		return
	}
	t := &tunnel{Conn: peekedConn{conn, buffered}, scheme: "http", to: to}
	if first[0] == tlsHandshake {
		t.scheme = "https"
		t.Conn = tls.Server(t.Conn, &tls.Config{
			MinVersion:     tls.VersionTLS12,
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.proxy.authority.issue(to) },
		})
	}
	s.intake.offer(t)
}

type tunnel struct {
	net.Conn
	scheme string
	to     endpoint
}

type tunnelKey struct{}

func withTunnel(ctx context.Context, conn net.Conn) context.Context {
	if t, ok := conn.(*tunnel); ok {
		return context.WithValue(ctx, tunnelKey{}, t)
	}
	return ctx
}

type peekedConn struct {
	net.Conn
	buffered *bufio.Reader
}

func (c peekedConn) Read(p []byte) (int, error) { return c.buffered.Read(p) }

// intake is the net.Listener through which a session's server receives connections.
type intake struct {
	conns chan net.Conn
	slots chan struct{}
	ctx   context.Context
	end   context.CancelFunc
}

func newIntake() *intake {
	ctx, end := context.WithCancel(context.Background())
	return &intake{conns: make(chan net.Conn), slots: make(chan struct{}, maxConnections), ctx: ctx, end: end}
}

// admit counts a connection until it is closed, and closes it with the session.
func (i *intake) admit(conn net.Conn) (net.Conn, bool) {
	select {
	case i.slots <- struct{}{}:
	default:
		_ = conn.Close()
		return nil, false
	}
	stop := context.AfterFunc(i.ctx, func() { _ = conn.Close() })
	return countedConn{conn, sync.OnceFunc(func() { stop(); <-i.slots })}, true
}

func (i *intake) offer(conn net.Conn) {
	select {
	case i.conns <- conn:
	case <-i.ctx.Done():
	}
}

func (i *intake) Accept() (net.Conn, error) {
	select {
	case conn := <-i.conns:
		return conn, nil
	case <-i.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (i *intake) context(net.Listener) context.Context { return i.ctx }

func (i *intake) Close() error { i.end(); return nil }

func (*intake) Addr() net.Addr { return &net.TCPAddr{Port: Port} }

type countedConn struct {
	net.Conn
	release func()
}

func (c countedConn) Close() error {
	c.release()
	return c.Conn.Close()
}
