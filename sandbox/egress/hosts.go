package egress

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agentfix/agentfix/internal/lang"
	"github.com/agentfix/agentfix/internal/languages"
)

var registryHosts = languages.Words(func(l *lang.Language) string { return l.Hosts })

// redirectHosts hold large Go modules and Gradle's distributions. Anyone can
// have an account there, so the proxy goes only where a registry sends it.
var redirectHosts = []string{
	"storage.googleapis.com", "github.com", "objects.githubusercontent.com", "release-assets.githubusercontent.com",
}

// endpoint is where a request goes. Its host is in lower case, without brackets or a final dot.
type endpoint struct{ host, port string }

var (
	hostSyntax    = regexp.MustCompile(`^[a-z0-9_:.-]{1,253}$`)
	patternSyntax = regexp.MustCompile(`^[a-z0-9_:.*?-]{1,253} [0-9*?]{0,5}$`)
)

func splitHost(text string) endpoint {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host = strings.Trim(text, "[]")
	}
	return endpoint{strings.TrimSuffix(strings.ToLower(host), "."), port}
}

func endpointOf(u *url.URL) endpoint {
	e := splitHost(u.Host)
	e.port = cmp.Or(e.port, defaultPort(u.Scheme))
	return e
}

func defaultPort(scheme string) string {
	if scheme == "http" {
		return "80"
	}
	return "443"
}

func (e endpoint) valid() bool { return hostSyntax.MatchString(e.host) && len(e.port) <= 5 }

func (e endpoint) onWebPort() bool { return e.port == "80" || e.port == "443" }

func (e endpoint) address() string { return net.JoinHostPort(e.host, e.port) }

// String is the entry that would allow the endpoint.
func (e endpoint) String() string {
	if e.onWebPort() {
		return e.host
	}
	return e.address()
}

func (e endpoint) isLoopback() bool {
	addr, err := netip.ParseAddr(e.host)
	return e.host == "localhost" || err == nil && addr.IsLoopback()
}

// pattern is an endpoint of globs. With no port it matches every port.
type pattern endpoint

func parsePatterns(globs []string) ([]pattern, error) {
	var patterns []pattern
	for _, glob := range globs {
		p := pattern(splitHost(strings.TrimSpace(glob)))
		if !patternSyntax.MatchString(p.host + " " + p.port) {
			return nil, fmt.Errorf("%q is not a host or host:port, such as *.example.com or example.com:8443", glob)
		}
		patterns = append(patterns, p)
	}
	return patterns, nil
}

// exactly allows the hosts on the web's two ports.
func exactly(hosts []string) []pattern {
	var patterns []pattern
	for _, host := range hosts {
		patterns = append(patterns, pattern{host, "443"}, pattern{host, "80"})
	}
	return patterns
}

func (p pattern) matches(e endpoint) bool {
	host, _ := path.Match(p.host, e.host) // patternSyntax admits no malformed glob
	port, _ := path.Match(cmp.Or(p.port, "*"), e.port)
	return host && port
}

// namesNothing is true of "*", which opens the internet but vouches for no private host.
func (p pattern) namesNothing() bool { return strings.Trim(p.host, "*?.") == "" }

func matchesAny(patterns []pattern, e endpoint) bool {
	return slices.ContainsFunc(patterns, func(p pattern) bool { return p.matches(e) })
}

// access is how far an endpoint is trusted.
type access int

const (
	refused access = iota
	// public hosts must be seen to have public addresses.
	public
	// registry hosts must too, unless only the company proxy can look them up.
	registry
	// listed hosts are the operator's, and may have any address.
	listed
)

func (p *Proxy) access(e endpoint, repository []pattern) access {
	switch {
	case !e.valid():
		return refused
	case slices.ContainsFunc(p.operator, func(p pattern) bool { return p.matches(e) && !p.namesNothing() }):
		return listed
	case matchesAny(p.registries, e), p.authorization("https", e) != "":
		return registry
	case matchesAny(p.operator, e), matchesAny(repository, e):
		return public
	default:
		return refused
	}
}
