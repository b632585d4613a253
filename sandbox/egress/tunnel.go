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

// Serve takes over a connection that a sandbox made to one of its Ports. It
// does not wait for the client.
func (s *Session) Serve(conn net.Conn, port int) {
	conn, ok := s.listener.track(conn)
	if !ok {
		return
	}
	if port == Port {
		s.listener.push(conn)
		return
	}
	for _, entry := range s.named() {
		if mirrored, ok := entry.mirroredPort(); ok && mirrored == port {
			go s.serveTunnel(conn, bufio.NewReader(conn), endpoint(entry))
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
	_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n") // a dead connection fails again in serveTunnel
	s.serveTunnel(conn, buffered.Reader, to)
}

// serveTunnel reads the requests on a connection, with or without TLS, as meant for one endpoint.
func (s *Session) serveTunnel(conn net.Conn, buffered *bufio.Reader, to endpoint) {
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
	s.listener.push(t)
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

// connListener is the net.Listener through which a session's server receives connections.
type connListener struct {
	conns chan net.Conn
	slots chan struct{}
	ctx   context.Context
	end   context.CancelFunc
}

func newConnListener() *connListener {
	ctx, end := context.WithCancel(context.Background())
	return &connListener{conns: make(chan net.Conn), slots: make(chan struct{}, maxConnections), ctx: ctx, end: end}
}

// track counts a connection until it is closed, and closes it with the session.
func (l *connListener) track(conn net.Conn) (net.Conn, bool) {
	select {
	case l.slots <- struct{}{}:
	default:
		_ = conn.Close()
		return nil, false
	}
	stop := context.AfterFunc(l.ctx, func() { _ = conn.Close() })
	return countedConn{conn, sync.OnceFunc(func() { stop(); <-l.slots })}, true
}

func (l *connListener) push(conn net.Conn) {
	select {
	case l.conns <- conn:
	case <-l.ctx.Done():
	}
}

func (l *connListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (l *connListener) context(net.Listener) context.Context { return l.ctx }

func (l *connListener) Close() error { l.end(); return nil }

func (*connListener) Addr() net.Addr { return &net.TCPAddr{Port: Port} }

type countedConn struct {
	net.Conn
	release func()
}

func (c countedConn) Close() error {
	c.release()
	return c.Conn.Close()
}
