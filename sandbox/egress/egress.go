// Package egress is a sandbox's only way out: an HTTP proxy that lets through
// downloads from allowed hosts and nothing else.
//
// It ends TLS with an authority of its own, so it sees every request. It drops
// credentials that come from inside and adds the operator's. It reaches a
// private, loopback or link-local address only for a host that the operator
// listed or for the repository's own server, and does not even look up a name that nobody allowed.
package egress

import (
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/agentfix/agentfix/config"
)

// Options are the operator's choices.
type Options struct {
	// AllowHosts are host[:port] globs, which may be private or loopback.
	AllowHosts  []string
	Credentials []config.RegistryCredential
	// Upstream picks the company proxy for a request. Nil means the one that
	// this process's https_proxy, http_proxy and no_proxy name.
	Upstream func(*http.Request) (*url.URL, error)
	// Roots verify the servers. Nil means the system's, or SSL_CERT_FILE's.
	Roots *x509.CertPool
}

// Proxy holds what all sandboxes share. It is safe for concurrent use.
type Proxy struct {
	authority   *authority
	operator    []pattern
	registries  []pattern
	redirects   []pattern
	gitHosts    []pattern
	credentials []credential
	routes      *routes
}

// New makes a proxy with a fresh authority, whose key never leaves memory.
func New(options Options) (*Proxy, error) {
	p := &Proxy{
		registries: exactly(registryHosts),
		redirects:  exactly(redirectHosts),
		gitHosts:   exactly(slices.Concat(gitHosts, fileHosts)),
		routes:     newRoutes(options.Upstream, options.Roots),
	}
	var err error
	if p.operator, err = parsePatterns(options.AllowHosts); err != nil {
		return nil, err
	}
	if p.credentials, err = parseCredentials(options.Credentials); err != nil {
		return nil, err
	}
	if p.authority, err = newAuthority(); err != nil {
		return nil, fmt.Errorf("making the proxy's certificate authority: %w", err)
	}
	return p, nil
}

// Close drops the connections that are kept for reuse.
func (p *Proxy) Close() { p.routes.close() }
