package egress

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"syscall"
	"time"
)

var errNotPublic = errors.New("its address is not public")

// reservedRanges are not public either, though netip calls them global.
var reservedRanges = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"),
	netip.MustParsePrefix("100.64.0.0/10"),    // carrier NAT, mesh VPNs, one cloud's metadata
	netip.MustParsePrefix("168.63.129.16/32"), // Azure's platform services
	netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("198.18.0.0/15"),
	netip.MustParsePrefix("240.0.0.0/4"),
	netip.MustParsePrefix("::/96"), // this and the next three wrap IPv4
	netip.MustParsePrefix("64:ff9b:1::/48"),
	netip.MustParsePrefix("2001::/32"),
	netip.MustParsePrefix("2002::/16"),
	netip.MustParsePrefix("fec0::/10"),
}

// nat64 is how a network with only IPv6 reaches the IPv4 address in the last four bytes.
var nat64 = netip.MustParsePrefix("64:ff9b::/96")

func isPublic(addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	if nat64.Contains(addr) {
		addr, _ = netip.AddrFromSlice(addr.AsSlice()[12:])
	}
	return addr.IsGlobalUnicast() && !addr.IsPrivate() &&
		!slices.ContainsFunc(reservedRanges, func(r netip.Prefix) bool { return r.Contains(addr) })
}

// routes keeps two pools of connections, so that one opened for a listed host
// never serves a request whose address must be checked.
type routes struct {
	anywhere   *http.Transport
	publicOnly *http.Transport
}

func newRoutes(upstream func(*http.Request) (*url.URL, error), roots *x509.CertPool) *routes {
	if upstream == nil {
		upstream = http.ProxyFromEnvironment
	}
	transport := func(control func(network, address string, _ syscall.RawConn) error) *http.Transport {
		return &http.Transport{
			DialContext:           (&net.Dialer{Timeout: 30 * time.Second, Control: control}).DialContext,
			TLSClientConfig:       &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
			TLSHandshakeTimeout:   30 * time.Second,
			ResponseHeaderTimeout: 5 * time.Minute,
			IdleConnTimeout:       time.Minute,
			MaxIdleConnsPerHost:   16,
			ForceAttemptHTTP2:     true,
			DisableCompression:    true,
		}
	}
	r := &routes{anywhere: transport(nil), publicOnly: transport(dialPublicOnly)}
	r.anywhere.Proxy = upstream
	return r
}

// dialPublicOnly judges the very address being dialled, so a name cannot change after the check.
func dialPublicOnly(_, address string, _ syscall.RawConn) error {
	if target, err := netip.ParseAddrPort(address); err != nil || !isPublic(target.Addr()) {
		return errNotPublic
	}
	return nil
}

func (r *routes) send(request *http.Request, level access) (*http.Response, error) {
	if level == listed {
		return r.anywhere.RoundTrip(request)
	}
	upstream, err := r.anywhere.Proxy(request)
	if err != nil {
		return nil, err
	}
	if upstream == nil {
		return r.publicOnly.RoundTrip(request)
	}
	// The company proxy does the dialling, so a look-up is the best check there is.
	if err := resolvesPublic(request.Context(), request.URL.Hostname(), level); err != nil {
		return nil, err
	}
	return r.anywhere.RoundTrip(request)
}

func resolvesPublic(ctx context.Context, host string, level access) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	addrs, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil && level != registry || slices.ContainsFunc(addrs, func(a netip.Addr) bool { return !isPublic(a) }) {
		return errNotPublic
	}
	return nil
}

func (r *routes) close() {
	r.anywhere.CloseIdleConnections()
	r.publicOnly.CloseIdleConnections()
}
