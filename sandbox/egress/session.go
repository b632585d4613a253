package egress

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	maxBlockedHosts = 20
	maxRedirects    = 5
)

var (
	errNotAllowed = errors.New("it is not an allowed host")
	// silent drops net/http's complaints about what untrusted clients send.
	silent = log.New(io.Discard, "", 0)
)

// Session serves one sandbox.
type Session struct {
	proxy      *Proxy
	repository []pattern
	gitServer  gitServer
	grant      atomic.Pointer[Grant]
	server     *http.Server
	listener   *connListener

	mu      sync.Mutex
	blocked []string
}

// Open starts a session. allowHosts are the repository's globs, which open only public addresses.
// remote, if set, is the repository's URL, whose server a Grant opens.
func (p *Proxy) Open(allowHosts []string, remote string) (*Session, error) {
	repository, err := parsePatterns(allowHosts)
	if err != nil {
		return nil, err
	}
	s := &Session{proxy: p, repository: repository, gitServer: serverOf(remote), listener: newConnListener()}
	s.server = &http.Server{
		Handler: http.HandlerFunc(s.handle), ConnContext: withTunnel, ErrorLog: silent,
		BaseContext:       s.listener.context,
		ReadHeaderTimeout: time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 16 << 10,
	}
	go s.server.Serve(s.listener) //nolint:errcheck // It ends only when the session is closed.
	return s, nil
}

// Close ends every connection.
func (s *Session) Close() error { return errors.Join(s.server.Close(), s.listener.Close()) }

// Blocked lists the first hosts that were refused, each as the entry that would allow it.
func (s *Session) Blocked() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.blocked)
}

func (s *Session) handle(w http.ResponseWriter, r *http.Request) {
	scheme, to := r.URL.Scheme, endpointOf(r.URL)
	t, tunnelled := r.Context().Value(tunnelKey{}).(*tunnel)
	if tunnelled {
		scheme, to = t.scheme, t.to
	}
	grant := s.grant.Load()
	if s.gitAccess(to) == refused {
		grant = nil
	}
	switch {
	case grant == nil && s.proxy.access(to, s.repository) == refused:
		s.fail(w, to, errNotAllowed)
	case r.Method == http.MethodConnect && !tunnelled:
		s.connect(w, to)
	default:
		s.forward(w, r, scheme, to, grant)
	}
}

func (s *Session) forward(w http.ResponseWriter, r *http.Request, scheme string, to endpoint, grant *Grant) {
	download, err := asDownload(r, scheme, to)
	if err != nil {
		s.fail(w, to, err)
		return
	}
	level := s.proxy.access(to, s.repository)
	var transport http.RoundTripper = fetcher{s.proxy, level}
	if grant != nil && grant.allows(download.URL) {
		transport = granted{fetcher{s.proxy, max(level, s.gitAccess(to))}, grant, s.gitServer}
	} else if level == refused {
		s.fail(w, to, fmt.Errorf("%w, except for what setup downloads on the base", errNotAllowed))
		return
	}
	if authorization := s.proxy.authorization(scheme, to); authorization != "" {
		download.Header.Set("Authorization", authorization)
	}
	relay := httputil.ReverseProxy{
		// ReverseProxy drops the parts of a query that it cannot parse.
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport: transport,
		ModifyResponse: func(response *http.Response) error {
			response.Header.Del("Set-Cookie") // a session made from the operator's credential
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { s.fail(w, to, err) },
		ErrorLog:     silent,
	}
	relay.ServeHTTP(w, download)
}

// fetcher follows a registry's redirects into shared storage. Any other
// redirect goes back to the client, whose next request is judged afresh.
type fetcher struct {
	proxy *Proxy
	level access
}

func (f fetcher) RoundTrip(r *http.Request) (*http.Response, error) {
	fromRegistry := matchesAny(f.proxy.registries, endpointOf(r.URL)) && r.Method != http.MethodPost
	response, err := f.proxy.routes.send(r, f.level)
	for hops := 0; err == nil && fromRegistry && response.StatusCode/100 == 3 && hops < maxRedirects; hops++ {
		next, missing := response.Location()
		if missing != nil || !matchesAny(f.proxy.redirects, endpointOf(next)) {
			break
		}
		_ = response.Body.Close()
		r = r.Clone(r.Context())
		r.URL, r.Host = next, ""
		r.Header.Del("Authorization")
		response, err = f.proxy.routes.send(r, max(registry, f.proxy.access(endpointOf(next), nil)))
	}
	return response, err
}

func (s *Session) fail(w http.ResponseWriter, to endpoint, err error) {
	status := http.StatusForbidden
	switch {
	case errors.Is(err, errNotAllowed):
		s.record(to)
	case errors.Is(err, errNotPublic):
		s.record(to)
		err = errNotPublic // the dialler's own words would give away the address
	case !errors.Is(err, errNotDownload):
		status = http.StatusBadGateway
	}
	http.Error(w, fmt.Sprintf("The agentfix sandbox proxy did not reach %s: %v.", to, err), status)
}

func (s *Session) record(e endpoint) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e.valid() && len(s.blocked) < maxBlockedHosts && !slices.Contains(s.blocked, e.String()) {
		s.blocked = append(s.blocked, e.String())
	}
}
